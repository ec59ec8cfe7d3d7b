import { randomBytes } from 'node:crypto';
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
import { initialState, type RunState, statusOf } from '../run-state.js';
import { Commits, splitParcel } from './commits.js';
import { type Address, listOf, Partition } from './partition.js';
import { RedisItemOutbox } from './redis-item-outbox.js';
import { RedisNotes } from './redis-notes.js';
import type { RedisClient } from './scripts.js';

interface Snapshot {
  state: RunState;
  failed: number;
  tooDeep: number;
}

type StoredFailure = Omit<Failure, 'data' | 'queue'> & { data?: string; entry?: string };

export class RedisFrontier implements Frontier {
  readonly items: RedisItemOutbox;
  readonly notes: RedisNotes;
  readonly #home: Partition;
  readonly #commits: Commits;
  readonly #owner = randomBytes(6).toString('base64url');
  #tokens = 0;

  constructor(
    redis: RedisClient,
    private readonly address: Address,
    onSkip?: SkipListener,
  ) {
    this.#home = new Partition(redis, address, 0, onSkip);
    this.#commits = new Commits(this.#home);
    this.items = new RedisItemOutbox(this.#home);
    this.notes = new RedisNotes(this.#home);
  }

  async create(rules: Rules): Promise<void> {
    const state = { ...initialState(rules), task: this.address.task, rules, sizes: { task: 0, run: 0 } };
    await this.#home.redis.set(this.#home.key('state'), JSON.stringify(state), 'NX');
  }

  destroy(): Promise<void> {
    return this.#home.destroy();
  }

  async claim(claim: Claim): Promise<Claimed> {
    const claimed = await this.#home.run<Claimed>('claim', { ...claim, token: this.#token() });
    return { ...claimed, leases: listOf(claimed.leases) };
  }

  async renew(leases: readonly Lease[], leaseMs: number): Promise<string[]> {
    const names = leases.map(({ id, token }) => ({ id, token }));
    return listOf(await this.#home.run<string[]>('renew', { leases: names, leaseMs }));
  }

  commit(outcome: Outcome): Promise<boolean> {
    return this.#commits.commit(outcome);
  }

  async add(whole: Parcel, receipt?: Receipt): Promise<boolean> {
    for (const parcel of receipt ? [whole] : splitParcel(whole)) {
      if (!(await this.#home.run<boolean>('add', { parcel, receipt }))) return false;
    }
    return true;
  }

  async tend(): Promise<{ more: boolean; status: Status }> {
    const tended = await this.#home.run<Snapshot & { more: boolean }>('tend', {});
    return { more: tended.more, status: statusOf(tended.state, tended) };
  }

  control(command: Command): Promise<boolean> {
    return this.#home.run('control', { ...command, token: this.#token() });
  }

  async status(): Promise<Status> {
    const snapshot = await this.#home.run<Snapshot>('status', {});
    return statusOf(snapshot.state, snapshot);
  }

  async stats(): Promise<Stats> {
    const stats = await this.#home.redis.hgetall(this.#home.key('stats'));
    return Object.fromEntries(Object.entries(stats).map(([name, value]) => [name, Number(value)]));
  }

  async *failures(): AsyncIterable<Failure> {
    for await (const page of this.#home.redis.hscanStream(this.#home.key('failed'), { count: 200 })) {
      for (let index = 1; index < page.length; index += 2) {
        const { entry = '', data, error, detail, attempts, run }: StoredFailure = JSON.parse(page[index]);
        const [, queue, packedData = ''] = /^(?:\S* ){8}(.+?)\n(.*)$/s.exec(entry) ?? [];
        yield { data: data ?? packedData, queue, error, detail, attempts, run };
      }
    }
  }

  #token(): string {
    return `${this.#owner}.${this.#tokens++}`;
  }
}
