import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CLI, DIST, fail, ROOT, succeeds } from './project.mjs';
import { installPackages } from './setup/packages.mjs';

const SRC = join(ROOT, 'src');
const filesIn = (folder, pattern) => readdirSync(folder, { recursive: true }).filter((file) => pattern.test(file));

// The build deletes from its output folder, so a slip in the variable must not reach anything else.
if (![join(ROOT, 'dist'), join(ROOT, '.dist-')].some((start) => DIST.startsWith(start))) {
  fail(`CRAWL_CLUSTER_DIST is ${DIST}; name a folder of the project such as .dist-mine`);
}

installPackages();
const compiled = succeeds('npx', 'tsc', '--outDir', DIST);

for (const file of filesIn(SRC, /\.lua$/)) {
  mkdirSync(dirname(join(DIST, file)), { recursive: true });
  copyFileSync(join(SRC, file), join(DIST, file));
}

// Imported only now, since they need the packages.
const { bundleCli, bundlePdfium } = await import('./bundle-cli.mjs');
const { bundlePage } = await import('./bundle-page.mjs');
const bundled = (await Promise.all([bundleCli(), bundlePage(), bundlePdfium()])).flat();

// Stale files go one by one: emptying the folder would break a worker that is running from it.
for (const file of filesIn(DIST, /\.(js|d\.ts|lua)$/)) {
  const path = join(DIST, file);
  if (!bundled.includes(path) && !existsSync(join(SRC, file.replace(/\.(js|d\.ts)$/, '.ts')))) rmSync(path);
}

// Only their importers need these types, and they name a package that users do not have.
for (const name of ['store/s3-sdk', 'store/s3-client', 'html/pdf/pdfium', 'devtools/repair/syntax'])
  rmSync(join(DIST, `${name}.d.ts`), { force: true });

if (!compiled) fail('The build has type errors; see above.');
chmodSync(CLI, 0o755);
