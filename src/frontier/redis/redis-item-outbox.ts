import type { ItemBatch, ItemOutbox } from '../item-outbox.js';
import type { Partition } from './partition.js';

export class RedisItemOutbox implements ItemOutbox {
  constructor(private readonly partition: Partition) {}

  async read(cursor = '0-0', limit: number): Promise<ItemBatch> {
    const messages = await this.partition.redis.xrange(this.partition.key('items'), `(${cursor}`, '+', 'COUNT', limit);
    const items = messages.map(([, [, id = '', , run, , type = '', , json = '']]) => ({
      id,
      run: Number(run),
      type,
      json,
    }));
    return { items, cursor: messages.at(-1)?.[0] ?? cursor };
  }

  async trim(cursor: string): Promise<void> {
    const next = cursor.replace(/\d+$/, (sequence) => String(Number(sequence) + 1));
    await this.partition.redis.xtrim(this.partition.key('items'), 'MINID', next);
  }
}
