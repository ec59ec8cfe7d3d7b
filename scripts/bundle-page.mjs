// The dashboard's page is served as four files that need no other host.
import { rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { DIST, ROOT } from './project.mjs';

/** Returns the paths of the files that it wrote. */
export async function bundlePage() {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['main.ts', 'style.css', 'index.html', 'icon.svg'].map((file) => `src/dashboard/page/${file}`),
    outdir: join(DIST, 'dashboard', 'static'),
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    metafile: true,
    logLevel: 'error',
  });
  // tsc has checked these modules, and nothing loads what it made of them.
  rmSync(join(DIST, 'dashboard', 'page'), { recursive: true, force: true });
  return Object.keys(metafile.outputs).map((output) => resolve(ROOT, output));
}
