import type { Entry } from '../../store/entry.js';
import type { FrontierRules } from '../frontier.js';
import type { RunState } from '../run-state.js';
import type { Table, Tables } from './tables.js';

/** What one run did with one category's lists. */
interface Round {
  run: number;
  /** When that run was due to start. */
  startedAt: number;
  /** The runs that it was meant to come after the round before. */
  gap: number;
  /** New pages and changed items since it began. */
  found: number;
  /** Its lists that are pending. */
  open: number;
  /** A list failed, or had been left out of the run before the round opened. */
  broken?: boolean;
  /** A list lay past `maxDepth`. */
  shallow?: boolean;
  /** The round before left nothing behind, so this one may stop paging early. */
  mayStop?: boolean;
  /** The last run that found the category not due. */
  leftOutOf?: number;
}

const recurs = ({ filter, origin }: Entry): boolean => filter === 'run' || (filter === 'task' && origin === 'start');
const isComplete = ({ open, broken }: Round): boolean => open === 0 && !broken;

/** Each category's latest round, for `stopEarly` and `adaptive`. It is the model for `lua/include/rounds.lua`. */
export class Rounds {
  readonly #rounds: Table<Round>;
  readonly #kept: boolean;

  constructor(
    tables: Tables,
    private readonly state: RunState,
    private readonly rules: FrontierRules,
  ) {
    this.#rounds = tables.table('rounds');
    this.#kept = Boolean(rules.stopEarly || rules.adaptive);
    // Rounds that are no longer followed would mislead a later version of the spider.
    if (!this.#kept) this.#rounds.clear();
  }

  /** Whether the entry is a list of a category that is not due in this run. */
  leavesOut(entry: Entry): boolean {
    const { run, freshRun, startedAt = 0, horizon = startedAt } = this.state;
    const { category, origin } = entry;
    if (!this.rules.adaptive || !category || origin === 'push' || !recurs(entry) || freshRun === run) return false;
    const round = this.#rounds.get(category);
    if (!round || round.run === run || !isComplete(round)) return false;
    const { minMs = 0, maxMs = Number.POSITIVE_INFINITY } = this.rules.adaptive;
    const elapsed = horizon - round.startedAt;
    if (elapsed >= maxMs || (elapsed >= minMs && run - round.run >= this.#gapAfter(round))) return false;
    this.#rounds.set(category, { ...round, leftOutOf: run });
    return true;
  }

  /** Notes that a list was queued (1) or settled (-1), or has a `flaw`. The first such note in a run opens its round. */
  noteList(entry: Entry, change: number, flaw?: 'broken' | 'shallow'): void {
    if (!this.#kept || !recurs(entry)) return;
    const { category = '' } = entry;
    const last = this.#rounds.get(category);
    const round = last?.run === this.state.run ? last : this.#after(last);
    this.#rounds.set(category, { ...round, open: Math.max(0, round.open + change), ...(flaw && { [flaw]: true }) });
  }

  noteFound({ category = '' }: Entry, found: number): void {
    const round = this.#rounds.get(category);
    if (round && found > 0) this.#rounds.set(category, { ...round, found: round.found + found });
  }

  mayStop({ category = '' }: Entry): boolean {
    const round = this.#rounds.get(category);
    return round?.run === this.state.run && round.mayStop === true;
  }

  #after(last: Round | undefined): Round {
    const { run } = this.state;
    const startedAt = this.state.dueAt ?? this.state.startedAt ?? 0;
    if (!last) return { run, startedAt, found: 0, gap: 1, open: 0 };
    const inherited = { open: last.open, broken: last.leftOutOf === run, mayStop: isComplete(last) && !last.shallow };
    return { run, startedAt, found: 0, gap: this.#gapAfter(last), ...inherited };
  }

  /** Silence doubles the gap. One new page halves it, and a burst takes it straight down to every run. */
  #gapAfter(round: Round): number {
    if (!this.rules.adaptive || !isComplete(round)) return 1;
    const gap = round.found > 0 ? Math.floor(round.gap / (round.found + 1)) : 2 * round.gap;
    return Math.max(1, Math.min(gap, this.rules.adaptive.maxRuns));
  }
}
