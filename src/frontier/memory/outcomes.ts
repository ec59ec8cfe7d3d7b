import { type AttemptResult, type Done, type FrontierRules, MAX_CRASHES, systemRequestOf } from '../frontier.js';
import { EVENT_HOOK_QUEUE, isFetched, isPage, RUN_HOOK_QUEUE } from '../queue-names.js';
import type { FrontierState } from './frontier-state.js';
import type { Pending } from './host-queues.js';

/** What each verdict does to a request whose lease has ended. It is the model for `lua/commit.lua`. */
export class Outcomes {
  constructor(
    private readonly ledger: FrontierState,
    private readonly rules: FrontierRules,
    /** Queues an entry again at a later time. */
    private readonly delay: (entry: Pending, due: number) => void,
  ) {}

  apply(entry: Pending, verdict: AttemptResult): void {
    const { ledger } = this;
    switch (verdict.result) {
      case 'done':
        this.#done(entry, verdict);
        break;
      case 'skipped':
        this.#settle(entry);
        if (isPage(entry)) ledger.state.spent--;
        if (isFetched(entry)) ledger.filters.skipped.set(entry.id, 1);
        if (entry.origin === 'revisit') ledger.revisitAfter(entry, 1);
        break;
      case 'failed':
        this.#fail(entry, verdict);
        break;
      case 'retry': {
        const retried = { ...entry, attempts: entry.attempts + 1 };
        ledger.pending.set(entry.id, retried);
        this.delay(retried, Date.now() + verdict.afterMs);
        ledger.count('retry/count');
        break;
      }
      case 'crashed':
        ledger.count('scheduler/recovered');
        if (entry.crashes + 1 < MAX_CRASHES) ledger.requeue({ ...entry, crashes: entry.crashes + 1 });
        else this.#fail(entry, { error: `given up after ${MAX_CRASHES} crashes: ${verdict.error}` });
        break;
      case 'released':
        if (isPage(entry)) ledger.count('scheduler/dequeued', -1);
        if (verdict.backoffMs !== undefined) ledger.hostQueues.rest(entry, Date.now() + verdict.backoffMs);
        ledger.requeue({ ...entry, queue: verdict.queue ?? entry.queue });
    }
  }

  #done(entry: Pending, { landedOn = entry.id, revisitMs, listedIds, entries = [], ...parcel }: Done): void {
    const { ledger } = this;
    this.#settle(entry);
    if (isFetched(entry)) ledger.state.progress.pages++;
    if (revisitMs && entry.filter === 'task') ledger.revisitAfter(entry, revisitMs);
    const own = ledger.visit(entry, entry.id);
    const { first, newToTask } = landedOn === entry.id ? own : ledger.visit(entry, landedOn);
    const counts = { category: entry.category ?? '', fetched: 1, new: Number(newToTask) };
    if (isFetched(entry)) ledger.history.add(ledger.state.run, counts);
    if (!first) {
      ledger.skip(entry, 'dupefilter/filtered', 'the same page as one already fetched');
      return;
    }
    const stops = listedIds && !ledger.holdsNews(listedIds) && ledger.rounds.mayStop(entry);
    for (const link of entries)
      if (stops && link.paging) ledger.skip(link, 'paging/stopped', 'the list holds nothing new');
    ledger.changedItems = 0;
    ledger.open({ ...parcel, entries: stops ? entries.filter(({ paging }) => !paging) : entries });
    if (this.rules.adaptive) ledger.rounds.noteFound(entry, entry.filter === 'run' ? ledger.changedItems : counts.new);
  }

  #fail(entry: Pending, { error, detail, permanent }: { error: string; detail?: string; permanent?: boolean }): void {
    const { id, data, queue, attempts } = entry;
    this.#settle(entry);
    this.ledger.rounds.noteList(entry, 0, 'broken');
    if (permanent) this.ledger.roots.delete(id);
    const failure = { data, queue, error, detail, attempts: attempts + 1 };
    // The next run has hooks of its own.
    this.ledger.recordFailure(id, { ...failure, entry, lasting: permanent || queue === RUN_HOOK_QUEUE });
    if (this.rules.hooks?.requestFailed && isFetched(entry)) {
      const { run, sequence } = this.ledger.state;
      this.ledger.admit(
        systemRequestOf(EVENT_HOOK_QUEUE, `failed:${id}:${sequence}`, { failure: { ...failure, run } }),
      );
    }
    this.ledger.state.progress.failures++;
    this.ledger.count('request_failed_count');
  }

  #settle(entry: Pending): void {
    this.ledger.pending.delete(entry.id);
    this.ledger.countPending(entry, -1);
    if (isPage(entry)) this.ledger.state.spent++;
  }
}
