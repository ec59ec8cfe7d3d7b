import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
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
for (const file of filesIn(DIST, /\.(js|lua)$/)) {
  const path = join(DIST, file);
  if (!bundled.includes(path) && !existsSync(join(SRC, file.replace(/\.js$/, '.ts')))) rmSync(path);
}

// Only the types that the package's entries lead to are kept. Others may name a package that users do not have.
const { exports } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const publicTypes = new Set(Object.values(exports).map(({ types }) => join(DIST, relative('dist', types))));
for (const path of publicTypes) {
  for (const [, name] of readFileSync(path, 'utf8').matchAll(/(?:from |import[ (])['"](\.[^'"]+)\.js['"]/g))
    publicTypes.add(join(dirname(path), `${name}.d.ts`));
}
for (const file of filesIn(DIST, /\.d\.ts$/)) if (!publicTypes.has(join(DIST, file))) rmSync(join(DIST, file));

if (!compiled) fail('The build has type errors; see above.');
chmodSync(CLI, 0o755);
