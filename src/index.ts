// What `import 'crawl-cluster'` gives, to a program and to a spider alike.
import { type Logger, pino } from 'pino';
import * as authoring from './authoring.js';
import type { Cluster } from './cluster/client/cluster.js';
import type { Fields } from './html/fields/field.js';
import type { CrawledItem } from './library/crawled-item.js';
import type { CrawlOptions, ScrapeOptions } from './library/options.js';
import { RunFailed } from './library/run-failed.js';
import type { Scraped } from './scrape/spider.js';
import type { Item } from './spider/context.js';
import type { Mode, SpiderModule } from './spider/define.js';
import type { ParamDeclarations } from './spider/settings/params.js';

export * from './authoring.js';
export type { Cluster } from './cluster/client/cluster.js';
export type { TaskInfo } from './cluster/client/task-view.js';
export type { Workflow } from './cluster/client/workflow.js';
export type { Changes, SubmitOptions } from './cluster/submission/options.js';
export type { CrawlOptions, Scraped, ScrapeOptions };
export { RunFailed };

/** What a spider's file gets from this module. */
const api: object = { ...authoring, connect, crawl, scrape, RunFailed };

/** Connects to a cluster's Redis. Warnings go to `log`, or else to stderr. */
export async function connect(redisUrl: string, options: { log?: Logger } = {}): Promise<Cluster> {
  const { log = pino({ level: 'warn' }, process.stderr) } = options;
  // Loaded only now, since a spider imports this module and seldom connects.
  const { Client } = await import('./cluster/client/client.js');
  return Client.open(redisUrl, api, log);
}

/**
 * Runs a spider in this process, with no Redis, and gives its items. It starts when the loop does, and leaving the loop
 * ends it. After the last item it throws `RunFailed` if the run failed or is incomplete.
 */
export function crawl<
  Default extends Mode = 'browser',
  Schemas extends Record<string, unknown> = Record<string, unknown>,
  const Declared extends ParamDeclarations = ParamDeclarations,
>(spider: SpiderModule<Default, Schemas, Declared>, options?: CrawlOptions): AsyncGenerator<CrawledItem<Schemas>, void>;
/** The same for a spider's file, whose items are taken to be `Given`. */
export function crawl<Given extends object = Item>(
  file: string | URL,
  options?: CrawlOptions,
): AsyncGenerator<Given, void>;
export async function* crawl(spider: unknown, options: CrawlOptions = {}): AsyncGenerator<unknown, void> {
  yield* (await import('./library/crawl.js')).crawl(spider, options, api);
}

/** Renders one page until it has finished, and gives it as markdown, with the values of `fields`. */
export async function scrape<const Given extends Fields = Fields>(
  url: string | URL,
  options: ScrapeOptions<Given> = {},
): Promise<Scraped<Given>> {
  return (await import('./library/scrape.js')).scrape(url, options) as Promise<Scraped<Given>>;
}
