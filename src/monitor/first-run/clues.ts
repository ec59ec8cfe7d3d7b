import type { TaskKv } from '../../store/task-kv.js';

const NAMESPACE = 'first-run';

/** What a look at one page showed, and the run's tally can't. */
export type Clue =
  | { kind: 'undefined' | 'zero'; type: string; field: string }
  /** `itemKey` names a field that the item does not have. */
  | { kind: 'unknownKey'; type: string; field: string }
  /** The page has a link to a next page. */
  | { kind: 'nextLink' }
  /** `isNumbered`: its URL has a page number, so the spider may list the other pages itself. */
  | { kind: 'unreadRows'; hint: string; isNumbered: boolean }
  /** Its rows lead somewhere only by a click, perhaps to one of the spider's other `routes`. */
  | { kind: 'clickableRows'; line: string; routes: string[] };

/** A clue that many pages or runs give is stored once, with the latest run. */
export function saveClues(kv: TaskKv, route: string, run: number, clues: Clue[]): Promise<void> {
  return kv.set(`${NAMESPACE}:${route}`, Object.fromEntries(clues.map((clue) => [JSON.stringify(clue), `${run}`])));
}

export async function readClues(kv: TaskKv, route: string, run: number): Promise<Clue[]> {
  const stored = Object.entries(await kv.all(`${NAMESPACE}:${route}`));
  return stored.filter(([, seenIn]) => seenIn === `${run}`).map(([json]) => JSON.parse(json));
}
