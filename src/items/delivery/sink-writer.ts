import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Sink } from '../../spider/sink.js';
import { TaskGone } from '../../store/task-gone.js';
import { ifUnlocked } from '../../store/ttl-store/lock.js';
import type { TtlStore } from '../../store/ttl-store/ttl-store.js';
import { readMessage } from '../../util/errors.js';
import { redacted } from '../../util/redaction.js';
import { describeBuiltIn, type SinkContext } from '../sinks/built-in-sink.js';
import { BatchTimer } from './batch-timer.js';
import { type Batch, type DeliveryStore, FixedBatches } from './fixed-batches.js';
import { isUntaken, itemFor } from './sink-items.js';
import { timedWrite } from './timed-write.js';

const LOCK_MS = 5000;
const MAX_RETRY_MS = 2000;

export interface DeliveryOptions {
  store: DeliveryStore;
  /** The crawl stops at this backlog, so a batch can't wait to be larger. */
  maxBacklog: number;
  context: SinkContext;
  ttlStore: TtlStore;
  log: Logger;
}

interface SinkWriterOptions extends DeliveryOptions {
  name: string;
  /** See `SinkStart`. */
  epoch?: number;
  sink: Sink;
  /** All that the spider declares. */
  sinks: readonly Sink[];
}

/**
 * Writes one outbox's items to one sink. A lock lets one process write at a time, which keeps the items in order. It
 * does not prevent duplicates: a frozen process may wake up and write its batch again; sinks use the items' ids for that.
 */
export class SinkWriter {
  readonly #timer: BatchTimer;
  readonly #fixedBatches: FixedBatches | undefined;
  #delivering: Promise<void> | undefined;
  #again = false;
  #stopped = false;
  #lastError: string | undefined;

  constructor(private readonly options: SinkWriterOptions) {
    const { name, sink, store, maxBacklog, context } = options;
    this.#timer = new BatchTimer(sink, maxBacklog);
    if (describeBuiltIn(sink)?.fixedBatches) this.#fixedBatches = new FixedBatches(store, context.uid, name);
  }

  /** Delivers what is due, unless another process is doing so. With `flush`, all that waits is due. */
  notify(flush: boolean): void {
    if (flush) this.#timer.flush();
    this.#again = true;
    this.#delivering ??= this.#deliver().finally(() => {
      this.#delivering = undefined;
    });
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#delivering;
  }

  async #deliver(): Promise<void> {
    const { ttlStore, context, name } = this.options;
    for (let retryMs = 100; this.#again && !this.#stopped; ) {
      this.#again = false;
      try {
        await ifUnlocked(ttlStore, `delivery:${context.uid}:${name}`, LOCK_MS, async () => {
          while (!this.#stopped && (await this.#deliverBatch()));
        });
      } catch (error) {
        if (error instanceof TaskGone) return;
        await this.#reportError(redacted(readMessage(error)));
        if (this.#stopped) return;
        await sleep(retryMs);
        retryMs = Math.min(2 * retryMs, MAX_RETRY_MS);
        this.#again = true;
      }
    }
  }

  /** Returns false if no batch was due. */
  async #deliverBatch(): Promise<boolean> {
    const { name, epoch, sink, sinks, store, log } = this.options;
    await this.#fixedBatches?.refresh();
    const progress = (await store.items.sinks())[name];
    const limit = this.#timer.next(progress?.epoch === epoch ? progress : undefined);
    const from = progress?.cursor;
    const batch: Batch | undefined = limit ? await (this.#fixedBatches ?? store.items).read(from, limit) : undefined;
    if (!batch) return false;
    const context: SinkContext = { ...this.options.context, ...(batch.fixed && { batch: batch.fixed }) };
    const items = batch.items.flatMap((stored) => {
      const given = itemFor(sink, name, stored, context.uid);
      return given ? { stored, given } : [];
    });
    const written = items.map(({ given }) => given);
    const { refused = [], stats = {} } = items.length ? await timedWrite(sink, written, context) : {};
    const causes = new Map(refused.map(({ id, error }) => [id, redacted(`${error}`)]));
    const rejected = items.flatMap(({ stored: { cursor: _, only: __, untracked: ___, ...item }, given }) => {
      const error = causes.get(given.id);
      return error === undefined ? [] : { sink: name, error, item };
    });
    if (rejected.length) log.warn({ sink: name }, `set ${rejected.length} items aside: ${rejected[0]?.error}`);
    const counts = Object.entries({ ...stats, [`sink/${name}/delivered`]: items.length - rejected.length });
    const integers = Object.fromEntries(counts.filter(([, amount]) => Number.isSafeInteger(amount)));
    const untaken = items.length < batch.items.length ? batch.items.filter((item) => isUntaken(sinks, item)) : [];
    await store.items.acknowledge({ sink: name, epoch, from, batch, untaken, rejected, stats: integers });
    this.#timer.taken(batch.items.length);
    if (this.#lastError) log.info({ sink: name }, 'the sink is taking items again');
    this.#lastError = undefined;
    return batch.items.length > 0;
  }

  async #reportError(error: string): Promise<void> {
    const { name, store, log } = this.options;
    if (error !== this.#lastError && !this.#stopped)
      log.warn({ sink: name }, `items wait, since the sink failed: ${error}`);
    this.#lastError = error;
    await store.items.reportError(name, error).catch(() => {});
  }
}
