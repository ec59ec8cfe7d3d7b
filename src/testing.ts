// What `import 'crawl-cluster/testing'` gives.
import { fileURLToPath } from 'node:url';
import type * as z from 'zod';
import { handleSaved, savedPageSchema } from './devtools/saved-page.js';
import type { QueuedRequest } from './devtools/yield.js';
import * as api from './index.js';
import { bundleSpider } from './spider/bundle.js';
import type { Item } from './spider/context.js';
import { loadSpider } from './spider/load.js';
import { secretOrPlaceholder } from './spider/secret.js';
import { check } from './util/validate.js';

interface RouteResult {
  /** As they leave the schema and the pipeline. */
  items: Item[];
  /** The type of each item, in the same order. */
  types: string[];
  /** Why the schema set items aside. */
  invalid: string[];
  /** What the handler followed or enqueued, and a crawl would queue. */
  requests: QueuedRequest[];
}

/** Runs a route of a spider file on saved HTML, with no network or browser. It rejects if a crawl would fail the page. */
export async function runRoute(spiderFile: string | URL, page: z.input<typeof savedPageSchema>): Promise<RouteResult> {
  const saved = check(savedPageSchema, page, 'runRoute');
  const bundle = await bundleSpider(spiderFile instanceof URL ? fileURLToPath(spiderFile) : spiderFile);
  // A test needs no secrets, and an interval that the spider sets must not keep it running.
  const spider = await loadSpider(
    bundle,
    saved.params,
    { ...api, secret: secretOrPlaceholder },
    { unloaded: AbortSignal.abort() },
  );
  const { items, invalid, requests } = await handleSaved(spider, saved);
  return { items: items.map(({ item }) => item), types: items.map(({ type }) => type), invalid, requests };
}
