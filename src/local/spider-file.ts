import { statSync } from 'node:fs';
import { hashVersion } from '../items/delivery/bindings.js';
import type { SpiderSource } from '../migrations/sink-bindings.js';
import { type Bundle, bundleSpider } from '../spider/bundle.js';
import type { Params } from '../spider/context.js';
import { loadSpider } from '../spider/load.js';
import type { Spider } from '../spider/spider.js';

export interface SourcedSpider {
  spider: Spider;
  source: SpiderSource;
}

/** Loads a spider's file for `runLocally`. */
export async function loadSpiderFile(
  file: string,
  params: Params,
  api: object,
  unloaded?: AbortSignal,
): Promise<SourcedSpider & { bundle: Bundle }> {
  const bundle = await bundleSpider(file);
  const spider = await loadSpider(bundle, params, api, { unloaded });
  const source = { version: hashVersion(bundle.hash, spider.givenParams), modifiedAt: statSync(file).mtimeMs };
  return { bundle, spider, source };
}
