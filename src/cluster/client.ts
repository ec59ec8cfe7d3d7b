import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Findings } from '../engine/auto/findings.js';
import { reportOn, type TaskReport } from '../engine/report.js';
import { type FailedRequest, reportOf } from '../engine/setbacks.js';
import { rulesOf } from '../engine/task.js';
import type { Command } from '../frontier/frontier.js';
import { batchSize, bytesOf, type StoredItem } from '../frontier/item-outbox.js';
import { checkSinks } from '../items/delivery/sinks.js';
import { bundleSpider } from '../spider/bundle.js';
import type { Item, Params } from '../spider/context.js';
import { InputError } from '../spider/errors.js';
import { loadSpider } from '../spider/load.js';
import { secretOrPlaceholder } from '../spider/secret.js';
import { openRedis } from './connection.js';
import { warnOfRisks } from './durability.js';
import { isAborted } from './hosted-task.js';
import { Registry, type TaskRecord, type WorkerInfo } from './registry.js';
import { signatureOf } from './signing.js';
import { SinkConnections } from './sink-connections.js';
import { StartKey } from './start-key.js';

const POLL_MS = 100;
const POLLS_A_REPORT = 5;
const REPLICATION_TRIES = 5;
/** Small, since nothing is known yet of the items' size. */
const FIRST_BATCH = 10;

export interface ItemQuery {
  run?: number;
  type?: string;
  follow?: boolean;
}

export interface RefusedItem {
  sink: string;
  error: string;
  run: number;
  type: string;
  item: Item;
}

export interface SubmitOptions {
  params?: Params;
  /** Deletes the task this long after it ends. */
  keepMs?: number;
}

/** Submits, steers and reads the tasks of a cluster. */
export class Client {
  /** `api` is what a spider's `import 'crawl-cluster'` gives while it is checked. */
  static async open(url: string, api: object, log: Logger): Promise<Client> {
    const redis = await openRedis(url, log);
    const registry = await Registry.open(redis).catch((error) => {
      redis.disconnect();
      throw error;
    });
    return new Client(registry, api, new SinkConnections(async () => redis, log), log);
  }

  private constructor(
    private readonly registry: Registry,
    private readonly api: object,
    private readonly connections: SinkConnections,
    private readonly log: Logger,
  ) {}

  async submit(file: string, { params = {}, keepMs }: SubmitOptions = {}): Promise<TaskRecord> {
    const bundle = await bundleSpider(file);
    const spider = await loadSpider(bundle, params, { ...this.api, secret: secretOrPlaceholder });
    const { name, startKey } = spider;
    // Before an id is taken, so that a refused submission leaves no gap.
    await checkSinks(spider.settings.sinks, { taskid: 0, uid: '', spider: name, params, redis: this.connections.get });
    await warnOfRisks(this.registry.redis, this.log);
    const id = await this.registry.nextId();
    // Or a failover could give this id out again, while its keys live on in another shard.
    await confirm(() => this.registry.replicated(), 'nothing was submitted');
    const record: TaskRecord = {
      id,
      name,
      bundle: bundle.hash,
      params,
      startKey,
      tag: `t${id}`,
      partitions: spider.settings.partitions,
      submittedAt: Date.now(),
      keepMs,
    };
    record.signature = signatureOf(record);
    const frontier = this.registry.frontierOf(record);
    await frontier.create(rulesOf(spider));
    await frontier.control({ action: 'start' });
    await confirm(() => frontier.replicated(), 'nothing was submitted');
    await this.registry.register(record, bundle);
    await confirm(() => this.registry.replicated(), `task ${id} may be lost in a failover; see if "stat" lists it`);
    return record;
  }

