import { DomUtils } from 'htmlparser2';
import type { Screens } from '../../fetch/browser/paging/screens.js';
import type { Search } from '../../spider/page-dom.js';
import type { OutputCollector } from './output-collector.js';
import { withoutTimes } from './paging.js';
import { findOverlap, type Row } from './screen-overlap.js';

/** The selectors that gave a handler a list, and those that it had clicked. */
export function listRowSelectors(searches: Search[], clicked: Iterable<string> = []): string[] {
  return [...new Set([...searches.flatMap(({ selector, found }) => (found.length > 1 ? selector : [])), ...clicked])];
}

/** Learns from a handler which are the rows of `paginate`, and drops those that a screen shares with the one before. */
export class ScreenRows {
  #before: Row[] = [];

  constructor(
    private readonly screens: Screens,
    private readonly collector: OutputCollector,
  ) {}

  /** Ends a screen, on which the handler made these searches. */
  async endScreen(searches: Search[], clicked?: Iterable<string>): Promise<void> {
    await this.#dropOverlap(searches);
    if (this.screens.count === 1) await this.screens.useRows(listRowSelectors(searches, clicked));
  }

  async #dropOverlap(searches: Search[]): Promise<void> {
    const rows = this.collector.screenRows;
    if (!rows.length) return;
    // A search that found one element for each item is taken for their source.
    const source = searches.find(({ found }) => found.length === rows.length);
    if (source) {
      const tops = await this.screens.locate(source.selector);
      for (const [index, node] of Array.from(source.found).entries()) {
        const top = tops.length === rows.length ? tops[index] : undefined;
        Object.assign(rows[index] as Row, { top, text: withoutTimes(DomUtils.textContent(node)) });
      }
    }
    this.collector.dropRows(findOverlap(this.#before, rows, this.screens.isSameList));
    this.#before = rows;
  }
}
