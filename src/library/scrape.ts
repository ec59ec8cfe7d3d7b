import PQueue from 'p-queue';
import * as z from 'zod';
import type { Fields } from '../html/fields/field.js';
import scrapeSpider, { type Scraped } from '../scrape/spider.js';
import { scrapeTarget } from '../scrape/target.js';
import type { SpiderDefinition } from '../spider/define.js';
import { redacted } from '../util/redaction.js';
import { check, fields } from '../util/validate.js';
import { crawl, signalSchema } from './crawl.js';
import type { ScrapeOptions } from './options.js';
import { RunFailed } from './run-failed.js';
import { readSurroundings, type Surroundings } from './surroundings.js';

/** Each call starts a browser, so a burst of them must take turns. */
const turns = new PQueue({ concurrency: 4 });

const optionsSchema = fields({ fields: z.custom<Fields>().optional(), signal: signalSchema });

/** A crawl of one page. What went wrong is thrown, so it is not logged as well. */
export async function scrape(
  url: string | URL,
  options: ScrapeOptions,
  surroundings = readSurroundings('error'),
): Promise<Scraped> {
  const { fields, signal } = check(optionsSchema, options, 'scrape');
  const target = scrapeTarget(String(url), fields);
  return turns.add(() => crawlOne(target, signal, surroundings), { signal });
}

async function crawlOne(
  target: ReturnType<typeof scrapeTarget>,
  signal: AbortSignal | undefined,
  surroundings: Surroundings,
): Promise<Scraped> {
  let cause: string | undefined;
  const spider: SpiderDefinition = {
    ...scrapeSpider,
    startUrls: [target],
    hooks: {
      requestFailed({ error }) {
        cause = error;
      },
    },
  };
  try {
    for await (const page of crawl(spider, { signal }, {}, surroundings)) return page as unknown as Scraped;
  } catch (error) {
    if (!(error instanceof RunFailed)) throw error;
    cause ??= describe(error);
  }
  throw new Error(redacted(`can't scrape ${target.url}: ${cause ?? 'it gave no page'}`));
}

/** A crawl's own advice names settings, which a scrape does not have. */
function describe({ report, message }: RunFailed): string {
  return report.causes.some(({ kind }) => kind === 'forbiddenByRobots') ? "the site's robots.txt forbids it" : message;
}
