import { CATEGORIES_KEPT, DAY_MS, type HistoryRow, OTHER_CATEGORIES, PERIODS_KEPT, type Span } from '../history.js';
import type { Table, Tables } from './tables.js';

/** What each category gave in each run and day. It is the model for `lua/include/history.lua`. */
export class MemoryHistory {
  constructor(private readonly tables: Tables) {}

  add(run: number, counts: Omit<HistoryRow, 'period'>): void {
    this.#add('run', { ...counts, period: run });
    this.#add('day', { ...counts, period: Math.floor(Date.now() / DAY_MS) });
  }

  read(span: Span): HistoryRow[] {
    return [...this.#tallies(span).rows.values()];
  }

  #tallies(span: Span): Table<HistoryRow> {
    return this.tables.table(`history:${span}`);
  }

  #add(span: Span, tally: HistoryRow): void {
    const { period } = tally;
    const tallies = this.#tallies(span);
    const categories = this.tables.table<number>(`history-categories:${span}`);
    if (!categories.has(`${period}`)) {
      const forgotten = period - PERIODS_KEPT[span];
      for (const table of [tallies, categories]) {
        for (const key of table.rows.keys()) if (Number.parseInt(key, 10) <= forgotten) table.delete(key);
      }
      categories.set(`${period}`, 0);
    }
    let { category } = tally;
    if (category && !tallies.has(`${period} ${category}`)) {
      const known = categories.get(`${period}`) ?? 0;
      if (known < CATEGORIES_KEPT) categories.set(`${period}`, known + 1);
      else category = OTHER_CATEGORIES;
    }
    const key = `${period} ${category}`;
    const { fetched = 0, new: found = 0 } = tallies.get(key) ?? {};
    tallies.set(key, { period, category, fetched: fetched + tally.fetched, new: found + tally.new });
  }
}
