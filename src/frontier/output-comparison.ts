import { hashToId } from '../store/fingerprint.js';
import { largeIntegersAsText } from '../util/large-integers.js';
import { getOrCreate } from '../util/maps.js';
import type { PageOutput } from './frontier.js';
import { isPage } from './queue-names.js';

const NOW_WITHIN_MS = 120_000;
const TIMES = /\d{4}-\d\d-\d\dT[\d:.]+Z|\b\d{13}\b/g;

/** Whether two ways gave the same items and links, in any order. The time at which an item was made is left out. */
export function sameResult(one: PageOutput, other: PageOutput): boolean {
  return digest(one) === digest(other);
}

/** Stands for a result in a later comparison. */
export function hashOfResult(output: PageOutput): string {
  return hashToId(digest(output));
}

/** Blanks the times that are about now, such as an item's `scrapedAt`. */
function withoutNow(json: string): string {
  return withoutTimesBetween(json, Date.now() - NOW_WITHIN_MS, Date.now() + NOW_WITHIN_MS);
}

/** Blanks the ISO times and millisecond timestamps that lie in this span, its ends included. */
export function withoutTimesBetween(json: string, from: number, to: number): string {
  return json.replace(TIMES, (text) => {
    const time = Number(text) || Date.parse(text);
    return time >= from && time <= to ? '0' : text;
  });
}

function digest({ items = [], entries = [], rejects = [] }: PageOutput): string {
  return JSON.stringify([
    items.map(({ type, json, to }) => `${type} ${withoutNow(json)} ${to}`).sort(),
    entries
      .filter(isPage)
      .map(({ queue, priority, data }) => `${queue} ${priority} ${withoutNow(data)}`)
      .sort(),
    rejects.length,
  ]);
}

/**
 * What a result holds: "links", each item type, and each field that all items of that type fill. A text with a
 * digit is noted too, so that "Loading" in place of a price counts as empty. Nothing means that it proves nothing.
 */
export function filledIn({ items = [], entries = [] }: PageOutput): string[] {
  const byType = new Map<string, string[]>();
  for (const { type, json } of items) {
    const filled = listFilled(JSON.parse(json), type);
    byType.set(type, byType.get(type)?.filter((field) => filled.includes(field)) ?? filled);
  }
  return [...(entries.some(isPage) ? ['links'] : []), ...[...byType.values()].flat()];
}

function listFilled(value: unknown, path: string): string[] {
  if (!value || (typeof value === 'string' && !value.trim())) return [];
  if (typeof value !== 'object')
    return typeof value === 'string' && /\d/.test(value) ? [path, `${path} (a number)`] : [path];
  const inner = Object.entries(value).flatMap(([name, member]) => listFilled(member, `${path}.${name}`));
  if (!inner.length) return [];
  return Array.isArray(value) ? [path] : [path, ...inner];
}

/** The values that each field of a result's items has, and under "links" the ids of its links. */
export function valuesByField({ items = [], entries = [] }: PageOutput): Map<string, Set<string>> {
  const fields = new Map<string, Set<string>>();
  const add = (field: string, value: string): unknown => getOrCreate(fields, field, () => new Set()).add(value);
  for (const { type, json } of items) visitValues(JSON.parse(largeIntegersAsText(withoutNow(json))), type, add);
  for (const entry of entries) if (isPage(entry)) add('links', entry.id);
  return fields;
}

/** Calls `visit` for each text, number, boolean and null. The elements of a list share one path. */
export function visitValues(value: unknown, path: string, visit: (path: string, text: string) => void): void {
  if (typeof value !== 'object' || value === null) visit(path, `${value}`.trim());
  else if (Array.isArray(value)) for (const element of value) visitValues(element, path, visit);
  else for (const [name, member] of Object.entries(value)) visitValues(member, `${path}.${name}`, visit);
}
