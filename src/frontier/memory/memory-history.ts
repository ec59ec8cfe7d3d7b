import { CATEGORIES_KEPT, DAY_MS, OTHER_CATEGORIES, PERIODS_KEPT, type Span, type Tally } from '../history.js';
import type { Table, Tables } from './tables.js';

/** What each category gave in each run and day. It is the model for `lua/include/history.lua`. */
export class MemoryHistory {
  constructor(private readonly tables: Tables) {}

  add(run: number, counts: Omit<Tally, 'period'>): void {
    this.#add('run', { ...counts, period: run });
    this.#add('day', { ...counts, period: Math.floor(Date.now() / DAY_MS) });
  }

  read(span: Span): Tally[] {
    return [...this.#tallies(span).rows.values()];
  }

  #tallies(span: Span): Table<Tally> {
    return this.tables.table(`history:${span}`);
  }

  #add(span: Span, tally: Tally): void {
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
