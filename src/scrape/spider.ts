// The spider behind every form of `scrape`. It imports little, so that a bundle of it is small.
import type { Extracted, FieldRule, Fields } from '../html/fields/field.js';
import { ReadingTime } from '../html/reading-time.js';
import type { SpiderDefinition } from '../spider/define.js';
import { isHtml, mediaType } from '../spider/response.js';

/** One page, finished. */
export interface Scraped<Given extends Fields = Fields> {
  /** Where the request ended, after any redirects. */
  url: string;
  status: number;
  title: string | null;
  markdown: string;
  /** The values of `fields`. It is `null` if none were given, or if the page is not HTML. */
  item: Extracted<Given> | null;
}

/** Fields as they travel in a request's `meta`, which is JSON. */
export type SentFields = Record<string, Omit<FieldRule, 'match'> & { match?: { source: string; flags: string } }>;

/** These are the site's answer about the page. A timeout or "too many requests" is tried again, as a 5xx is. */
const CLIENT_ERRORS = Array.from({ length: 100 }, (_, at) => 400 + at).filter((code) => code !== 408 && code !== 429);

function readFields(sent: SentFields): Fields {
  return Object.fromEntries(
    Object.entries(sent).map(([name, { match, ...rule }]) => [
      name,
      { ...rule, match: match && new RegExp(match.source, match.flags) },
    ]),
  );
}

/** Gives one `Scraped` item for each request that `scrapeTarget` made. */
export default {
  name: 'scrape',
  acceptStatuses: CLIENT_ERRORS,
  routes: {
    page: {
      handle({ request, response, $, extract, markdown, emit }) {
        const fields = request.meta.fields as SentFields | undefined;
        const html = isHtml(response);
        const isText = !html && /^text\/|[/+](json|xml|javascript)$/.test(mediaType(response));
        const title = html ? $('title').not('svg title').first().text().replace(/\s+/g, ' ').trim() : '';
        // A pattern can backtrack for ever, and on a fleet it would take a worker's other pages with it.
        const readItem = (sent: SentFields) => new ReadingTime().interrupt('a field', () => extract(readFields(sent)));
        emit({
          url: response.url,
          status: response.status,
          title: title || null,
          markdown: isText ? response.text() : markdown(),
          item: html && fields ? readItem(fields) : null,
        } satisfies Scraped);
      },
    },
  },
} satisfies SpiderDefinition;
