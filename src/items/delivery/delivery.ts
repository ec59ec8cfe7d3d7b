import { setTimeout as sleep } from 'node:timers/promises';
import type { Sink } from '../../spider/sink.js';
import { OWN_DESTINATION } from '../../store/item-outbox.js';
import { readMessage } from '../../util/errors.js';
import { mysqlPerItem } from '../sinks/mysql/mysql.js';
import { SqlPools } from '../sinks/sql/pools.js';
import { bindSinks, type SinkBindings } from './bindings.js';
import { type DeliveryOptions, SinkWriter } from './sink-writer.js';
import { namedSinks } from './sinks.js';

/** How long commits are gathered before a delivery, so that batches are worth their round trips. */
const DEBOUNCE_MS = 50;

/** Delivers a task's items from this process. Each sink has its own writer, so a slow sink holds up no other. */
export class Delivery {
  readonly #sinks: Map<string, Sink>;
  readonly #writers = new Map<string, SinkWriter>();
  readonly #abandoned = new Set<string>();
  #debounce: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(
    sinks: readonly Sink[],
    private readonly options: DeliveryOptions,
    bindings: SinkBindings = bindSinks(sinks, ''),
  ) {
    const context = { sqlPools: new SqlPools(), ...options.context };
    this.#sinks = namedSinks(sinks).set(OWN_DESTINATION, mysqlPerItem());
    const own = { listed: OWN_DESTINATION, name: OWN_DESTINATION, start: undefined };
    for (const { listed, name, start } of [...bindings.sinks, own]) {
      const sink = this.#sinks.get(listed);
      if (sink)
        this.#writers.set(name, new SinkWriter({ ...options, name, epoch: start?.epoch, sink, sinks, context }));
    }
  }

  /** Says that items may be waiting. */
  notify(): void {
    this.#debounce ??= setTimeout(() => {
      this.#debounce = undefined;
      // If Redis is down, the next call of `notify` tries again.
      this.#notifyWriters(false).catch(() => {});
    }, DEBOUNCE_MS);
  }

  /** Says that no more items will come for now, so that none waits for its batch to fill. */
  flush(): void {
    this.#notifyWriters(true).catch(() => {});
  }

  /** Resolves when the sinks hold every committed item, or when `signal` aborts. */
  async drain(signal?: AbortSignal): Promise<void> {
    while (!this.#stopped && !signal?.aborted && (await this.#notifyWriters(true))) await sleep(20);
  }

  /** Leaves one sink's items in the outbox, and no longer waits for it. */
  abandon(name: string): void {
    this.#abandoned.add(name);
    void this.#writers.get(name)?.stop();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#debounce);
    await Promise.all([...this.#writers.values()].map((writer) => writer.stop()));
    for (const [name, sink] of this.#sinks) {
      await (async () => sink.close?.())().catch((error) => this.options.log.warn({ sink: name }, readMessage(error)));
    }
  }

  /** Returns whether any sink is behind. */
  async #notifyWriters(flush: boolean): Promise<boolean> {
    const sinks = Object.entries(await this.options.store.items.sinks());
    const behind = sinks.filter(([name, { backlog }]) => backlog > 0 && !this.#abandoned.has(name));
    for (const [name] of behind) this.#writers.get(name)?.notify(flush);
    return behind.length > 0;
  }
}
