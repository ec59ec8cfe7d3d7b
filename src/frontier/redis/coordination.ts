import { replicated } from '../../redis/replication.js';
import type { Partition } from './partition.js';
import type { PartitionState } from './status.js';

const SHIPMENTS_AT_ONCE = 16;
/** About 2,000 requests, all of which may be for one partition. */
const BYTES_AT_ONCE = 600_000;

/** Stream ids as text that sorts as they do. */
export function serialOf(streamId: string): string {
  return streamId.replace(/\d+/g, (part) => part.padStart(16, '0'));
}

/** What a task of several partitions needs beyond a task of one. The first partition leads. Any worker may do it. */
export class Coordination {
  readonly #carrying = new Map<Partition, Promise<boolean>>();

  constructor(private readonly partitions: readonly [Partition, ...Partition[]]) {}

  /** Tells the others of the first partition's commands, starts and ends. */
  async align(): Promise<void> {
    const lead = await this.#lead();
    if (lead) await Promise.all(this.partitions.slice(1).map((partition) => partition.run('follow', { lead })));
  }

  /** Carries some of a partition's parcels to where they belong, and says whether there were any. */
  carry(from: Partition): Promise<boolean> {
    const carrying = this.#carrying.get(from) ?? this.#carry(from).finally(() => this.#carrying.delete(from));
    this.#carrying.set(from, carrying);
    return carrying;
  }

  /** Ends the run if all partitions were idle in `before`, and nothing has happened to any since. */
  async close(before: PartitionState[]): Promise<void> {
    const [lead, ...others] = before.map(({ state }) => state);
    if (lead?.phase !== 'running' || !before.every(({ idle, state }) => idle && state.version >= lead.version)) return;
    const after = await Promise.all(this.partitions.map((partition) => partition.run<PartitionState>('status', {})));
    if (!after.every(({ idle, state }, index) => idle && state.sequence === before[index]?.state.sequence)) return;
    const total = (count: 'pages' | 'failures'): number =>
      others.reduce((sum, { progress }) => sum + progress[count], 0);
    await this.partitions[0].run('close', {
      version: lead.version,
      sequence: lead.sequence,
      others: { pages: total('pages'), failures: total('failures'), followUp: others.some(({ followUp }) => followUp) },
    });
    await this.align();
  }

  /** Nothing is passed on while `runStarted` is pending, since no page may go before it. */
  async #lead(): Promise<PartitionState['state'] | undefined> {
    const { state } = await this.partitions[0].run<PartitionState>('status', {});
    return state.runHooks && state.phase === 'running' ? undefined : state;
  }

  async #carry(from: Partition): Promise<boolean> {
    const stream = from.key('transit');
    const messages = await from.redis.xrange(stream, '-', '+', 'COUNT', SHIPMENTS_AT_ONCE * this.partitions.length);
    const lead = messages.length && (await this.#lead());
    if (!lead) return false;
    let bytes = 0;
    const taken = messages.filter(([, fields], index) => {
      bytes += fields[3]?.length ?? 0;
      return index === 0 || bytes <= BYTES_AT_ONCE;
    });
    const arrived = await Promise.all(
      this.partitions.map(async (to) => {
        const shipments = taken
          .filter(([, fields]) => Number(fields[1]) === to.index)
          .map(([id, [, , , parcel, , landing]]) => ({ serial: serialOf(id), parcel, landing }));
        if (!shipments.length) return true;
        await to.run('follow', { lead, sender: `partition ${from.index}`, shipments });
        return replicated(to.redis, to.key('state'));
      }),
    );
    // Until a replica has them too, a failover could lose them, so they stay to be carried again.
    if (!arrived.every(Boolean)) return false;
    await from.redis.xdel(stream, ...taken.map(([id]) => id));
    return true;
  }
}
