import type { Item } from '../../spider/context.js';
import type { Settings } from '../../spider/spider.js';
import { hashToId } from '../../store/fingerprint.js';
import type { NewItem } from '../../store/item-outbox.js';
import { canonical } from './serialise.js';

/** What a selector gives when it finds nothing. Invisible characters, such as a zero-width space, count as space. */
const BLANK = /^[\p{White_Space}\p{Cf}]*$/u;

/** Whether a key's value identifies nothing. That includes NaN and an invalid date, which JSON writes as null. */
export function isMissingKey(value: unknown): boolean {
  if (typeof value === 'string') return BLANK.test(value);
  if (Array.isArray(value)) return value.every(isMissingKey);
  if (typeof value === 'number' || value instanceof Date) return !Number.isFinite(Number(value));
  return value === undefined || value === null;
}

export function findKeyFields(type: string, itemKey: Settings['itemKey']): readonly string[] | undefined {
  return Array.isArray(itemKey) ? itemKey : Object.entries(itemKey ?? {}).find(([name]) => name === type)?.[1];
}

export const hashContent = (item: Item, type: string): string => hashToId(canonical([type, item]));

/** The hashes by which the frontier knows a duplicate. An item that lacks a key field has none, and so always passes. */
export function hashKey(item: Item, type: string, itemKey: Settings['itemKey']): Pick<NewItem, 'key' | 'content'> {
  const values = findKeyFields(type, itemKey)?.map((field) => item[field]);
  if (!values || values.some(isMissingKey)) return {};
  return { key: hashToId(canonical([type, values])), content: hashContent(item, type) };
}
