import type { Spider } from '../../spider/spider.js';
import { InputError, readMessage } from '../../util/errors.js';
import { getOrCreate } from '../../util/maps.js';
import { handleSaved } from '../saved-page.js';
import type { Doubt, Place } from './evidence.js';

/** Runs the repaired handlers, which shows what no literal accounts for: a selector that is computed, imported or XPath. */
export async function checkItems(spider: Spider, pages: Place[]): Promise<Doubt[]> {
  const faults = new Map<string, (string | undefined)[]>();
  const note = (what: string, fault?: string): unknown => getOrCreate(faults, what, () => []).push(fault);
  for (const { loaded, route, meta, items: before } of pages) {
    const saved = { url: loaded.url, html: loaded.response.text(), route, meta, params: {}, calls: {} };
    try {
      const now = (await handleSaved(spider, saved)).items.map(({ item }) => item);
      note(`route "${route}"`);
      // A value that differs may be a time or a counter, but one that is gone is lost. `Number('')` is 0.
      for (const name of new Set(before.flatMap((item) => Object.keys(item).filter((each) => item[each]))))
        note(`"${name}"`, now.some((item) => hasValue(item, name)) ? undefined : 'it is still empty');
    } catch (error) {
      // Such a handler needs the network or a live page, so its selectors are all that can be proved.
      if (!(error instanceof InputError)) note(`route "${route}"`, `its handler fails (${readMessage(error)})`);
    }
  }
  return [...faults].flatMap(([what, all]) => {
    const found = all.filter(Boolean);
    return found.length * 2 > all.length ? { what, why: `${found[0]} on ${found.length} of ${all.length} pages` } : [];
  });
}

/** A field of an inner object is named as in "offer.price". */
function hasValue(item: Record<string, unknown>, name: string): boolean {
  const value = item[name] ?? name.split('.').reduce<unknown>((outer, key) => Object(outer)[key], item);
  return [value].flat().some(Boolean);
}
