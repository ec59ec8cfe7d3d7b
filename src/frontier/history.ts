/** How many of the latest runs and days a task's history covers. */
export const PERIODS_KEPT = { run: 500, day: 400 };
/** Categories that one run or day tells apart. Further ones are counted together. */
export const CATEGORIES_KEPT = 1000;
export const OTHER_CATEGORIES = '(other)';
export const DAY_MS = 86_400_000;

export type Span = keyof typeof PERIODS_KEPT;

/** The pages of one category in one period. A task with several partitions has one row from each. */
export interface HistoryRow {
  /** A run's number, or days since 1970 in UTC. */
  period: number;
  /** Empty for pages that have none. */
  category: string;
  fetched: number;
  new: number;
}
