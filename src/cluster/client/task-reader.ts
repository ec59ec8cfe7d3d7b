import { setTimeout as sleep } from 'node:timers/promises';
import { type ChangeFilter, readChanges, readLatestChanges } from '../../engine/reports/changes.js';
import { readCurrentItems } from '../../engine/reports/current-items.js';
import { toFailedRequest } from '../../engine/retry-policy.js';
import { parseFailure } from '../../frontier/redis/failures.js';
import { Follower, holdItemsAfter, keepsCursor } from '../../frontier/redis/follower.js';
import { readHashes } from '../../frontier/redis/hash-cursor.js';
import { cursorsWithin } from '../../frontier/redis/partitioned-outbox.js';
import { readRecentItems } from '../../frontier/redis/reports.js';
import type { ItemChange } from '../../items/changes/change.js';
import { parseItem } from '../../items/pipeline/serialise.js';
import { confirmReplicated } from '../../redis/replication.js';
import type { FailedRequest } from '../../spider/settings/lifecycle.js';
import type { RejectedItem, StoredItem } from '../../store/item-outbox.js';
import { type Line, type ReadStream, readBatches } from '../../store/read-batches.js';
import { InputError } from '../../util/errors.js';
import type { LogLine } from '../monitoring/log-line.js';
import type { ItemQuery, RefusedItem } from './cluster.js';
import { POLL_MS, type TaskView } from './task-view.js';

/** Workers send their lines in batches, so the last may come after the run has ended. */
const LAST_LINES_MS = 500;

/** Where a list begins, if not at its start. */
interface Start {
  /** The cursor of the last entry that was read. */
  after?: string;
  /** Gives only this many of the latest entries. */
  last?: number;
}

interface FailedQuery extends Pick<Start, 'after'> {
  only?: 'requests' | 'items';
  bigint?: boolean;
}

export async function* selectItems(
  batches: AsyncIterable<StoredItem[]>,
  { run, type }: ItemQuery,
): AsyncIterable<StoredItem[]> {
  const wanted = (item: StoredItem): boolean =>
    !item.only && (run ?? item.run) === item.run && (type ?? item.type) === item.type;
  for await (const batch of batches) if (batch.some(wanted)) yield batch.filter(wanted);
}

/** Reads a task's lists in batches, for the client, the command line and the API alike. */
export class TaskReader {
  #follower: Follower | undefined;

  constructor(readonly view: TaskView) {}

  /** The items that are in Redis, oldest first. */
  async *items(query: ItemQuery & Start = {}): AsyncIterable<StoredItem[]> {
    const { follow, held, after, last } = query;
    const { frontier } = this.view;
    if (last) return yield (await readRecentItems(frontier.partitions, last)).reverse();
    if (query.current) {
      const other = (['run', 'held', 'follow'] as const).find((name) => query[name]);
      if (other) throw new InputError(`"current" does not go with "${other}"; leave one of them out`);
      return yield* selectItems(readCurrentItems(frontier), query);
    }
    if (held) return yield* selectItems(frontier.held.read(after), query);
    yield* selectItems(follow ? this.#followItems() : readBatches(this.#readItems, after), query);
  }

  /** Keeps sinks from taking items out of Redis while `use` runs, until it has read them with `follow`. */
  async keepingItems(use: () => Promise<void>): Promise<void> {
    const follower = await Follower.open(this.view.frontier.partitions);
    this.#follower = follower;
    await use().finally(() => follower.close());
  }

  /** For a reader that follows a task by asking again and again: what comes meanwhile must wait for it. */
  async *polled(batches: AsyncIterable<StoredItem[]>, after: string | undefined): AsyncIterable<StoredItem[]> {
    const { partitions } = this.view.frontier;
    await holdItemsAfter(partitions, after);
    let from = after;
    for await (const batch of batches) {
      const to = batch.at(-1)?.cursor ?? '';
      await confirmReplicated(() => keepsCursor(partitions, from, to), 'a failover may lose these items');
      from = to;
      yield batch;
    }
  }

  async *changes({ run, last, ...query }: Start & ChangeFilter): AsyncIterable<Line<ItemChange>[]> {
    const { changes } = this.view.frontier;
    yield* last ? [await readLatestChanges(changes, { ...query, run }, last)] : readChanges(changes, run, query);
  }

  async *logs({ follow, after = '0-0', last }: Start & { follow?: boolean }): AsyncIterable<Line<LogLine>[]> {
    const read = this.view.frontier.logs.readLog.bind(this.view.frontier.logs);
    const batches = last
      ? [await read(undefined, last)]
      : readBatches(follow ? this.#untilDone(read, LAST_LINES_MS) : read, after);
    for await (const batch of batches) yield batch.map(({ cursor, json }) => ({ cursor, value: JSON.parse(json) }));
  }

  /** The requests that failed, then the items that a sink refused. */
  async *failed(query: FailedQuery): AsyncIterable<(Line<FailedRequest | RefusedItem> & { id: string })[]> {
    const { after, only, bigint } = query;
    const parseRefused = (json: string): RefusedItem => {
      const { sink, error, item }: RejectedItem = JSON.parse(json);
      return { sink, error, run: item.run, type: item.type, item: parseItem(item.json, bigint) };
    };
    const hashes = [only !== 'items' && 'failed', only !== 'requests' && 'refused'].filter((name) => name !== false);
    for await (const entries of readHashes(this.view.frontier.partitions, hashes, after)) {
      yield entries.map(({ name, field: id, value: json, cursor }) => ({
        id,
        cursor,
        value: name === 'failed' ? toFailedRequest(parseFailure(json)) : parseRefused(json),
      }));
    }
  }

  readonly #readItems: ReadStream<StoredItem> = async (after, limit) => {
    const { items, cursor } = await this.view.frontier.items.read(after, limit);
    const wholeCursor = cursorsWithin(after, cursor);
    return items.map((item) => ({ ...item, cursor: wholeCursor(item) }));
  };

  async *#followItems(): AsyncIterable<StoredItem[]> {
    const follower = this.#follower ?? (await Follower.open(this.view.frontier.partitions));
    try {
      yield* readBatches(this.#untilDone((_, limit) => follower.read(limit)));
    } finally {
      await follower.close();
    }
  }

  /** Makes `read` wait for more entries, until the task has been done for `lingerMs`. */
  #untilDone<Entry>(read: ReadStream<Entry>, lingerMs = 0): ReadStream<Entry> {
    let done = false;
    return async (after, limit) => {
      for (;;) {
        const entries = await read(after, limit);
        if (entries.length || done) return entries;
        done = (await this.view.info()).done;
        await sleep(done ? lingerMs : POLL_MS);
      }
    };
  }
}
