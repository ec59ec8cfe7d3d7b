import { isDurable, replicated } from '../../redis/replication.js';
import { getOrCreate } from '../../util/maps.js';
import type { Partition } from './partition.js';
import { listBatches } from './redis-guesses.js';
import type { PartitionState } from './status.js';

const OUTPUTS_AT_ONCE = 16;
/** About 2,000 requests, all of which may be for one partition. */
const BYTES_AT_ONCE = 600_000;

/** Stream ids as text that sorts as they do. */
export function toSerial(streamId: string): string {
  return streamId.replace(/\d+/g, (part) => part.padStart(16, '0'));
}

/** Keeps the partitions of one task in step. The first partition is the leader. Any worker may run these steps. */
export class Coordination {
  readonly #forwarding = new Map<Partition, Promise<boolean>>();

  constructor(private readonly partitions: readonly [Partition, ...Partition[]]) {}

  /** Copies the leader's commands, and the start and end of its runs, to the other partitions. */
  async syncFollowers(): Promise<void> {
    const leader = await this.#leaderState();
    if (leader)
      await Promise.all(this.partitions.slice(1).map((partition) => partition.run('sync-partition', { leader })));
  }

  /** Forwards a batch of a partition's outputs to the partitions that they belong to. Returns whether it had any. */
  forward(from: Partition): Promise<boolean> {
    return getOrCreate(this.#forwarding, from, () => this.#forward(from).finally(() => this.#forwarding.delete(from)));
  }

  /** Ends the run if all partitions were idle in `before`, and nothing has happened to any since. */
  async finishRunIfIdle(before: PartitionState[]): Promise<void> {
    const [leader, ...others] = before.map(({ state }) => state);
    if (leader?.phase !== 'running' || !before.every(({ idle, state }) => idle && state.version >= leader.version))
      return;
    const after = await Promise.all(this.partitions.map((partition) => partition.run<PartitionState>('status', {})));
    if (!after.every(({ idle, state }, index) => idle && state.sequence === before[index]?.state.sequence)) return;
    const totals = {
      pages: others.reduce((sum, { progress }) => sum + progress.pages, 0),
      failures: others.reduce((sum, { progress }) => sum + progress.failures, 0),
      followUp: others.some(({ followUp }) => followUp),
      tallied: others.some(({ tallied }) => tallied),
      gave: others.some(({ gave }) => gave),
      tooDeep: before.some(({ tooDeep }) => tooDeep),
    };
    const { version, sequence } = leader;
    const batches = await listBatches(this.partitions);
    await this.partitions[0].run('finish-run', { version, sequence, others: totals, batches });
    await this.syncFollowers();
  }

  /** Returns nothing while a run hook is pending, because no partition may give out pages before that hook ends. */
  async #leaderState(): Promise<PartitionState['state'] | undefined> {
    const { state } = await this.partitions[0].run<PartitionState>('status', {});
    return state.runHooks && state.phase === 'running' ? undefined : state;
  }

  async #forward(from: Partition): Promise<boolean> {
    const stream = from.key('transit');
    const messages = await from.redis.xrange(stream, '-', '+', 'COUNT', OUTPUTS_AT_ONCE * this.partitions.length);
    let bytes = 0;
    const taken = messages.filter(([, fields], index) => {
      bytes += fields[3]?.length ?? 0;
      return index === 0 || bytes <= BYTES_AT_ONCE;
    });
    const [last] = taken.at(-1) ?? [];
    if (!last) return false;
    const [leader, durable] = await Promise.all([this.#leaderState(), isDurable(from.redis, stream, last)]);
    if (!leader || !durable) return false;
    const arrived = await Promise.all(
      this.partitions.map(async (to) => {
        const forwarded = taken
          .filter(([, fields]) => Number(fields[1]) === to.index)
          .map(([id, [, , , output, , redirect]]) => ({ serial: toSerial(id), output, redirect }));
        // The sender learns at once whether the sinks that its items go to are behind.
        if (to === from && leader.gathers) await to.run('sync-partition', { leader });
        if (!forwarded.length) return true;
        await to.run('sync-partition', { leader, sender: `partition ${from.index}`, forwarded });
        return replicated(to.redis, to.key('state'));
      }),
    );
    // Until a replica has the outputs too, a failover could lose them, so they stay and are forwarded again.
    if (!arrived.every(Boolean)) return false;
    await from.redis.xdel(stream, ...taken.map(([id]) => id));
    return true;
  }
}
