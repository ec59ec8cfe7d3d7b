import { createHash } from 'node:crypto';
import { existsSync, realpathSync, statSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename, dirname, parse, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { BuildFailure, Plugin } from 'esbuild';
import { InputError } from '../util/errors.js';

const MAX_BUNDLE_BYTES = 16 * 2 ** 20;

/**
 * A spider with all that it imports. `code` is the body of an async function. Its parameter `__host` is the loader, and
 * stored bundles use that name. See `loadSpider`.
 */
export interface Bundle {
  hash: string;
  code: string;
  sourceMap: string;
}

export function hashBundle({ code, sourceMap }: Omit<Bundle, 'hash'>): string {
  return createHash('sha256').update(code).update('\0').update(sourceMap).digest('hex');
}

/** Leaves Node's modules, Playwright and this package out of the bundle: the process that loads it supplies them. */
const suppliedModules: Plugin = {
  name: 'host-modules',
  setup(build) {
    build.onResolve({ filter: /^[^./]/ }, ({ path }) =>
      isBuiltin(path) || path === 'crawl-cluster' || path === 'playwright' ? { path, namespace: 'host' } : undefined,
    );
    build.onLoad({ filter: /^/, namespace: 'host' }, ({ path }) => ({
      contents: `module.exports = __host.require(${JSON.stringify(path)})`,
    }));
  },
};

const replacing = (file: string, contents: string): Plugin => ({
  name: 'given-source',
  setup(build) {
    const real = realpathSync(file);
    build.onLoad({ filter: /^/, namespace: 'file' }, ({ path }) =>
      path === real ? { contents, loader: 'default' } : undefined,
    );
  },
});

/** With `source`, that text is bundled in place of the file's own. */
export async function bundleSpider(file: string, source?: string): Promise<Bundle> {
  const path = resolve(file);
  if (!existsSync(path) || !statSync(path).isFile()) throw new InputError(`there is no spider file at ${path}`);
  refuseIfLarge(file, statSync(path).size);
  const { build } = await import('esbuild');
  const { outputFiles } = await build({
    // ES module output allows top-level await, and this entry leaves it with no import or export statement.
    stdin: {
      contents: entryFor(path),
      resolveDir: dirname(path),
    },
    absWorkingDir: dirname(path),
    outfile: 'spider.js',
    bundle: true,
    write: false,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    sourcemap: 'external',
    sourcesContent: false,
    logLevel: 'silent',
    // Windows does not mind the case of an extension.
    loader: { '.TS': 'ts', '.MTS': 'ts', '.JS': 'js', '.MJS': 'js' },
    define: {
      'import.meta.url': JSON.stringify(pathToFileURL(path)),
      'import.meta.dirname': JSON.stringify(dirname(path)),
      'import.meta.filename': JSON.stringify(path),
      __filename: JSON.stringify(path),
      __dirname: JSON.stringify(dirname(path)),
    },
    plugins: [suppliedModules, ...(source === undefined ? [] : [replacing(path, source)])],
  }).catch((error: Partial<BuildFailure>) => {
    const first = error.errors?.[0];
    // esbuild itself failed, as when its binary is missing.
    if (!first) throw error;
    const at = first.location;
    throw new InputError(`${at ? `${at.file}:${at.line}:${at.column + 1}` : file}: ${first.text}`);
  });
  const output = (suffix: string): string => outputFiles.find((made) => made.path.endsWith(suffix))?.text ?? '';
  const parts = { code: output('.js'), sourceMap: output('.map') };
  refuseIfLarge(file, Buffer.byteLength(parts.code));
  return { hash: hashBundle(parts), ...parts };
}

/** A module that exports `run` and no default is a job, named after its file unless it exports a `name`. */
function entryFor(path: string): string {
  const name = parse(path)
    .name.replace(/[^\p{L}\p{N}_]+/gu, '_')
    .slice(0, 64);
  const job = `{ name: file.name ?? ${JSON.stringify(name)}, run: file.run }`;
  const from = JSON.stringify(`./${basename(path)}`);
  return `import * as file from ${from}; __host.exported = file.default ?? (file.run && ${job});`;
}

function refuseIfLarge(file: string, bytes: number): void {
  if (bytes <= MAX_BUNDLE_BYTES) return;
  throw new InputError(
    `${file} is past the bundle size limit of ${MAX_BUNDLE_BYTES / 2 ** 20} MB; import less, or push large URL lists through Redis`,
  );
}
