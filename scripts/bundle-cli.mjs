// Node takes three times as long to load a thousand small files as one large one, and every command and worker
// process pays that. So the command line is bundled over its compiled files. The library stays as it was compiled.
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { DIST, ROOT } from './project.mjs';

const SRC = join(ROOT, 'src');
const OUT = join(DIST, 'cli');
const PDFIUM = 'html/pdf/pdfium';
const WASM = '@embedpdf/pdfium/pdfium.wasm';

/** Lets a module go on finding the files beside its compiled self, such as its Lua scripts. */
const ownPlace = {
  name: 'own-place',
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const place = relative(join(SRC, 'cli'), path).replaceAll('\\', '/');
      const url = `new URL(${JSON.stringify(place)}, import.meta.url)`;
      return { contents: readFileSync(path, 'utf8').replace(/(?<!')import\.meta\.url/g, url), loader: 'ts' };
    });
  },
};

/** The command line loads the library's PDFium, so that there is one copy. */
const sharedPdfium = {
  name: 'shared-pdfium',
  setup({ onResolve }) {
    onResolve({ filter: /^\.\/pdfium\.js$/ }, () => ({ path: `../${PDFIUM}.js`, external: true }));
  },
};

function licences(inputs) {
  const packages = new Set(inputs.flatMap((input) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  return [...packages].sort().map((folder) => {
    const read = (file) => readFileSync(join(ROOT, folder, file), 'utf8');
    const { name, version, license } = JSON.parse(read('package.json'));
    const texts = readdirSync(join(ROOT, folder)).filter((file) => /^licen[cs]e/i.test(file));
    return [`${name} ${version} (${license})`, ...texts.map(read)].join('\n\n');
  });
}

/** Puts PDFium, its WebAssembly and its licences over its compiled file. */
export async function bundlePdfium() {
  const outfile = join(DIST, `${PDFIUM}.js`);
  const contents = readFileSync(join(SRC, `${PDFIUM}.ts`), 'utf8').replace(WASM, './pdfium.wasm');
  const { metafile } = await build({
    absWorkingDir: ROOT,
    stdin: { contents, loader: 'ts', resolveDir: SRC },
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    metafile: true,
    logLevel: 'error',
  });
  copyFileSync(fileURLToPath(import.meta.resolve(WASM)), join(DIST, `${PDFIUM}.wasm`));
  writeFileSync(join(dirname(outfile), 'LICENSES.txt'), licences(Object.keys(metafile.inputs)).join('\n'));
  return [outfile];
}

/** Returns the paths of the files that it wrote. */
export async function bundleCli() {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['src/cli/main.ts', 'src/cli/run-thread.ts', 'src/cli/worker-process.ts', 'src/store/s3-sdk.ts'],
    outdir: DIST,
    chunkNames: 'cli/[name]-[hash]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    // The first two start programs that lie beside their own files. The last is large, and few spiders load it.
    external: ['playwright', 'esbuild', 'warcio'],
    alias: { undici: './scripts/undici-parts.mjs' },
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
    plugins: [ownPlace, sharedPdfium],
    metafile: true,
    logLevel: 'error',
  });
  writeFileSync(join(OUT, 'LICENSES.txt'), licences(Object.keys(metafile.inputs)).join('\n\n-----\n\n'));
  return Object.keys(metafile.outputs).map((output) => resolve(ROOT, output));
}
