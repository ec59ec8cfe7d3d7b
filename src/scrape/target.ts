import { Element } from 'domhandler';
import { checkFields } from '../engine/page/extract.js';
import type { Fields } from '../html/fields/field.js';
import { selectIn } from '../html/fields/search.js';
import { crawlableUrl, type Target } from '../spider/request.js';
import { InputError, readMessage } from '../util/errors.js';
import type { SentFields } from './spider.js';

/** The request that has the scrape spider read one page. A wrong URL or field is refused before anything is fetched. */
export function scrapeTarget(url: string, fields?: Fields): Exclude<Target, string> {
  return { url: crawlableUrl(url).href, dedupe: false, meta: fields === undefined ? {} : { fields: toSent(fields) } };
}

function checkSelector(name: string, css: string | undefined): void {
  try {
    if (css !== undefined) selectIn(css, new Element('div', {}, [new Element('div', {})]));
  } catch (error) {
    throw new InputError(`the field "${name}": "${css}" is not a CSS selector (${readMessage(error)})`);
  }
}

function toSent(fields: Fields): SentFields {
  checkFields(fields);
  return Object.fromEntries(
    Object.entries(fields).map(([name, field]) => {
      checkSelector(name, typeof field === 'string' ? field : field.css);
      if (typeof field === 'string') return [name, { css: field }];
      const { match, ...rule } = field;
      return [name, { ...rule, match: match && { source: match.source, flags: match.flags } }];
    }),
  );
}
