import type { Entry } from '../../store/entry.js';
import type { FrontierRules } from '../frontier.js';
import type { RunState } from '../run-state.js';
import type { Table, Tables } from './tables.js';

/** What one run did with the list pages of one category. This is a stored format: only add to it. */
interface CategoryVisit {
  run: number;
  /** When that run was due to start. */
  startedAt: number;
  /** The number of runs that this visit was meant to come after the previous one. */
  gap: number;
  /** New pages and changed items since it began. */
  found: number;
  /** How many of its list pages are pending. */
  open: number;
  /** A list page failed, or was skipped as not due earlier in this run. */
  broken?: boolean;
  /** A list lay past `maxDepth`. */
  shallow?: boolean;
  /** The previous visit finished all its list pages, so this one may stop paging early. */
  mayStop?: boolean;
  /** The last run that found the category not due. */
  leftOutOf?: number;
}

const isList = ({ filter, origin }: Entry): boolean => filter === 'run' || (filter === 'task' && origin === 'start');
const isComplete = ({ open, broken }: CategoryVisit): boolean => open === 0 && !broken;

/**
 * Each category's latest visit, for `stopEarly` and `adaptive`. `lua/include/category-visits.lua` is its twin.
 * The visits are stored as "rounds".
 */
export class CategoryVisits {
  readonly #visits: Table<CategoryVisit>;
  readonly #tracked: boolean;

  constructor(
    tables: Tables,
    private readonly state: RunState,
    private readonly rules: FrontierRules,
  ) {
    this.#visits = tables.table('rounds');
    this.#tracked = Boolean(rules.stopEarly || rules.adaptive);
    // Visits that are no longer tracked would go stale, and mislead a later version of the spider.
    if (!this.#tracked) this.#visits.clear();
  }

  /** With no record of visits, the next run reads every list whole. */
  clear(): void {
    this.#visits.clear();
  }

  /** Whether the entry is a list of a category that is not due in this run. */
  isNotDue(entry: Entry): boolean {
    const { run, freshRun, startedAt = 0, horizon = startedAt } = this.state;
    const { category, origin } = entry;
    if (!this.rules.adaptive || !category || origin === 'push' || !isList(entry) || freshRun === run) return false;
    const visit = this.#visits.get(category);
    if (!visit || visit.run === run || !isComplete(visit)) return false;
    const { minMs = 0, maxMs = Number.POSITIVE_INFINITY } = this.rules.adaptive;
    const elapsed = horizon - visit.startedAt;
    if (elapsed >= maxMs || (elapsed >= minMs && run - visit.run >= this.#gapAfter(visit))) return false;
    this.#visits.set(category, { ...visit, leftOutOf: run });
    return true;
  }

  /**
   * Records that a list page was queued (1) or ended (-1), or has a `flaw`. The first call in a run starts the visit.
   */
  trackList(entry: Entry, change: number, flaw?: 'broken' | 'shallow'): void {
    if (!this.#tracked || !isList(entry)) return;
    const { category = '' } = entry;
    const last = this.#visits.get(category);
    const visit = last?.run === this.state.run ? last : this.#after(last);
    this.#visits.set(category, { ...visit, open: Math.max(0, visit.open + change), ...(flaw && { [flaw]: true }) });
  }

  trackFound({ category = '' }: Entry, found: number): void {
    const visit = this.#visits.get(category);
    if (visit && found > 0) this.#visits.set(category, { ...visit, found: visit.found + found });
  }

  mayStop({ category = '' }: Entry): boolean {
    const visit = this.#visits.get(category);
    return visit?.run === this.state.run && visit.mayStop === true;
  }

  #after(last: CategoryVisit | undefined): CategoryVisit {
    const { run } = this.state;
    const startedAt = this.state.dueAt ?? this.state.startedAt ?? 0;
    if (!last) return { run, startedAt, found: 0, gap: 1, open: 0 };
    const inherited = { open: last.open, broken: last.leftOutOf === run, mayStop: isComplete(last) && !last.shallow };
    return { run, startedAt, found: 0, gap: this.#gapAfter(last), ...inherited };
  }

  /**
   * A visit that finds nothing doubles the gap. One that finds n pages divides it by n + 1, so 3 pages turn 8 into 2.
   */
  #gapAfter(visit: CategoryVisit): number {
    if (!this.rules.adaptive || !isComplete(visit)) return 1;
    const gap = visit.found > 0 ? Math.floor(visit.gap / (visit.found + 1)) : 2 * visit.gap;
    return Math.max(1, Math.min(gap, this.rules.adaptive.maxRuns));
  }
}
