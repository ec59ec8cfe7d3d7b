import type { Entry } from '../../store/entry.js';
import { FAILURE_KIND, type IncidentKind } from '../../store/incidents.js';
import type { Decision } from '../../store/stage/held-items.js';
import { namesGroup, type PageNote, type Provenance, type StageInput } from '../../store/stage/stage-input.js';
import { isHolding } from '../../store/stage/stage-step.js';
import {
  type AttemptResult,
  type CommitRequest,
  type Done,
  type Failed,
  type FrontierRules,
  MAX_CRASHES,
  makeSystemRequest,
  type PageOutput,
  TOO_MANY_CRASHES,
} from '../frontier.js';
import { SKIP_REASON, STAT } from '../messages.js';
import {
  EVENT_HOOK_QUEUE,
  isFetched,
  isPage,
  REDO_SUFFIX,
  REPARSE_QUEUE,
  RUN_HOOK_QUEUE,
  readRouteName,
  redoQueue,
  START_QUEUE,
  SYSTEM_ID,
} from '../queue-names.js';
import type { Departure } from '../review.js';
import type { FrontierState } from './frontier-state.js';
import type { Pending } from './host-queues.js';
import type { StoredGuess } from './waiting-guesses.js';

function classifyFailure({ queue, origin }: Pending, permanent: boolean | undefined): IncidentKind {
  if (queue === START_QUEUE) return FAILURE_KIND.start;
  if (!isFetched({ queue })) return queue === REPARSE_QUEUE ? FAILURE_KIND.page : FAILURE_KIND.system;
  return permanent && origin !== 'start' && origin !== 'push' ? FAILURE_KIND.gone : FAILURE_KIND.page;
}

/** Applies the result of an attempt to its request, once the lease has ended. `lua/commit.lua` is its twin. */
export class AttemptResults {
  constructor(
    private readonly frontier: FrontierState,
    private readonly rules: FrontierRules,
    /** Queues an entry again at a later time. */
    private readonly delay: (entry: Pending, due: number) => void,
  ) {}

  apply(entry: Pending, result: AttemptResult): void {
    const { frontier } = this;
    if (isFetched(entry)) this.#trackErrors(result);
    switch (result.result) {
      case 'done':
        this.#done(entry, result);
        break;
      case 'skipped':
        this.#removePending(entry, false);
        if (isFetched(entry)) frontier.filters.skipped.set(entry.id, 1);
        if (entry.origin === 'revisit') frontier.revisitAfter(entry, 1);
        break;
      case 'failed':
        this.#fail(entry, result);
        this.#noteArchived(entry, result.page);
        if (result.page?.gone) frontier.apply({ page: result.page, from: this.#tracePage(entry, result) });
        break;
      case 'retry': {
        const retried = { ...entry, attempts: entry.attempts + 1 };
        frontier.pending.set(entry.id, retried);
        this.delay(retried, Date.now() + result.afterMs);
        frontier.count(STAT.retried);
        break;
      }
      case 'postponed':
        if (isPage(entry)) frontier.count(STAT.dequeued, -1);
        this.delay(entry, Date.now() + result.afterMs);
        break;
      case 'crashed':
        frontier.count(STAT.recovered);
        if (entry.crashes + 1 < MAX_CRASHES) frontier.requeue({ ...entry, crashes: entry.crashes + 1 });
        else this.#fail(entry, { error: TOO_MANY_CRASHES + result.error });
        break;
      case 'released':
        if (isPage(entry)) frontier.count(STAT.dequeued, -1);
        if (result.backoffMs !== undefined) frontier.hostQueues.backOff(entry, Date.now() + result.backoffMs);
        frontier.requeue({ ...entry, queue: result.queue ?? entry.queue });
    }
  }

  *departures(run: number): Iterable<Departure> {
    for (const [id, { entry, lasting, landing, run: failedIn }] of this.frontier.failed) {
      if (entry && isFetched(entry) && lasting && failedIn === run) yield { id, queue: entry.queue, landing };
    }
    for (const [id, { entry, landing }] of this.frontier.moved) yield { id, queue: entry.queue, landing };
  }

  /** `lua/doubt.lua` is its twin. */
  doubt(id: string, error: string | undefined): void {
    const { failed, moved, state } = this.frontier;
    const [failure, move] = [failed.get(id), moved.get(id)];
    moved.delete(id);
    if (failure?.run === state.run) {
      if (!failure.lasting) return;
      const doubted = { ...failure, error: error ?? failure.error };
      this.frontier.saveFailure(id, { ...doubted, lasting: undefined, landing: undefined, gone: undefined });
      if (failure.gone) this.#countAsFailed(error ?? state.failedBy?.gonePages?.example ?? failure.error);
    } else if (move) {
      const { entry, landing } = move;
      // The task's filter may hold it now.
      const origin = entry.origin === 'link' && entry.filter === 'task' ? 'revisit' : entry.origin;
      state.progress.pages--;
      this.#listAsFailed({ ...entry, origin }, { error: error ?? landing });
    }
  }

  /** `lua/guesses.lua` is its twin. */
  decide(decision: Decision, { run, entry, output, tally }: StoredGuess): void {
    const { frontier } = this;
    const { state } = frontier;
    if (decision === 'release' && run === state.run) {
      frontier.countTally(tally);
      this.#keepPage(entry, output);
      return;
    }
    if (run === state.run) {
      state.progress.pages--;
      state.spent = Math.max(0, state.spent - 1);
      frontier.budgets.charge(entry, -1);
    }
    frontier.admit({ ...entry, queue: redoQueue(readRouteName(entry)), filter: 'none', origin: 'link' });
  }

  #trackErrors(result: AttemptResult): void {
    const { state } = this.frontier;
    if (result.result === 'crashed' || (result.result === 'failed' && result.permanent)) return;
    if (result.result === 'done') state.errorStreak = undefined;
    else if ('error' in result && result.error)
      state.errorStreak = { attempts: (state.errorStreak?.attempts ?? 0) + 1, error: result.error };
  }

  /** For a page that was counted as gone. */
  #countAsFailed(example: string): void {
    this.frontier.countFailure(FAILURE_KIND.gone, example, -1);
    this.frontier.countFailure(FAILURE_KIND.page, example);
    this.frontier.count(STAT.gone, -1);
    this.frontier.count(STAT.failed);
  }

