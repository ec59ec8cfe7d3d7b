import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundleSpider } from '../../spider/bundle.js';
import type { Item } from '../../spider/context.js';
import { loadSpider } from '../../spider/load.js';
import type { Spider } from '../../spider/spider.js';
import { readMessage } from '../../util/errors.js';
import type { LoadedPage } from '../explore/loader.js';
import type { Plan } from '../explore/plan.js';
import { handleSaved } from '../saved-page.js';
import type { QueuedRequest } from '../yield.js';

/** What `import 'crawl-cluster'` gives a spider. */
export type Api = Parameters<typeof loadSpider>[2];

/** What a new spider made of one page that was loaded. */
export interface Trial {
  route: string;
  url: string;
  html: string;
  isExample: boolean;
  items: Item[];
  requests: QueuedRequest[];
  /** Why a crawl would fail the page. */
  failure?: string;
}

/** Runs the source as it will be written, so that the preview and the test show what a crawl gives. */
export async function trySpider(source: string, { routes, examples }: Plan, api: Api): Promise<Trial[]> {
  const spider = await loadSource(source, api);
  const trials: Trial[] = [];
  for (const { name, hasItems, samples } of routes) {
    for (const page of hasItems ? [...examples, ...samples] : samples) {
      trials.push({ ...(await tryPage(spider, name, page)), isExample: examples.includes(page) });
    }
  }
  return trials;
}

async function tryPage(spider: Spider, route: string, { url, response }: LoadedPage) {
  const page = { route, url, html: response.text() };
  try {
    const { items, requests } = await handleSaved(spider, { ...page, params: {}, calls: {} });
    return { ...page, items: items.map(({ item }) => item), requests };
  } catch (error) {
    return { ...page, items: [], requests: [], failure: readMessage(error) };
  }
}

async function loadSource(source: string, api: Api): Promise<Spider> {
  const folder = await mkdtemp(join(tmpdir(), 'crawl-cluster-'));
  try {
    const file = join(folder, 'spider.ts');
    await writeFile(file, source);
    return await loadSpider(await bundleSpider(file), {}, api);
  } finally {
    await rm(folder, { recursive: true });
  }
}
