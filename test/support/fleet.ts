import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { type RedisServer, startRedis } from '../../fixtures/redis.js';
import { DIST } from '../../scripts/project.mjs';
import type { SubmitOptions } from '../../src/cluster/submission/options.js';
import type { Cluster } from '../../src/index.js';
import { stringifyExactly } from '../../src/util/large-integers.js';
import { type Command, cli, type Options, ok, spawnCli, startCli } from './cli.js';

export interface FleetOptions extends Pick<Options, 'env'> {
  workers?: number;
  workerArgs?: string[];
  redisArgs?: string[];
}

// The build as Node loads it, which is much quicker than vitest's own loading or a command's start.
const { connect } = createRequire(import.meta.url)(join(DIST, 'index.js'));

export async function all<Member>(members: AsyncIterable<Member>): Promise<Member[]> {
  const list = [];
  for await (const member of members) list.push(member);
  return list;
}

/** As `--json` would print it. */
const printed = (value: unknown) => JSON.parse(stringifyExactly(value));

/** For workers whose fetches are counted exactly: no stall makes them lose a request, and so fetch it twice. */
export const PATIENT = ['--lease', '5m', '--stall-timeout', '5m'];

type Word = string | number;

/** A private Redis, its workers, and the CLI pointed at them. */
export class Fleet {
  server: RedisServer;
  redis: Redis;
  client: Cluster;
  readonly workers: Command[] = [];

  constructor(readonly options: FleetOptions) {}

  async start(): Promise<void> {
    this.server = await startRedis(this.options.redisArgs);
    this.redis = new Redis(this.server.url);
    this.client = await connect(this.#url, { log: pino({ level: 'silent' }) });
    await Promise.all(Array.from({ length: this.options.workers ?? 1 }, () => this.addWorker()));
  }

  async stop(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.kill()));
    this.redis?.disconnect();
    this.client?.close();
    await this.server?.stop();
  }

  async addWorker(args = this.options.workerArgs ?? [], env: Options['env'] = {}): Promise<Command> {
    // A later --processes in `args` wins.
    const worker = spawnCli(['worker', '--processes', '1', ...args], { env: { ...this.#settings.env, ...env } });
    this.workers.push(worker);
    await worker.logged(/worker ready/);
    return worker;
  }

  /** A loaded machine can stall for longer than a connection is given by default. */
  get #url(): string {
    return `${this.server.url}?connectTimeout=60000`;
  }

  get #settings(): Options {
    return { env: { CRAWL_CLUSTER_REDIS: this.#url, ...this.options.env } };
  }

  cli = (...args: Word[]) => cli(args.map(String), this.#settings);
  ok = (...args: Word[]) => ok(args.map(String), this.#settings);
  background = (...args: Word[]) => startCli(args.map(String), this.#settings);
  json = async (...args: Word[]) => JSON.parse((await this.ok(...args, '--json')).stdout);

  /** Through the command line only if there are flags or an environment for it. */
  submit = async (spider: string, ...args: Word[]): Promise<number> =>
    (await (args.length || this.options.env ? this.json('submit', spider, ...args) : this.client.submit(spider)))
      .taskid;
  /** Always in this process. */
  enter = async (spider: string, options?: SubmitOptions): Promise<number> =>
    (await this.client.submit(spider, options)).taskid;
  stat = async (id: number) => printed(await this.client.stat(id));
  items = async (id: number) => printed(await all(this.client.items(id)));
  failed = async (id: number) => printed(await all(this.client.failed(id)));

  /** Waits for the task's run to end, and returns all its items. */
  async finish(id: number) {
    const report = await this.client.wait(id);
    const why = report.state === 'finished' ? '' : JSON.stringify([report, await this.failed(id)]);
    expect(report.state, why).toBe('finished');
    return this.items(id);
  }
}

/** A fleet for the current test. */
export async function startFleet(options: FleetOptions = {}): Promise<Fleet> {
  const fleet = new Fleet(options);
  onTestFinished(() => fleet.stop());
  await fleet.start();
  return fleet;
}

/** A fleet for all the tests of a file. Give each test's spider a name of its own. */
export function sharedFleet(options: FleetOptions = {}): Fleet {
  const fleet = new Fleet(options);
  beforeAll(() => fleet.start());
  afterAll(() => fleet.stop());
  return fleet;
}
