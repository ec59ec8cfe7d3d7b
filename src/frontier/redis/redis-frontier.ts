import { randomBytes } from 'node:crypto';
import { replicated } from '../../redis/replication.js';
import type { RedisClient } from '../../redis/scripts.js';
import type { ItemOutbox } from '../../store/item-outbox.js';
import { WrongState } from '../../util/errors.js';
import { extended } from '../../util/objects.js';
import type {
  Claim,
  Claimed,
  Command,
  CommitRequest,
  Failure,
  Frontier,
  FrontierRules,
  Lease,
  PageOutput,
  Receipt,
  SkipListener,
  Stats,
  Status,
} from '../frontier.js';
import { isLarge } from '../frontier.js';
import type { HistoryRow, Span } from '../history.js';
import type { RunReview } from '../review.js';
import { CommitBatcher, sumStats } from './commit-batcher.js';
import { Coordination } from './coordination.js';
import { readFailures } from './failures.js';
import { unpackEntry } from './packed-entry.js';
import { type Address, decodeList, Partition } from './partition.js';
import { PartitionedOutbox } from './partitioned-outbox.js';
import { RedisChangeLog } from './redis-change-log.js';
import { RedisGuesses } from './redis-guesses.js';
import { RedisItemOutbox } from './redis-item-outbox.js';
import { openReview } from './redis-review.js';
import { RedisTaskKv } from './redis-task-kv.js';
import { readHistory } from './reports.js';
import { Rotation } from './rotation.js';
import { splitByPartition, splitOutput } from './routing.js';
import { SentLinks } from './sent-links.js';
import { createAll, destroyAll, divideRules } from './setup.js';
import type { MemoryPressure } from './space.js';
import { RedisKeyedItems } from './stage/redis-keyed-items.js';
import { RedisStage } from './stage/redis-stage.js';
import { mergeStatus, type PartitionState, readStates } from './status.js';
import { TaskLogStore } from './task-log-store.js';

type ClaimReply = Omit<Claimed, 'leases'> & { run: number; ids: string[]; entries: string[] };

type MaintenanceReply = PartitionState & { more: boolean; inTransit: boolean; quiet?: true; dueInMs?: number };

export interface Maintained {
  more: boolean;
  status: Status;
  /** Redis is short of memory, so the task takes only some of its work. */
  pressure?: MemoryPressure;
  /** For this long, the task has nothing for a worker to do unless a message wakes it. */
  quietMs: number;
  /** Items are on their way to the outbox, or wait there for a follower that may die. So `maintain` is still needed. */
  itemsWait: boolean;
}

/** A shared filter, and the tasks that have it. */
type SharedFilterUsers = { name: string; tasks: string[] };

/** A task's frontier in Redis, over one partition or several. A lease's token starts with its partition. */
export class RedisFrontier implements Frontier {
  readonly items: ItemOutbox;
  readonly kv: RedisTaskKv;
  readonly review: RunReview;
  readonly changes: RedisChangeLog;
  readonly stage: RedisStage;
  readonly held: RedisStage;
  readonly keyed: RedisKeyedItems;
  readonly guesses: RedisGuesses;
  readonly logs: TaskLogStore;
  readonly partitions: readonly [Partition, ...Partition[]];
  readonly #leader: Partition;
  readonly #batchers: CommitBatcher[];
  readonly #coordination: Coordination | undefined;
  readonly #rotation: Rotation<Partition>;
  readonly #instance = randomBytes(6).toString('base64url');
  #tokens = 0;

