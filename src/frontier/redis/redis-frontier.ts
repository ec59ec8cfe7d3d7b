import { randomBytes } from 'node:crypto';
import { InputError } from '../../spider/errors.js';
import type { ItemOutbox } from '../../store/item-outbox.js';
import type { RedisClient } from '../../store/scripts.js';
import { bloomLayout, type FilterFill } from '../bloom.js';
import type {
  Claim,
  Claimed,
  Command,
  Failure,
  Frontier,
  Lease,
  Outcome,
  Parcel,
  Receipt,
  Rules,
  SkipListener,
  Stats,
  Status,
} from '../frontier.js';
import { isLarge } from '../frontier.js';
import type { Span, Tally } from '../history.js';
import { initialState, statusOf } from '../run-state.js';
import { Commits, sumStats } from './commits.js';
import { Coordination, type Snapshot } from './coordination.js';
import { unpackEntry } from './packed-entry.js';
import { type Address, listOf, Partition } from './partition.js';
import { mergeSinks, PartitionedOutbox } from './partitioned-outbox.js';
import { readHistory } from './redis-history.js';
import { RedisItemOutbox } from './redis-item-outbox.js';
import { RedisNotes } from './redis-notes.js';
import { replicated } from './replication.js';
import { route, splitParcel } from './routing.js';

type StoredFailure = Omit<Failure, 'data' | 'queue'> & { data?: string; entry?: string };

type ClaimReply = Omit<Claimed, 'leases'> & { run: number; ids: string[]; entries: string[] };

/** A shared filter, and the tasks that have it. */
type Sharers = { name: string; tasks: string[] };

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

function fillsOf(snapshots: Snapshot[]): Pick<Status, 'filters'> {
  const filters = (['task', 'run'] as const).flatMap((scope): FilterFill[] => {
    const capacity = snapshots[0]?.state.blooms[scope]?.capacity;
    const count = sum(snapshots.map(({ state }) => state.sizes[scope]));
    return capacity ? [{ setting: scope === 'task' ? 'dedupe' : 'listDedupe', count, capacity }] : [];
  });
  return filters.length ? { filters } : {};
}

/** A task's frontier in Redis, over one partition or several. A lease's token starts with its partition. */
export class RedisFrontier implements Frontier {
  readonly items: ItemOutbox;
  readonly notes: RedisNotes;
  readonly #home: Partition;
  readonly #partitions: [Partition, ...Partition[]];
  readonly #commits: Commits[];
  readonly #coordination: Coordination | undefined;
  readonly #instance = randomBytes(6).toString('base64url');
  #tokens = 0;
  #turn = Math.floor(Math.random() * 1000);

