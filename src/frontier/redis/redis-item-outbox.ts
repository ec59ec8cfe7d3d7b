import {
  type Acknowledgement,
  countBytes,
  describeRefusal,
  type ItemBatch,
  type ItemOutbox,
  MAX_BATCH_BYTES,
  type RejectedItem,
  type SinkProgress,
  type StoredItem,
  USUAL_BATCH,
} from '../../store/item-outbox.js';
import type { RunState } from '../run-state.js';
import { readHashes } from './hash-cursor.js';
import type { Partition } from './partition.js';

const nameRejected = ({ sink, item }: RejectedItem): string => `${sink} ${item.id}`;

/** Reads what `append_item` in `lua/include/items.lua` wrote. */
export function parseStoredItem([cursor, fields]: [string, string[]]): StoredItem {
  const [, id = '', , run, , type = '', , json = '', , to, , only, , untracked] = fields;
  const item: StoredItem = { id, run: Number(run), type, json, cursor, to: to || undefined, only: only || undefined };
  if (untracked) item.untracked = true;
  return item;
}

export class RedisItemOutbox implements ItemOutbox {
  constructor(private readonly partition: Partition) {}

  async read(after = '0-0', limit: number): Promise<ItemBatch> {
    const batch: ItemBatch = { items: [], cursor: after };
    // A large batch is read in steps, so that no command holds Redis up.
    for (let more = true, bytes = 0; more && batch.items.length < limit && bytes < MAX_BATCH_BYTES; ) {
      const count = Math.min(limit - batch.items.length, USUAL_BATCH.items);
      const items = (await this.partition.range('items', batch.cursor, count)).map(parseStoredItem);
      // Steps that different masters answered may leave a gap between them.
      if (!(await this.has(after, batch))) break;
      batch.items.push(...items);
      bytes += items.reduce((sum, { json }) => sum + json.length, 0);
      batch.cursor = items.at(-1)?.cursor ?? batch.cursor;
      more = items.length === count;
    }
    return batch;
  }

  /** Two masters' streams are the same up to any item that both have at one place, so the last item decides. */
  async has(_from: string | undefined, { items }: ItemBatch): Promise<boolean> {
    const last = items.at(-1);
    if (!last) return true;
    const [message] = await this.partition.redis.xrange(this.partition.key('items'), last.cursor, last.cursor);
    return message !== undefined && parseStoredItem(message).id === last.id;
  }

  async sinks(): Promise<Record<string, SinkProgress>> {
    return (await this.partition.run<{ state: RunState }>('status', {})).state.sinks;
  }

  async acknowledge({ sink, epoch, from, batch, untaken = [], rejected, stats }: Acknowledgement): Promise<void> {
    const { items, cursor } = batch;
    const staying = new Set(untaken);
    await this.partition.run('deliver', {
      action: 'acknowledge',
      sink,
      epoch,
      from,
      cursor,
      stats,
      items: items.length,
      lastId: items.at(-1)?.id,
      bytes: countBytes(items),
      untaken: untaken.map(({ cursor, type }) => ({ cursor, type })),
      takenTypes: [...new Set(items.filter((item) => !staying.has(item)).map(({ type }) => type))],
      rejected: rejected.map((each) => ({
        name: nameRejected(each),
        json: JSON.stringify(each),
        run: each.item.run,
        example: describeRefusal(each),
      })),
    });
  }

  async reportError(sink: string, error: string): Promise<void> {
    await this.partition.run('deliver', { action: 'reportError', sink, error });
  }

  async *rejectedItems(): AsyncIterable<RejectedItem> {
    for await (const page of readHashes([this.partition], ['refused']))
      yield* page.map(({ value }) => JSON.parse(value));
  }

  async redeliver(rejectedItem: RejectedItem): Promise<void> {
    await this.partition.run('deliver', { action: 'redeliver', name: nameRejected(rejectedItem), ...rejectedItem });
  }
}

/** Whether the sinks have passed items of this type and taken none, so that all of them are still in the outbox. */
export async function isUntakenType(partitions: readonly Partition[], type: string): Promise<boolean> {
  const fates = await Promise.all(
    partitions.map((partition) => partition.redis.hget(partition.key('item-types'), type)),
  );
  return fates.includes('untaken') && !fates.includes('taken');
}