  #done(entry: Pending, done: Done & Pick<CommitRequest, 'tally'>): void {
    const {
      landedOn = entry.id,
      moved,
      revisitMs,
      listedIds,
      verdict,
      entries = [],
      items,
      rejects,
      page,
      guess,
    } = done;
    const { frontier } = this;
    this.#removePending(entry);
    frontier.state.verdict = verdict ?? frontier.state.verdict;
    if (isFetched(entry) || entry.queue === REPARSE_QUEUE) frontier.state.progress.pages++;
    if (revisitMs && entry.filter === 'task') frontier.revisitAfter(entry, revisitMs);
    const own = moved ? this.#noteMove(entry, moved) : frontier.markDone(entry, entry.id);
    const { first, newToTask } = landedOn === entry.id ? own : frontier.markDone(entry, landedOn);
    const counts = { category: entry.category ?? '', fetched: 1, new: Number(newToTask) };
    if (isFetched(entry)) frontier.history.add(frontier.state.run, counts);
    if (!first) {
      this.#dropDuplicate(entry, page, this.#tracePage(entry, done));
      return;
    }
    const stops = listedIds && !frontier.hasNewIds(listedIds) && frontier.visits.mayStop(entry);
    for (const link of entries)
      if (stops && link.paging) frontier.skip(link, STAT.pagingStopped, SKIP_REASON.nothingNew);
    const kept = stops ? entries.filter(({ paging }) => !paging) : entries;
    if (this.rules.adaptive && entry.filter !== 'run') frontier.visits.trackFound(entry, counts.new);
    if (!guess) return void this.#keepPage(entry, { entries: kept, items, rejects, page });
    for (const link of kept) frontier.admit(link);
    const { entries: waiting, ...which } = guess;
    const output = { entries: waiting, items, rejects, page };
    frontier.guesses.add({ ...which, run: frontier.state.run, entry, output, tally: done.tally });
  }

  /** A list's finds are its new or changed items. */
  #keepPage(entry: Entry, output: PageOutput): void {
    this.#noteArchived(entry, output.page);
    const { changed } = this.frontier.apply({ ...output, from: this.#tracePage(entry, output) });
    if (this.rules.adaptive && entry.filter === 'run') this.frontier.visits.trackFound(entry, changed);
  }

  #noteMove(entry: Pending, { landing, mayReturn }: NonNullable<Done['moved']>): ReturnType<FrontierState['markDone']> {
    this.frontier.moved.set(entry.id, { entry, landing });
    if (!mayReturn) return this.frontier.markDone(entry, entry.id);
    this.frontier.filters.skipped.set(entry.id, 1);
    return { first: true, newToTask: false };
  }

  /** `lua/include/page-notes.lua` has the twins of this and the next two. */
  #noteArchived(entry: Entry, page: PageNote | undefined): void {
    if (!page || !isPage(entry)) return;
    const { archive, state } = this.frontier;
    if (page.archived) archive.set(page.id, { fetchedIn: state.run, archived: page.archived });
    else if (page.gone) archive.delete(page.id);
  }

  #tracePage(entry: Entry, output: StageInput): Provenance | undefined {
    const { page } = output;
    const { state } = this.frontier;
    if (!page && !isPage(entry)) return undefined;
    const pageId = page?.id ?? entry.id;
    if (page?.addition) return { pageId };
    const { filter, origin } = entry;
    const isRepeat = isPage(entry) && filter === 'none' && origin !== 'push';
    const isHeld = namesGroup(output) || isHolding(this.rules, state);
    // The next run finds other pages by itself.
    const mayBeMissed =
      filter === 'task' || origin === 'push' || origin === 'revisit' || entry.queue.endsWith(REDO_SUFFIX);
    const isRefetched = isHeld && isPage(entry) && mayBeMissed;
    return { pageId, replaces: isRepeat ? 'earlierRuns' : 'all', refetch: isRefetched && { run: state.run, entry } };
  }

  /** A page that has become another page gives nothing of its own any more. What it gave in this run is that page's. */
  #dropDuplicate(entry: Pending, given: PageNote | undefined, from: Provenance | undefined): void {
    this.frontier.skip(entry, STAT.duplicate, SKIP_REASON.samePage);
    if (from?.replaces) from.replaces = 'earlierRuns';
    const page = given && { id: given.id, itemKeys: given.itemKeys && '', gone: true, heldIn: given.heldIn };
    this.#noteArchived(entry, page);
    this.frontier.apply({ page, from });
  }

  #fail(entry: Pending, cause: Omit<Failed, 'result'>): void {
    this.#removePending(entry);
    this.#listAsFailed(entry, cause);
  }

  #listAsFailed(entry: Pending, { error, detail, permanent, landing, example = error }: Omit<Failed, 'result'>): void {
    const { id, data, queue, attempts } = entry;
    this.frontier.visits.trackList(entry, 0, 'broken');
    const wasSeed = (permanent && this.frontier.seeds.has(id)) || undefined;
    if (wasSeed) this.frontier.seeds.delete(id);
    const kind = classifyFailure(entry, permanent);
    const gone = kind === FAILURE_KIND.gone || undefined;
    const failure = { data, queue, error, detail, attempts: attempts + 1, gone };
    // A failed run hook is permanent, because the next run queues hooks of its own.
    const lasting = permanent || queue === RUN_HOOK_QUEUE;
    this.frontier.recordFailure(id, { ...failure, entry, lasting, root: wasSeed, landing });
    if (this.rules.hooks?.requestFailed && isFetched(entry)) {
      const { run, pass, sequence } = this.frontier.state;
      const hookId = `${SYSTEM_ID.requestFailed}${id}:${pass}:${sequence}`;
      this.frontier.admit(makeSystemRequest(EVENT_HOOK_QUEUE, hookId, { failure: { ...failure, run } }));
    }
    this.frontier.countFailure(kind, example);
    this.frontier.count(gone ? STAT.gone : STAT.failed);
  }

  #removePending(entry: Pending, spendsPage = true): void {
    this.frontier.pending.delete(entry.id);
    this.frontier.countPending(entry, -1);
    if (!spendsPage || !isPage(entry)) return;
    this.frontier.state.spent++;
    this.frontier.budgets.charge(entry, 1);
  }
}
