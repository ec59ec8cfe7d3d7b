import { createRoute } from '@hono/zod-openapi';
import * as z from 'zod';
import { ScrapeFault } from '../cluster/scrapes/fleet-scraper.js';
import type { Fault } from '../cluster/scrapes/protocol.js';
import { ruleSchema } from '../engine/page/extract.js';
import type { Field } from '../html/fields/field.js';
import { scrapeTarget } from '../scrape/target.js';
import { InputError, readMessage } from '../util/errors.js';
import { fields } from '../util/validate.js';
import { HttpError } from './errors.js';
import { type Api, type ApiServices, json, refusals } from './routing.js';

const MAX_SCRAPES = 100;
const STATUSES = { refused: 422, failed: 502, unavailable: 503, late: 504 } as const satisfies Record<Fault, number>;

const jsonField = z.union(
  [
    z.string().min(1),
    fields({
      ...ruleSchema.shape,
      match: z.string().optional().describe('A JavaScript regular expression, with no slashes round it'),
      flags: z.string().optional().describe('Those of `match`, such as "i"'),
    }),
  ],
  'expected a CSS selector, or a rule such as { "css": ".price", "as": "number" }',
);

const scraped = z.object({
  url: z.string().describe('Where the request ended, after any redirects'),
  status: z.int().describe("The site's own, which may be 404"),
  title: z.string().nullable(),
  markdown: z.string(),
  item: z.record(z.string(), z.unknown()).nullable().describe('The values of `fields`'),
});

const scrapePage = createRoute({
  method: 'post',
  path: '/scrape',
  operationId: 'scrape',
  summary: `Have a worker read one page, ahead of any crawl. At most ${MAX_SCRAPES} calls are under way at once.`,
  request: {
    body: {
      required: true,
      ...json(
        'The page, and any fields to extract from it',
        fields({ url: z.string("give the page's URL"), fields: z.record(z.string(), jsonField).optional() }),
      ),
    },
  },
  responses: { ...refusals(413, 415, 422, 429, 502, 504), 200: json('The page', scraped) },
});

function toField(name: string, given: z.output<typeof jsonField>): Field {
  if (typeof given === 'string') return given;
  const { match, flags, ...rule } = given;
  try {
    return { ...rule, match: match === undefined ? undefined : new RegExp(match, flags) };
  } catch (error) {
    throw new InputError(`the body: fields.${name}.match: ${readMessage(error)}`);
  }
}

export function addScrapeRoute(api: Api, { client, health, allowPrivateAddresses }: ApiServices): void {
  let underWay = 0;
  api.openapi(scrapePage, async (c) => {
    const { url, fields: given } = c.req.valid('json');
    const rules = given && Object.entries(given).map(([name, field]) => [name, toField(name, field)]);
    const target = scrapeTarget(url, rules && Object.fromEntries(rules));
    if (underWay >= MAX_SCRAPES) {
      c.header('retry-after', '1');
      throw new HttpError(429, `${MAX_SCRAPES} scrapes are under way, which is the limit; send fewer at once`);
    }
    // The response closes when it has been sent, and when the caller hangs up.
    const closed = new AbortController();
    c.env.outgoing.once('close', () => closed.abort());
    underWay++;
    try {
      const page = await health.whileUp(() => client.scraper.scrape({ target, allowPrivateAddresses }, closed.signal));
      // Parsing it would round a large integer.
      return c.body(page, 200, { 'content-type': 'application/json' }) as never;
    } catch (error) {
      throw error instanceof ScrapeFault ? new HttpError(STATUSES[error.fault], error.message) : error;
    } finally {
      underWay--;
    }
  });
}