  constructor(
    redis: RedisClient,
    private readonly address: Address,
    onSkip?: SkipListener,
    /** Names the process in its leases, for `leasesOf`. It has no space or colon. */
    private readonly owner = '',
  ) {
    const open = (index: number): Partition => new Partition(redis, address, index, onSkip);
    this.#home = open(0);
    this.#partitions = [this.#home, ...Array.from({ length: this.#home.count - 1 }, (_, index) => open(index + 1))];
    this.#commits = this.#partitions.map((partition) => new Commits(partition));
    this.#coordination = this.#home.count > 1 ? new Coordination(this.#partitions) : undefined;
    this.items = this.#coordination
      ? new PartitionedOutbox(this.#partitions.map((partition) => new RedisItemOutbox(partition)))
      : new RedisItemOutbox(this.#home);
    this.notes = new RedisNotes(this.#home);
  }

  async create({ blooms: { task, run } = {}, shared, ...whole }: Rules): Promise<void> {
    if (shared) await this.#join(shared);
    const partitions = this.#home.count;
    const rules = this.#shareOf(whole);
    const blooms = { task: task && bloomLayout(task, partitions), run: run && bloomLayout(run, partitions) };
    const state = { ...initialState(rules), task: this.address.task, partitions, version: 0, rules, blooms };
    await this.#each((partition) => {
      const own = { ...state, index: partition.index, shared: shared?.name, sizes: { task: 0, run: 0, skipped: 0 } };
      return partition.redis.set(partition.key('state'), JSON.stringify(own), 'NX');
    });
  }

  /** Replaces the rules, unless this revision or a later one is in force. The filters stay as they were created. */
  async configure({ blooms: _, shared: __, ...whole }: Rules, revision: number): Promise<void> {
    await this.#each((partition) => partition.run('configure', { rules: this.#shareOf(whole), revision }));
  }

  /** Whether a failover would keep all that this client has written to the task. */
  async replicated(): Promise<boolean> {
    return (await this.#each((partition) => replicated(partition.redis, partition.key('state')))).every(Boolean);
  }

  async destroy(): Promise<void> {
    for (const partition of this.#partitions) await partition.destroy();
  }

  async claim(claim: Claim): Promise<Claimed> {
    const all: Claimed = { leases: [] };
    for (let asked = 0; asked < this.#partitions.length && all.leases.length < claim.limit; asked++) {
      const partition = this.#partitions[this.#turn++ % this.#partitions.length] as Partition;
      const input = { ...claim, limit: claim.limit - all.leases.length, token: `${partition.index}:${this.#token()}` };
      const claimed = await partition.run<ClaimReply>('claim', input).catch((error): ClaimReply => {
        // What is leased already must reach the caller.
        if (!all.leases.length) throw error;
        return { run: 0, ids: [], entries: [] };
      });
      for (const [index, id] of listOf(claimed.ids).entries()) {
        const token = `${input.token}.${index + 1}`;
        all.leases.push({ id, token, run: claimed.run, ...unpackEntry(claimed.entries[index] as string) });
      }
      if (claimed.suspects) all.suspects = true;
      if (claimed.readyInMs !== undefined)
        all.readyInMs = Math.min(claimed.readyInMs, all.readyInMs ?? claimed.readyInMs);
    }
    return all;
  }

  async renew(leases: readonly Lease[], leaseMs: number): Promise<string[]> {
    const lost = await this.#each(async (partition) => {
      const own = leases.filter(({ token }) => Number.parseInt(token, 10) === partition.index);
      const names = own.map(({ id, token }) => ({ id, token }));
      return own.length ? listOf(await partition.run<string[]>('renew', { leases: names, leaseMs })) : [];
    });
    return lost.flat();
  }

  /** The leases that a process holds. Once it has died, they can be committed as crashed without waiting for them. */
  async leasesOf(owner: string): Promise<Outcome['lease'][]> {
    const names = await this.#each((partition) => partition.redis.zrange(partition.key('leases'), '0', '-1'));
    return names
      .flat()
      .map((name) => ({ id: name.slice(0, name.lastIndexOf(' ')), token: name.slice(name.lastIndexOf(' ') + 1) }))
      .filter(({ token }) => token.split(':')[1] === owner);
  }

  async commit(outcome: Outcome): Promise<boolean> {
    const index = Number.parseInt(outcome.lease.token, 10);
    const applied = (await this.#commits[index]?.commit(outcome)) ?? false;
    if (outcome.result === 'done' && (outcome.entries?.length || outcome.landedOn)) this.#carrySoon(index);
    return applied;
  }

  async add(whole: Parcel, receipt?: Receipt): Promise<boolean> {
    for (const part of receipt || !isLarge(whole) ? [whole] : splitParcel(whole)) {
      const { first, rest } = route(part, 0, this.#home.count);
      const input = { parcel: { ...first, rest }, origin: part.entries?.[0]?.origin, receipt };
      if (!(await this.#home.run<boolean>('add', input))) return false;
      this.#carrySoon(0);
    }
    return true;
  }

  async tend(): Promise<{ more: boolean; status: Status }> {
    const coordination = this.#coordination;
    const carried = coordination ? await this.#each((partition) => coordination.carry(partition)) : [];
    await coordination?.align();
    const snapshots = await this.#each((partition) => partition.run<Snapshot & { more: boolean }>('tend', {}));
    await coordination?.close(snapshots);
    const more = carried.includes(true) || snapshots.some((snapshot) => snapshot.more);
    return { more, status: coordination ? await this.status() : this.#statusOf(snapshots) };
  }

  async control(command: Command): Promise<boolean> {
    const allowed = await this.#home.run<boolean | Sharers>('control', { ...command, token: this.#token() });
    if (typeof allowed === 'object') {
      throw new InputError(
        `tasks ${allowed.tasks.join(', ')} share the filter "${allowed.name}", and a fresh run would make them all ` +
          'forget; delete the others first, or submit the spider with another sharedDedupe',
      );
    }
    await this.#coordination?.align();
    return allowed;
  }

  async status(): Promise<Status> {
    // The first partition is read first: once it says that the run has ended, the others' counts are final.
    const home = await this.#home.run<Snapshot>('status', {});
    const others = this.#partitions.slice(1).map((partition) => partition.run<Snapshot>('status', {}));
    return this.#statusOf([home, ...(await Promise.all(others))]);
  }

  async stats(): Promise<Stats> {
    return sumStats(await this.#each((partition) => partition.redis.hgetall(partition.key('stats'))));
  }

  async history(span: Span): Promise<Tally[]> {
    return (await this.#each((partition) => readHistory(partition, span))).flat();
  }

  async *failures(): AsyncIterable<Failure> {
    for (const partition of this.#partitions) {
      for await (const page of partition.redis.hscanStream(partition.key('failed'), { count: 200 })) {
        for (let index = 1; index < page.length; index += 2) {
          const { entry, data, error, detail, attempts, run }: StoredFailure = JSON.parse(page[index]);
          const request = entry === undefined ? undefined : unpackEntry(entry);
          yield { data: request?.data ?? data ?? '', queue: request?.queue, error, detail, attempts, run };
        }
      }
    }
  }

  async #join({ name, terms }: NonNullable<Rules['shared']>): Promise<void> {
    for (const partition of this.#partitions) {
      const inForce = await partition.share(terms);
      if (inForce === terms) continue;
      if (partition.index > 0) await this.destroy();
      throw new InputError(
        `the tasks that share the filter "${name}" have ${inForce}, and this spider has ${terms}; ` +
          'give it the same settings, or another sharedDedupe',
      );
    }
  }

  /** The rules of one partition. */
  #shareOf({ hostConcurrency, maxBacklog, ...rest }: Rules): Rules {
    const share = (total: number): number => Math.ceil(total / this.#home.count);
    return { ...rest, hostConcurrency: share(hostConcurrency), maxBacklog: maxBacklog && share(maxBacklog) };
  }

  #statusOf(snapshots: Snapshot[]): Status {
    const home = snapshots[0] as Snapshot;
    const filters = fillsOf(snapshots);
    if (!this.#coordination) return { ...statusOf(home.state, home), ...filters };
    const total = (count: (snapshot: Snapshot) => number): number => sum(snapshots.map(count));
    const progress = (name: keyof Status['progress']): number =>
      total(({ state }) => (state.run === home.state.run ? state.progress[name] : 0));
    const state = {
      ...home.state,
      pending: total(({ state }) => state.pending),
      leased: total(({ state }) => state.leased),
      progress: { pages: progress('pages'), items: progress('items'), failures: progress('failures') },
      sinks: mergeSinks(snapshots.map(({ state }) => state.sinks)),
    };
    const counts = { failed: total(({ failed }) => failed), tooDeep: total(({ tooDeep }) => tooDeep) };
    return { ...statusOf(state, counts), ...filters };
  }

  /** Only for speed: `tend` carries whatever this leaves, and reports what goes wrong. */
  #carrySoon(index: number): void {
    const carry = async (): Promise<void> => {
      while (await this.#coordination?.carry(this.#partitions[index] as Partition));
    };
    if (this.#coordination) carry().catch(() => {});
  }

  #each<Result>(ask: (partition: Partition) => Promise<Result>): Promise<Result[]> {
    return Promise.all(this.#partitions.map(ask));
  }

  #token(): string {
    return `${this.owner}:${this.#instance}.${this.#tokens++}`;
  }
}
