import { checkFields } from '../engine/page/extract.js';
import type { Fields } from '../html/fields/field.js';
import { crawlableUrl, type Target } from '../spider/request.js';
import type { SentFields } from './spider.js';

/** The request that has the scrape spider read one page. A wrong URL or field is refused before anything is fetched. */
export function scrapeTarget(url: string, fields?: Fields): Exclude<Target, string> {
  return { url: crawlableUrl(url).href, dedupe: false, meta: fields === undefined ? {} : { fields: toSent(fields) } };
}

function toSent(fields: Fields): SentFields {
  checkFields(fields);
  return Object.fromEntries(
    Object.entries(fields).map(([name, field]) => {
      if (typeof field === 'string') return [name, { css: field }];
      const { match, ...rule } = field;
      return [name, { ...rule, match: match && { source: match.source, flags: match.flags } }];
    }),
  );
}
