import {
  type Acknowledgement,
  bytesOf,
  type ItemBatch,
  type ItemOutbox,
  type Refusal,
  type SinkProgress,
} from '../../store/item-outbox.js';
import type { RunState } from '../run-state.js';
import type { Partition } from './partition.js';

const nameOf = ({ sink, item }: Refusal): string => `${sink} ${item.id}`;

export class RedisItemOutbox implements ItemOutbox {
  constructor(private readonly partition: Partition) {}

  async read(after = '0-0', limit: number): Promise<ItemBatch> {
    const messages = await this.partition.redis.xrange(this.partition.key('items'), `(${after}`, '+', 'COUNT', limit);
    const items = messages.map(([cursor, [, id = '', , run, , type = '', , json = '', , to, , only]]) => ({
      id,
      run: Number(run),
      type,
      json,
      cursor,
      to: to || undefined,
      only: only || undefined,
    }));
    return { items, cursor: messages.at(-1)?.[0] ?? after };
  }

  async sinks(): Promise<Record<string, SinkProgress>> {
    return (await this.partition.run<{ state: RunState }>('status', {})).state.sinks;
  }

  async acknowledge({ sink, from, batch: { items, cursor }, refusals, stats }: Acknowledgement): Promise<void> {
    await this.partition.run('deliver', {
      action: 'acknowledge',
      sink,
      from,
      cursor,
      stats,
      items: items.length,
      bytes: bytesOf(items),
      addressed: items.filter(({ to }) => to).map((item) => item.cursor),
      refusals: Object.fromEntries(refusals.map((refusal) => [nameOf(refusal), JSON.stringify(refusal)])),
    });
  }

  async complain(sink: string, error: string): Promise<void> {
    await this.partition.run('deliver', { action: 'complain', sink, error });
  }

  async *refusals(): AsyncIterable<Refusal> {
    for await (const page of this.partition.redis.hscanStream(this.partition.key('refused'), { count: 100 })) {
      for (let index = 1; index < page.length; index += 2) yield JSON.parse(page[index]);
    }
  }

  async redeliver(refusal: Refusal): Promise<void> {
    await this.partition.run('deliver', { action: 'redeliver', name: nameOf(refusal), ...refusal });
  }
}
