import { createRequire } from 'node:module';
import { dirname } from 'node:path';

interface Manifest {
  engines: { node: string };
  devDependencies: Record<string, string>;
}

const require = createRequire(import.meta.url);
const path = require.resolve('../../package.json');

/** The copy of crawl-cluster that is running. */
export const ownPackage: Manifest & { folder: string } = { ...require(path), folder: dirname(path) };
