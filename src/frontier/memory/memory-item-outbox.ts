import { addToIncident, type Incident } from '../../store/incidents.js';
import {
  type Acknowledgement,
  countBytes,
  describeRefusal,
  type ItemBatch,
  type ItemOutbox,
  MAX_BACKLOG_BYTES,
  OWN_DESTINATION,
  type RejectedItem,
  type SinkProgress,
  type StoredItem,
} from '../../store/item-outbox.js';
import type { FrontierRules } from '../frontier.js';
import type { RunState } from '../run-state.js';
import type { Table, Tables } from './tables.js';

export interface OutboxOwner {
  state: RunState;
  count(stat: string, amount: number): void;
  save(): void;
}

/** Items are numbered from 1, and a cursor is such a number. */
export class MemoryItemOutbox implements ItemOutbox {
  readonly rejected: Table<RejectedItem>;
  /** By the number of the items' run. */
  readonly refusals: Table<Incident>;
  readonly #items: Table<StoredItem>;
  readonly #counters: Table<number>;
  readonly #sinks: Record<string, SinkProgress>;

  constructor(
    tables: Tables,
    private readonly owner: OutboxOwner,
    private readonly rules: FrontierRules,
  ) {
    this.rejected = tables.table('refused');
    this.refusals = tables.table('refusals');
    this.#items = tables.table('items');
    this.#counters = tables.table('item-marks');
    // A state folder outlives changes to its spider: a new sink starts with the items that are still here.
    const saved = owner.state.sinks;
    const left = [...this.#items.values()];
    const names = [...(rules.sinks ?? []), ...(saved[OWN_DESTINATION] ? [OWN_DESTINATION] : [])];
    const restoreProgress = (name: string): SinkProgress => {
      const { epoch, after = [] } = rules.sinkStarts?.[name] ?? {};
      if (saved[name] && saved[name].epoch === epoch) return saved[name];
      const [behind] = after.flatMap((other) => saved[other] ?? []).sort((a, b) => b.backlog - a.backlog);
      return { ...(behind ?? { backlog: left.length, bytes: countBytes(left) }), epoch, error: undefined };
    };
    this.#sinks = Object.fromEntries(names.map((name) => [name, restoreProgress(name)]));
    owner.state.sinks = this.#sinks;
  }

  get backedUp(): boolean {
    const { maxBacklog = Number.POSITIVE_INFINITY } = this.rules;
    return Object.values(this.#sinks).some(({ backlog, bytes }) => backlog >= maxBacklog || bytes >= MAX_BACKLOG_BYTES);
  }

  append(item: Omit<StoredItem, 'cursor'>): void {
    const last = this.#counters.get('last') ?? 0;
    if (item.to) this.#sinks[OWN_DESTINATION] ??= { cursor: String(last), backlog: 0, bytes: 0 };
    const cursor = String(last + 1);
    this.#counters.set('last', last + 1);
    this.#items.set(cursor, { ...item, cursor });
    for (const sink of Object.values(this.#sinks)) {
      sink.backlog++;
      sink.bytes += countBytes([item]);
    }
  }

  async read(cursor: string | undefined, limit: number): Promise<ItemBatch> {
    const items: StoredItem[] = [];
    let number = Math.max(Number(cursor ?? 0), this.#counters.get('trimmed') ?? 0);
    while (items.length < limit && number < (this.#counters.get('last') ?? 0)) {
      const item = this.#items.get(String(++number));
      if (item) items.push(item);
    }
    return { items, cursor: String(number) };
  }

  async has(_from: string | undefined, { items }: ItemBatch): Promise<boolean> {
    return items.every(({ cursor }) => this.#items.has(cursor));
  }

  async sinks(): Promise<Record<string, SinkProgress>> {
    return structuredClone(this.#sinks);
  }

  async acknowledge({ sink: name, epoch, from, batch, rejected, stats }: Acknowledgement): Promise<void> {
    const { items, cursor } = batch;
    const sink = this.#sinks[name];
    if (!sink || sink.epoch !== epoch || sink.cursor !== from) return;
    this.#sinks[name] = { epoch, cursor, backlog: sink.backlog - items.length, bytes: sink.bytes - countBytes(items) };
    for (const each of rejected) {
      if (!this.rejected.has(`${name} ${each.item.id}`)) this.#countRefusal(each, 1);
      this.rejected.set(`${name} ${each.item.id}`, each);
    }
    for (const [stat, amount] of Object.entries(stats)) this.owner.count(stat, amount);
    if (this.rules.sinks?.length) this.#forgetDelivered();
    else for (const item of items) if (item.to) this.#items.delete(item.cursor);
    this.owner.save();
  }

  async reportError(name: string, error: string): Promise<void> {
    const sink = this.#sinks[name];
    if (sink?.backlog) sink.error = error;
  }

  async *rejectedItems(): AsyncIterable<RejectedItem> {
    yield* [...this.rejected.values()];
  }

  async redeliver(refusal: RejectedItem): Promise<void> {
    const { sink, item } = refusal;
    if (!this.#sinks[sink] || !this.rejected.has(`${sink} ${item.id}`)) return;
    this.rejected.delete(`${sink} ${item.id}`);
    this.#countRefusal(refusal, -1);
    this.append({ ...item, only: sink });
    this.owner.save();
  }

  #countRefusal(refusal: RejectedItem, count: number): void {
    const run = `${refusal.item.run}`;
    const refusals = addToIncident(this.refusals.get(run), { count, example: describeRefusal(refusal) });
    if (refusals) this.refusals.set(run, refusals);
    else this.refusals.delete(run);
  }

  #forgetDelivered(): void {
    const oldest = Math.min(...Object.values(this.#sinks).map(({ cursor }) => Number(cursor ?? 0)));
    const trimmed = this.#counters.get('trimmed') ?? 0;
    for (let number = trimmed + 1; number <= oldest; number++) this.#items.delete(String(number));
    if (oldest > trimmed) this.#counters.set('trimmed', oldest);
  }
}
