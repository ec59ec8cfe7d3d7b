import type { Item } from '../../spider/context.js';
import type { Settings } from '../../spider/spider.js';
import { idOf } from '../../store/fingerprint.js';
import type { NewItem } from '../../store/item-outbox.js';
import { canonical } from './serialise.js';

/** The hashes by which the frontier knows a duplicate. An item that lacks a key field has none, and so always passes. */
export function keyOf(item: Item, type: string, itemKey: Settings['itemKey']): Pick<NewItem, 'key' | 'content'> {
  if (!itemKey) return {};
  const fields: readonly string[] | undefined = Array.isArray(itemKey)
    ? itemKey
    : Object.entries(itemKey).find(([name]) => name === type)?.[1];
  const values = fields?.map((field) => item[field]);
  if (!values || values.some((value) => value === undefined || value === null)) return {};
  return { key: idOf(canonical([type, values])), content: idOf(canonical([type, item])) };
}