  async stat(id: number): Promise<TaskReport> {
    const record = await this.#record(id);
    return {
      ...(await this.#report(record)),
      auto: await Findings.of(this.registry.frontierOf(record).notes).report(),
    };
  }

  /** The newest tasks, newest first. */
  async list(limit: number): Promise<TaskReport[]> {
    return Promise.all((await this.registry.newest(limit)).map((record) => this.#report(record)));
  }

  workers(): Promise<WorkerInfo[]> {
    return this.registry.workers();
  }

  /** Resolves when the run has ended, no pushed URL is waiting, and the sinks hold every item. */
  async wait(id: number, onProgress?: (report: TaskReport) => unknown): Promise<TaskReport> {
    const record = await this.#record(id);
    const frontier = this.registry.frontierOf(record);
    for (let polls = 0; ; await sleep(POLL_MS)) {
      if (polls++ % POLLS_A_REPORT && !(await frontier.status()).ended) continue;
      const { report, done } = await this.#look(record);
      if (done) return report;
      await onProgress?.(report);
    }
  }

  /** The items that are in Redis. With `follow`, it goes on until the run has ended. */
  async *items(id: number, { run, type, follow }: ItemQuery = {}): AsyncIterable<StoredItem[]> {
    const record = await this.#record(id);
    const { items } = this.registry.frontierOf(record);
    const wanted = (item: StoredItem): boolean =>
      !item.only && (run ?? item.run) === item.run && (type ?? item.type) === item.type;
    for (let cursor: string | undefined, last = !follow, limit = FIRST_BATCH; ; ) {
      const batch = await items.read(cursor, limit);
      cursor = batch.cursor;
      if (batch.items.some(wanted)) yield batch.items.filter(wanted);
      if (batch.items.length) limit = batchSize(batch.items.length, bytesOf(batch.items));
      else if (last) return;
      else {
        last = (await this.#look(record)).done;
        if (!last) await sleep(POLL_MS);
      }
    }
  }

  /** The requests that failed, then the items that a sink refused. */
  async *failed(id: number): AsyncIterable<FailedRequest | RefusedItem> {
    const frontier = this.registry.frontierOf(await this.#record(id));
    for await (const failure of frontier.failures()) yield reportOf(failure);
    for await (const { sink, error, item } of frontier.items.refusals()) {
      yield { sink, error, run: item.run, type: item.type, item: JSON.parse(item.json) };
    }
  }

  /** Starts the next run. With `fresh`, the task first forgets every page that it has seen. */
  rerun(id: number, { fresh = false } = {}): Promise<void> {
    return this.#command(id, { action: 'start', fresh });
  }

  /** Queues the failed requests again, and gives refused items to their sinks again. */
  async retry(id: number): Promise<void> {
    const { items } = this.registry.frontierOf(await this.#record(id));
    // A sink may refuse an item again while this is still reading the list.
    const retried = new Set<string>();
    for await (const refusal of items.refusals()) {
      const name = `${refusal.sink} ${refusal.item.id}`;
      if (!retried.has(name)) await items.redeliver(refusal);
      retried.add(name);
    }
    await this.#command(id, { action: 'retry' });
  }

  pause(id: number): Promise<void> {
    return this.#command(id, { action: 'pause' });
  }

  resume(id: number): Promise<void> {
    return this.#command(id, { action: 'resume' });
  }

  async cancel(id: number): Promise<void> {
    await this.#command(id, { action: 'cancel' });
    await this.registry.stopFeeding(await this.#record(id));
  }

  async delete(id: number): Promise<void> {
    await this.registry.delete(await this.#record(id));
  }

  close(): void {
    this.connections.close();
    this.registry.redis.disconnect();
  }

  async #command(id: number, command: Command): Promise<void> {
    const record = await this.#record(id);
    const frontier = this.registry.frontierOf(record);
    await this.registry.touch(id);
    if (await frontier.control(command)) return this.registry.touch(id);
    const { state, run } = await frontier.status();
    if (state === 'cancelled') throw new InputError(`task ${id} is cancelled; submit its spider again`);
    if (run === 0) throw new InputError(`task ${id} has not run yet; push a start URL to ${record.startKey}`);
    throw new InputError(`task ${id} is still in run ${run}; "crawl-cluster wait ${id}" returns when it has ended`);
  }

  async #look(record: TaskRecord): Promise<{ report: TaskReport; done: boolean }> {
    const startKey = new StartKey(this.registry.redis, record.startKey);
    const pushed = (await startKey.hasEntries()) && (await this.registry.isFed(record));
    const report = await this.#report(record);
    const ended = report.stats.finish_time !== undefined;
    const delivered = report.sinks.every(({ backlog }) => backlog === 0);
    return { report, done: ended && (isAborted(report) || (delivered && (!pushed || report.state === 'cancelled'))) };
  }

  async #record(id: number): Promise<TaskRecord> {
    const record = await this.registry.find(id);
    if (record) return record;
    throw new InputError(`there is no task ${id}; "crawl-cluster stat" lists the tasks`);
  }

  #report(record: TaskRecord): Promise<TaskReport> {
    return reportOn(record.id, record.name, this.registry.frontierOf(record));
  }
}

async function confirm(replicated: () => Promise<boolean>, consequence: string): Promise<void> {
  for (let tries = 0; tries < REPLICATION_TRIES; tries++) if (await replicated()) return;
  throw new InputError(
    `no Redis replica confirmed the write, so ${consequence}; check the replicas, then submit again`,
  );
}
