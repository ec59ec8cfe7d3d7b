import { unsealRequest } from '../engine/stored-request.js';
import type { PageOutput } from '../frontier/frontier.js';
import { isPage, readRouteName } from '../frontier/queue-names.js';
import type { Item } from '../spider/context.js';
import type { Request } from '../spider/request.js';
import type { Spider } from '../spider/spider.js';
import { parseExactly } from '../util/large-integers.js';

/** A request that a handler followed or enqueued. What was not set is left out. */
export type QueuedRequest = Pick<Request, 'url' | 'route'> &
  Partial<Pick<Request, 'method' | 'headers' | 'body' | 'meta' | 'category' | 'session'>> & { priority?: number };

/** What a page would commit, as its author wrote it. */
export interface Yield {
  items: { type: string; item: Item }[];
  /** Why each item that its schema refused was set aside. */
  invalid: string[];
  requests: QueuedRequest[];
}

export interface EmptyField {
  type: string;
  field: string;
  /** The items of that type in which it is empty, and all of them. */
  empty: number;
  of: number;
}

export function readYield({ items = [], rejects = [], entries = [] }: PageOutput, { secrets }: Spider): Yield {
  return {
    items: items.map(({ type, json }) => ({ type, item: parseExactly(json) })),
    invalid: rejects.map(({ error }) => error),
    requests: entries.filter(isPage).map((entry) => {
      const { url, method, headers, body, meta, category, session } = unsealRequest(entry.data, secrets);
      const priority = entry.priority || undefined;
      const options = Object.entries({ method, headers, body, meta, category, session, priority });
      const given = Object.fromEntries(options.filter(([, set]) => set !== undefined));
      return { url, route: readRouteName(entry), ...given };
    }),
  };
}

/** The fields that are blank, null (as NaN becomes) or undefined, or that hold nothing else. */
export function emptyFields(items: Yield['items'], undefinedFields: Map<string, Set<string>>): EmptyField[] {
  return [...new Set(items.map(({ type }) => type))].flatMap((type) => {
    const own = items.filter((each) => each.type === type);
    const absent = Object.fromEntries([...(undefinedFields.get(type) ?? [])].map((field) => [field, null]));
    const counts = new Map<string, number>();
    for (const { item } of own) {
      for (const field of emptyIn({ ...absent, ...item })) counts.set(field, (counts.get(field) ?? 0) + 1);
    }
    return [...counts].map(([field, empty]) => ({ type, field, empty, of: own.length }));
  });
}

function emptyIn(fields: object): string[] {
  return Object.entries(fields).flatMap(([name, value]: [string, unknown]) => {
    if (isEmpty(value)) return name;
    const isNested = value && typeof value === 'object' && !Array.isArray(value);
    return isNested ? emptyIn(value).map((inner) => `${name}.${inner}`) : [];
  });
}

function isEmpty(value: unknown): boolean {
  if (typeof value === 'string') return !value.trim();
  return typeof value === 'object' && Object.values(value ?? {}).every(isEmpty);
}
