import type { NewItem } from '../item-outbox.js';

/** What `changes`, `hold` and `archive` remember of a page. It may be stored as JSON, so its names are fixed. */
export interface PageNote extends Pick<NewItem, 'heldIn'> {
  /** The same in every run. */
  id: string;
  /** With `changes`: the keys of its items, with a space between them. */
  itemKeys?: string;
  /** It may have more items than it gave, so it has lost none. */
  partial?: boolean;
  list?: boolean;
  /** The output only adds to what the page gave before. */
  addition?: boolean;
  /** The site no longer has it. */
  gone?: boolean;
  /** A JSON object that says where its record is. A reparse gets it back, with `run` and `fetchedIn` added. */
  archived?: string;
}

/** Ties an output to what is held of its page. It is stored as JSON, so its names are fixed. */
export interface Provenance {
  pageId: string;
  /** What it drops of that. A page that is fetched several times on purpose keeps all that it gives in one run. */
  replaces?: 'all' | 'earlierRuns';
  /** If the page is held: its row for `heldPages`, in the frontier's own form. */
  refetch?: unknown;
}

/** The part of a page's output that goes through the item stage. It is stored as JSON, so its names are fixed. */
export interface StageInput {
  items?: NewItem[];
  page?: PageNote;
  /** It may be left out if nothing of the page is held, or will be. */
  from?: Provenance;
}

export function namesGroup({ items = [], page }: StageInput): boolean {
  return page?.heldIn !== undefined || items.some(({ heldIn }) => heldIn !== undefined);
}
