import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Sink } from '../../spider/sink.js';
import { type ItemOutbox, OWN_DESTINATION } from '../../store/item-outbox.js';
import type { TtlStore } from '../../store/ttl-store/ttl-store.js';
import { messageOf } from '../../util/errors.js';
import type { SinkContext } from '../sinks/built-in-sink.js';
import { mysqlPerItem } from '../sinks/mysql/mysql.js';
import { MysqlPools } from '../sinks/mysql/pool.js';
import { bindSinks, type SinkBindings } from './bindings.js';
import { SinkWriter } from './sink-writer.js';
import { namedSinks } from './sinks.js';

/** How long commits are gathered before a delivery, so that batches are worth their round trips. */
const DEBOUNCE_MS = 50;

/** Delivers a task's items from this process. Each sink has its own writer, so a slow sink holds up no other. */
export class Delivery {
  readonly #sinks: Map<string, Sink>;
  readonly #writers = new Map<string, SinkWriter>();
  #debounce: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(
    sinks: readonly Sink[],
    private readonly outbox: ItemOutbox,
    given: SinkContext,
    ttlStore: TtlStore,
    private readonly log: Logger,
    bindings: SinkBindings = bindSinks(sinks, ''),
  ) {
    const context = { mysqlPools: new MysqlPools(), ...given };
    this.#sinks = namedSinks(sinks).set(OWN_DESTINATION, mysqlPerItem());
    const own = { listed: OWN_DESTINATION, name: OWN_DESTINATION, start: undefined };
    for (const { listed, name, start } of [...bindings.sinks, own]) {
      const sink = this.#sinks.get(listed);
      const lock = `delivery:${context.uid}:${name}`;
      if (sink)
        this.#writers.set(
          name,
          new SinkWriter({ name, epoch: start?.epoch, sink, outbox, context, ttlStore, lock, log }),
        );
    }
  }

  /** Says that items may be waiting. */
  notify(): void {
    this.#debounce ??= setTimeout(() => {
      this.#debounce = undefined;
      // If Redis is down, the next call of `notify` tries again.
      this.#notifyWriters().catch(() => {});
    }, DEBOUNCE_MS);
  }

  /** Resolves when the sinks hold every committed item, or when `signal` aborts. */
  async drain(signal?: AbortSignal): Promise<void> {
    while (!this.#stopped && !signal?.aborted && (await this.#notifyWriters())) await sleep(20);
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#debounce);
    await Promise.all([...this.#writers.values()].map((writer) => writer.stop()));
    for (const [name, sink] of this.#sinks) {
      await (async () => sink.close?.())().catch((error) => this.log.warn({ sink: name }, messageOf(error)));
    }
  }

  /** Returns whether any sink is behind. */
  async #notifyWriters(): Promise<boolean> {
    const behind = Object.entries(await this.outbox.sinks()).filter(([, { backlog }]) => backlog > 0);
    for (const [name] of behind) this.#writers.get(name)?.notify();
    return behind.length > 0;
  }
}
