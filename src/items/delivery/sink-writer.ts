import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Sink } from '../../spider/sink.js';
import { batchSize, type ItemOutbox } from '../../store/item-outbox.js';
import { TaskGone } from '../../store/task-gone.js';
import { ifUnlocked } from '../../store/ttl-store/lock.js';
import type { TtlStore } from '../../store/ttl-store/ttl-store.js';
import { messageOf } from '../../util/errors.js';
import { redacted } from '../../util/redaction.js';
import type { SinkContext } from '../sinks/built-in-sink.js';
import { itemFor } from './sink-items.js';
import { timedWrite } from './timed-write.js';

const LOCK_MS = 5000;
const MAX_RETRY_MS = 2000;

interface SinkWriterOptions {
  name: string;
  /** See `SinkStart`. */
  epoch?: number;
  sink: Sink;
  outbox: ItemOutbox;
  context: SinkContext;
  ttlStore: TtlStore;
  /** The key of the lock that lets one process at a time write to this sink. */
  lock: string;
  log: Logger;
}

/**
 * Writes one outbox's items to one sink. The lock keeps the items in order. It does not prevent duplicates, because a
 * frozen holder may wake up and write its batch again; sinks use the items' ids for that.
 */
export class SinkWriter {
  #delivering: Promise<void> | undefined;
  #again = false;
  #stopped = false;
  #lastError: string | undefined;

  constructor(private readonly options: SinkWriterOptions) {}

  /** Delivers what is waiting, unless another process is doing so. */
  notify(): void {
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
    for (let retryMs = 100; this.#again && !this.#stopped; ) {
      this.#again = false;
      try {
        await ifUnlocked(this.options.ttlStore, this.options.lock, LOCK_MS, async () => {
          while (!this.#stopped && (await this.#deliverBatch()));
        });
      } catch (error) {
        if (error instanceof TaskGone) return;
        await this.#reportError(redacted(messageOf(error)));
        await sleep(retryMs);
        retryMs = Math.min(2 * retryMs, MAX_RETRY_MS);
        this.#again = true;
      }
    }
  }

  /** Returns false if no batch was waiting. */
  async #deliverBatch(): Promise<boolean> {
    const { name, epoch, sink, context, outbox, log } = this.options;
    const progress = (await outbox.sinks())[name];
    if (!progress?.backlog || progress.epoch !== epoch) return false;
    const batch = await outbox.read(progress.cursor, batchSize(progress.backlog, progress.bytes));
    const items = batch.items.flatMap((stored) => {
      const given = itemFor(sink, name, stored, context.uid);
      return given ? { stored, given } : [];
    });
    const { refused = [], stats = {} } = items.length
      ? await timedWrite(
          sink,
          items.map(({ given }) => given),
          context,
        )
      : {};
    const causes = new Map(refused.map(({ id, error }) => [id, redacted(`${error}`)]));
    const rejected = items.flatMap(({ stored: { cursor: _, only: __, ...item }, given }) => {
      const error = causes.get(given.id);
      return error === undefined ? [] : { sink: name, error, item };
    });
    if (rejected.length) log.warn({ sink: name }, `set ${rejected.length} items aside: ${rejected[0]?.error}`);
    const counts = Object.entries({ ...stats, [`sink/${name}/delivered`]: items.length - rejected.length });
    const integers = Object.fromEntries(counts.filter(([, amount]) => Number.isSafeInteger(amount)));
    await outbox.acknowledge({ sink: name, epoch, from: progress.cursor, batch, rejected, stats: integers });
    if (this.#lastError) log.info({ sink: name }, 'the sink is taking items again');
    this.#lastError = undefined;
    return batch.items.length > 0;
  }

  async #reportError(error: string): Promise<void> {
    const { name, outbox, log } = this.options;
    if (error !== this.#lastError && !this.#stopped)
      log.warn({ sink: name }, `items wait, since the sink failed: ${error}`);
    this.#lastError = error;
    await outbox.reportError(name, error).catch(() => {});
  }
}
