import { FailRequest } from '../util/errors.js';

/** The globals that a bundle gets in place of the real ones, since it shares its process with other tasks. */
export function globalsOfBundle(unloaded?: AbortSignal): { process: NodeJS.Process; setInterval: unknown } {
  const refuse = (name: string) => (code?: unknown) => {
    throw new FailRequest(`the spider called process.${name}(${code ?? ''})`);
  };
  const refused = new Map<unknown, unknown>(['exit', 'abort'].map((name) => [name, refuse(name)]));
  return {
    process: new Proxy(process, { get: (real, name) => refused.get(name) ?? Reflect.get(real, name) }),
    // An interval that is never cleared would keep the code, and keep running it, for the life of the worker.
    setInterval(callback: (...args: unknown[]) => void, ms?: number, ...args: unknown[]): NodeJS.Timeout {
      const timer = setInterval(() => (unloaded?.aborted ? clearInterval(timer) : callback.apply(timer, args)), ms);
      return timer;
    },
  };
}
