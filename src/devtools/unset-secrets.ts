import { inspect } from 'node:util';
import type { Logger } from 'pino';
import { bundleSpider } from '../spider/bundle.js';
import type { Params } from '../spider/context.js';
import { loadSpider } from '../spider/load.js';
import { isPlaceholder, secret, secretOrPlaceholder } from '../spider/secret.js';
import type { Spider } from '../spider/spider.js';

export interface SpiderFile {
  file: string;
  params: Params;
  /** What the spider's `import 'crawl-cluster'` gives. */
  api: object;
}

/** Loads a spider as `submit` does, and tells `onUnset` of each secret that it gets a placeholder for. */
export async function loadNoting({ file, params, api }: SpiderFile, onUnset: (name: string) => void): Promise<Spider> {
  const noting = (name: string): string => {
    const value = secretOrPlaceholder(name);
    if (isPlaceholder(value)) onUnset(name);
    return value;
  };
  return loadSpider(await bundleSpider(file), params, { ...api, secret: noting });
}

/** Does without the secrets of sinks, and demands the others: a placeholder in a login could lock its account. */
export async function loadForFetching(given: SpiderFile, log: Logger): Promise<Spider> {
  const unset = new Set<string>();
  let loaded = false;
  const spider = await loadNoting(given, (name) => (loaded ? secret(name) : unset.add(name)));
  loaded = true;
  // As text, since a route's schema may hold cycles.
  const settings = inspect({ ...spider.settings, sinks: [] }, { depth: 5, maxArrayLength: null });
  for (const name of unset) {
    const placeholder = secretOrPlaceholder(name);
    if ([placeholder, encodeURIComponent(placeholder)].some((spelling) => settings.includes(spelling))) secret(name);
  }
  for (const name of unset) log.info(`secret "${name}" is not set, which does no harm if only a sink needs it`);
  return spider;
}
