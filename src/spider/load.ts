import { createRequire, SourceMap } from 'node:module';
import { compileFunction } from 'node:vm';
import { FailRequest, InputError, readMessage } from '../util/errors.js';
import { stringifyExactly } from '../util/large-integers.js';
import type { Bundle } from './bundle.js';
import type { Params } from './context.js';
import type { Overrides } from './overrides.js';
import { hidePasswordsIn, isPlaceholder } from './secret.js';
import type { DeclaredParams } from './settings/params.js';
import { readDeclaredParams, Spider } from './spider.js';
import { SpiderSecrets } from './spider-secrets.js';

const nodeRequire = createRequire(import.meta.url);

interface LoadOptions {
  unloaded?: AbortSignal;
  overrides?: Overrides;
  /** Gives what the spider gets in place of one of Node's modules, or Playwright. */
  wrapModule?(module: object, name: string): object;
}

/** Runs a bundle and checks the spider that it exports. `api` is what its `import 'crawl-cluster'` gives. */
export function loadSpider(bundle: Bundle, params: Params, api: object, options: LoadOptions = {}): Promise<Spider> {
  const { unloaded, overrides } = options;
  hidePasswordsIn(params, unloaded);
  const secrets = new SpiderSecrets();
  return runBundle(bundle, notingSecrets(api, secrets), options, (exported, trace) => {
    const declared = Object.entries(readDeclaredParams(exported) ?? {});
    const texts = declared.flatMap(([name, param]) =>
      typeof param.default === 'string' ? [[name, param.default]] : [],
    );
    hidePasswordsIn(Object.fromEntries(texts), unloaded);
    return new Spider(exported, params, trace, overrides, bundle.hash, secrets);
  });
}

function notingSecrets(api: { secret?: (name: string) => string }, secrets: SpiderSecrets): object {
  const secret = (name: string): string | undefined => {
    const value = api.secret?.(name);
    if (value !== undefined && !isPlaceholder(value)) secrets.add(name, value);
    return value;
  };
  return { ...api, secret };
}

/** Runs a bundle only to learn which params it declares. */
export function loadDeclaredParams(bundle: Bundle, api: object): Promise<DeclaredParams | undefined> {
  return runBundle(bundle, api, { unloaded: AbortSignal.abort() }, readDeclaredParams);
}

/**
 * The code is compiled as a function, not imported, so that each task has its own module state and the code is
 * collected along with the task.
 */
async function runBundle<Result>(
  bundle: Bundle,
  api: object,
  { unloaded, wrapModule = (module) => module }: LoadOptions,
  use: (exported: unknown, trace: Spider['trace']) => Result,
): Promise<Result> {
  const filename = `spider-${bundle.hash.slice(0, 12)}.js`;
  const trace = tracer(filename, bundle.sourceMap);
  const globals = createBundleGlobals(unloaded);
  const supplied = new Map<string, unknown>([
    ['crawl-cluster', api],
    ['process', globals.process],
    ['node:process', globals.process],
  ]);
  const loader = {
    exported: undefined as unknown,
    require: (name: string): unknown => supplied.get(name) ?? wrapModule(nodeRequire(name), name),
  };
  try {
    const body = `'use strict'; return (async () => {\n${bundle.code}\n})()`;
    await compileFunction(body, ['__host', ...Object.keys(globals)], { filename, lineOffset: -1 })(
      loader,
      ...Object.values(globals),
    );
    return use(loader.exported, trace);
  } catch (error) {
    if (error instanceof InputError) throw error;
    const where = trace(error)?.split('\n')[0];
    throw new InputError(`the spider threw while loading: ${readMessage(error)}${where ? `, ${where}` : ''}`);
  }
}

/** The globals that a bundle gets in place of the real ones, since it shares its process with other tasks. */
function createBundleGlobals(unloaded?: AbortSignal): Record<string, unknown> {
  const refuse = (name: string) => (code?: unknown) => {
    throw new FailRequest(`the spider called process.${name}(${code ?? ''})`);
  };
  const refused = new Map<unknown, unknown>(['exit', 'abort'].map((name) => [name, refuse(name)]));
  return {
    process: new Proxy(process, { get: (real, name) => refused.get(name) ?? Reflect.get(real, name) }),
    // A site decides which of its integers are BigInts, so code that stringifies its data must not throw on one.
    JSON: Object.create(JSON, { stringify: { value: stringifyExactly, writable: true, configurable: true } }),
    // An interval that is never cleared would keep the code, and keep running it, for the life of the worker.
    setInterval(callback: (...args: unknown[]) => void, ms?: number, ...args: unknown[]): NodeJS.Timeout {
      const timer = setInterval(() => (unloaded?.aborted ? clearInterval(timer) : callback.apply(timer, args)), ms);
      return timer;
    },
  };
}

function tracer(filename: string, sourceMap: string): Spider['trace'] {
  const position = new RegExp(`${filename}:(\\d+):(\\d+)`);
  let map: SourceMap | undefined;
  return (error) => {
    const frames = (error instanceof Error && error.stack?.split('\n').filter((line) => position.test(line))) || [];
    const original = (compiled: string, line: string, column: string): string => {
      map ??= new SourceMap(JSON.parse(sourceMap));
      const entry = map.findEntry(Number(line) - 1, Number(column) - 1);
      if (!('originalSource' in entry)) return compiled;
      return `${entry.originalSource}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
    };
    return frames.map((frame) => frame.trim().replace(position, original)).join('\n') || undefined;
  };
}