  constructor(
    redis: RedisClient,
    private readonly address: Address,
    onSkip?: SkipListener,
    /** Names the process in its leases, for `listLeases`. It has no space or colon. */
    private readonly owner = '',
  ) {
    const open = (index: number): Partition => new Partition(redis, address, index, onSkip);
    this.#leader = open(0);
    this.partitions = [this.#leader, ...Array.from({ length: this.#leader.count - 1 }, (_, index) => open(index + 1))];
    // Processes start at different partitions, so that they do not all draw on the same one.
    this.#rotation = new Rotation(this.partitions, Math.floor(Math.random() * this.#leader.count));
    // Only a worker commits enough to gain from it, and a link that is left out can't be explained to `onSkip`.
    const sentLinks = (): SentLinks | undefined => (owner && !onSkip ? new SentLinks(this.#leader.count) : undefined);
    this.#batchers = this.partitions.map((partition) => new CommitBatcher(partition, sentLinks()));
    this.#coordination = this.#leader.count > 1 ? new Coordination(this.partitions) : undefined;
    this.items = this.#coordination
      ? new PartitionedOutbox(this.partitions.map((partition) => new RedisItemOutbox(partition)))
      : new RedisItemOutbox(this.#leader);
    this.kv = new RedisTaskKv(this.#leader);
    this.stage = new RedisStage(this.partitions, () => this.#each((partition) => this.#forwardAll(partition)));
    this.held = this.stage;
    this.keyed = new RedisKeyedItems(this.#leader);
    this.guesses = new RedisGuesses(this.partitions, () => this.#passOnSoon());
    this.review = openReview(this.partitions, this.stage);
    this.changes = new RedisChangeLog(this.#leader);
    this.logs = new TaskLogStore(this.partitions);
  }

  create(rules: FrontierRules): Promise<void> {
    return createAll(this.partitions, this.address.task, rules);
  }

  /** Replaces the rules, unless this revision or a later one is in force. The filters stay as they were created. */
  async configure(rules: FrontierRules, revision: number): Promise<void> {
    await this.#each((partition) =>
      partition.run('configure', { rules: divideRules(rules, partition.count), revision }),
    );
  }

  /** A key of each partition, in order. */
  get stateKeys(): string[] {
    return this.partitions.map((partition) => partition.key('state'));
  }

  /** Whether a failover would keep all that this client has written to the task. */
  async replicated(): Promise<boolean> {
    return (await this.#each((partition) => replicated(partition.redis, partition.key('state')))).every(Boolean);
  }

  destroy(): Promise<void> {
    return destroyAll(this.partitions);
  }

  async claim(claim: Claim): Promise<Claimed> {
    const all: Claimed = { leases: [] };
    for (const partition of this.#rotation.next()) {
      if (all.leases.length >= claim.limit) break;
      const input = extended(claim, {
        limit: claim.limit - all.leases.length,
        token: `${partition.index}:${this.#token()}`,
      });
      const claimed = await partition.run<ClaimReply>('claim', input).catch((error): ClaimReply => {
        // What is leased already must reach the caller.
        if (!all.leases.length) throw error;
        return { run: 0, ids: [], entries: [] };
      });
      for (const [index, id] of decodeList(claimed.ids).entries()) {
        const token = `${input.token}.${index + 1}`;
        all.leases.push({ id, token, run: claimed.run, ...unpackEntry(claimed.entries[index] as string) });
      }
      if (claimed.hasQuarantined) all.hasQuarantined = true;
      if (claimed.readyInMs !== undefined)
        all.readyInMs = Math.min(claimed.readyInMs, all.readyInMs ?? claimed.readyInMs);
    }
    return all;
  }

  async renew(leases: readonly Lease[], leaseMs: number): Promise<string[]> {
    const lost = await this.#each(async (partition) => {
      const own = leases.filter(({ token }) => Number.parseInt(token, 10) === partition.index);
      const names = own.map(({ id, token }) => ({ id, token }));
      return own.length ? decodeList(await partition.run<string[]>('renew', { leases: names, leaseMs })) : [];
    });
    return lost.flat();
  }

  /** The leases that a process holds. Once it has died, they can be committed as crashed without waiting for them. */
  async listLeases(owner: string): Promise<CommitRequest['lease'][]> {
    const names = await this.#each((partition) => partition.redis.zrange(partition.key('leases'), '0', '-1'));
    return names
      .flat()
      .map((name) => ({ id: name.slice(0, name.lastIndexOf(' ')), token: name.slice(name.lastIndexOf(' ') + 1) }))
      .filter(({ token }) => token.split(':')[1] === owner);
  }

  async commit(request: CommitRequest): Promise<boolean> {
    const index = Number.parseInt(request.lease.token, 10);
    const applied = (await this.#batchers[index]?.commit(request)) ?? false;
    this.#passOnSoon();
    return applied;
  }

  async add(output: PageOutput, receipt?: Receipt): Promise<boolean> {
    for (const part of receipt || !isLarge(output) ? [output] : splitOutput(output)) {
      const { first, deferred } = splitByPartition(part, 0, this.#leader.count);
      const input = { output: { ...first, rest: deferred }, origin: part.entries?.[0]?.origin, receipt };
      if (!(await this.#leader.run<boolean>('add', input))) return false;
      this.#passOnSoon();
    }
    return true;
  }

  async maintain(): Promise<Maintained> {
    const coordination = this.#coordination;
    const forwarded = coordination ? await this.#each((partition) => coordination.forward(partition)) : [];
    const advanced = await this.stage.advance();
    await coordination?.syncFollowers();
    const parts = await this.#each((partition) => partition.run<MaintenanceReply>('maintain', {}));
    await coordination?.finishRunIfIdle(parts);
    this.stage.advanceSoon();
    const more = forwarded.includes(true) || advanced === 'more' || parts.some((part) => part.more);
    const status = coordination ? await this.status() : mergeStatus(parts);
    const pressures = parts.flatMap(({ state }) => (state.phase === 'running' && state.space?.pressure) || []);
    const isQuiet = !more && status.queued > 0 && parts.every(({ quiet }) => quiet);
    const quietMs = isQuiet ? Math.min(...parts.map(({ dueInMs = Number.POSITIVE_INFINITY }) => dueInMs)) : 0;
    const itemsWait =
      this.#leader.hasInbox || parts.some(({ state, inTransit }) => inTransit || state.forgetting === 'followed');
    return { more, status, pressure: pressures.includes('full') ? 'full' : pressures[0], quietMs, itemsWait };
  }

  async control(command: Command): Promise<boolean> {
    // These cover all that was committed before them.
    if (command.action === 'release' || command.action === 'discard') await this.stage.catchUp();
    const hasArchive =
      command.action === 'reparse' &&
      (await this.#each((partition) => partition.redis.exists(partition.key('archive')))).includes(1);
    const input = { ...command, hasArchive, token: this.#token() };
    const allowed = await this.#leader.run<boolean | SharedFilterUsers>('control', input);
    if (typeof allowed === 'object') {
      throw new WrongState(
        `tasks ${allowed.tasks.join(', ')} share the filter "${allowed.name}", and a fresh run would make them all ` +
          'forget; delete the others first, or submit the spider with another sharedDedupe',
      );
    }
    await this.#coordination?.syncFollowers();
    // No worker may be there to release the items, and the counts of a run that was ended are to be final.
    if (['release', 'cancel', 'abort'].includes(command.action)) await this.stage.catchUp();
    return allowed;
  }

  async status(): Promise<Status> {
    return mergeStatus(await readStates(this.partitions));
  }

  async stats(): Promise<Stats> {
    return sumStats(await this.#each((partition) => partition.redis.hgetall(partition.key('stats'))));
  }

  async history(span: Span): Promise<HistoryRow[]> {
    return (await this.#each((partition) => readHistory(partition, span))).flat();
  }

  failures(): AsyncIterable<Failure> {
    return readFailures(this.partitions);
  }

  /** Only saves time: `maintain` forwards whatever this leaves, and reports any error. */
  #passOnSoon(): void {
    for (const partition of this.partitions) if (partition.hasTransit) this.#forwardAll(partition).catch(() => {});
    this.stage.advanceSoon();
  }

  async #forwardAll(from: Partition): Promise<void> {
    from.hasTransit = false;
    while (await this.#coordination?.forward(from)) this.stage.advanceSoon();
  }

  #each<Result>(call: (partition: Partition) => Promise<Result>): Promise<Result[]> {
    return Promise.all(this.partitions.map(call));
  }

  #token(): string {
    return `${this.owner}:${this.#instance}.${this.#tokens++}`;
  }
}
