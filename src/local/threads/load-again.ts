import type { Bundle } from '../../spider/bundle.js';
import type { Params } from '../../spider/context.js';
import { loadSpider } from '../../spider/load.js';
import type { Spider } from '../../spider/spider.js';

const HARMLESS_MODULE = /^(node:)?(assert|buffer|crypto|events|os|path|perf_hooks|querystring|url|util|zlib)\b/;
const HARMLESS_MEMBER = /^(default|promises|(access|exists|l?stat|read(dir|File)|realpath)(Sync)?)$/;
const ACTING_GLOBALS = ['fetch', 'setInterval', 'setTimeout'];

/**
 * Loads a spider that the run has loaded before. Whatever its top level does, such as emptying a file, must happen only
 * once. So this rejects in place of doing it again, and prints nothing. Nothing else in the thread may run meanwhile.
 */
export async function loadAgain(bundle: Bundle, params: Params, api: object): Promise<Spider> {
  let isLoading = true;
  let refusal: Error | undefined;
  function refuse(name: string): never {
    refusal ??= new Error(`the spider uses ${name} while it loads, which must not happen twice; move that into a hook`);
    throw refusal;
  }
  const guard = <Module extends object>(module: Module): Module =>
    new Proxy(module, {
      get(real, name) {
        const member: unknown = Reflect.get(real, name);
        if (!isLoading || Object(member) !== member) return member;
        if (!HARMLESS_MEMBER.test(String(name))) refuse(String(name));
        return typeof member === 'function' ? member : guard(member as object);
      },
    });
  const wrapModule = (module: object, name: string): object => (HARMLESS_MODULE.test(name) ? module : guard(module));
  const standIns = {
    ...Object.fromEntries(ACTING_GLOBALS.map((name) => [name, () => refuse(name)])),
    console: new Proxy(console, { get: (real, name) => (isLoading ? () => {} : Reflect.get(real, name)) }),
  };
  const globals = Object.fromEntries(Object.keys(standIns).map((name) => [name, Reflect.get(globalThis, name)]));
  Object.assign(globalThis, standIns);
  return loadSpider(bundle, params, api, { wrapModule }).finally(() => {
    isLoading = false;
    Object.assign(globalThis, globals);
    // The spider may have caught it.
    if (refusal) throw refusal;
  });
}
