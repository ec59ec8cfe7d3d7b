import type { Item } from '../../spider/context.js';
import type { Settings } from '../../spider/spider.js';
import { idOf } from '../../store/fingerprint.js';
import type { NewItem } from '../../store/item-outbox.js';
import { canonical } from './serialise.js';

export function keyFieldsOf(type: string, itemKey: Settings['itemKey']): readonly string[] | undefined {
  return Array.isArray(itemKey) ? itemKey : Object.entries(itemKey ?? {}).find(([name]) => name === type)?.[1];
}

/** The hashes by which the frontier knows a duplicate. An item that lacks a key field has none, and so always passes. */
export function keyOf(item: Item, type: string, itemKey: Settings['itemKey']): Pick<NewItem, 'key' | 'content'> {
  const values = keyFieldsOf(type, itemKey)?.map((field) => item[field]);
  if (!values || values.some((value) => value === undefined || value === null)) return {};
  return { key: idOf(canonical([type, values])), content: idOf(canonical([type, item])) };
}
