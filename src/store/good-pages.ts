import type { Value } from '../html/fields/field.js';
import type { TaskKv } from './task-kv.js';

export const MAX_TEXT = 300;

/** An element that a selector matched. */
export interface Match {
  /** The start of its text, as `clipText` gives it, and the length of all of it. */
  text: string;
  length: number;
  attributes: Record<string, string>;
  /** What the handler looked for in it. */
  reads?: Read[];
}

/** What a selector matched: how many elements, and the first few. */
export interface Read {
  selector: string;
  count: number;
  matches: Match[];
}

export type ItemValues = Record<string, Value | Value[]>;

/** What a page gave while its route was sound, from which `repair` learns. This is a stored format: only add to it. */
export interface GoodPage {
  run: number;
  /** As the frontier keeps it, with its secrets sealed. */
  request: string;
  reads: Read[];
  /** The first few items. */
  items: ItemValues[];
}

// These names are stored.
export const keptIn = (route: string): string => `good-pages:${route}`;
export const takenIn = (route: string): string => `new-good-pages:${route}`;

export const clipText = (text: string): string => text.slice(0, MAX_TEXT);

/** Newest first. */
export async function readGoodPages(kv: TaskKv, route: string): Promise<GoodPage[]> {
  return [...(await readPages(kv, keptIn(route))).values()].sort((a, b) => b.run - a.run);
}

/** By the id of each page. */
export async function readPages(kv: TaskKv, namespace: string): Promise<Map<string, GoodPage>> {
  return new Map(Object.entries(await kv.all(namespace)).map(([id, json]) => [id, JSON.parse(json)]));
}

/** With those that were made in what they matched. */
export const flatten = (reads: Read[]): Read[] =>
  reads.flatMap((each) => [each, ...each.matches.flatMap((match) => flatten(match.reads ?? []))]);
