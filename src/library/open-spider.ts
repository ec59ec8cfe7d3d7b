import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { loadSpiderFile, type SourcedSpider } from '../local/spider-file.js';
import type { Params } from '../spider/context.js';
import { hidePasswordsIn, watchSecrets } from '../spider/secret.js';
import { Spider } from '../spider/spider.js';
import { InputError } from '../util/errors.js';

/** Checks a spider that is given as a file or as a definition. `api` is what a file's `import 'crawl-cluster'` gives. */
export async function openSpider(
  given: unknown,
  params: Params,
  api: object,
  unloaded: AbortSignal,
): Promise<SourcedSpider> {
  if (typeof given === 'string' || given instanceof URL)
    return loadSpiderFile(given instanceof URL ? fileURLToPath(given) : given, params, api, unloaded);
  if (!given) throw new InputError("crawl takes a spider's definition, or the path of its file");
  hidePasswordsIn(params, unloaded);
  const spider = new Spider(given, params);
  // A definition shares `secret` with the whole program, so any of the program's secrets may be in its requests.
  watchSecrets((name, value) => spider.secrets.add(name, value), unloaded);
  // Nothing shows whether the program still lists its sinks in the order of the last run.
  return { spider, source: { version: randomUUID(), modifiedAt: Date.now() } };
}
