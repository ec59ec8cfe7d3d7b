import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { reportOn, type TaskReport } from '../engine/report.js';
import { type FailedRequest, reportOf } from '../engine/setbacks.js';
import { rulesOf } from '../engine/task.js';
import type { Command } from '../frontier/frontier.js';
import type { StoredItem } from '../frontier/item-outbox.js';
import { bundleSpider } from '../spider/bundle.js';
import type { Params } from '../spider/context.js';
import { InputError } from '../spider/errors.js';
import { loadSpider } from '../spider/load.js';
import { secretOrPlaceholder } from '../spider/secret.js';
import { openRedis } from './connection.js';
import { isAborted } from './hosted-task.js';
import { Registry, type TaskRecord, type WorkerInfo } from './registry.js';
import { StartKey } from './start-key.js';

const POLL_MS = 100;
const ITEM_BATCH = 1000;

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
    return new Client(registry, api);
  }

  private constructor(
    private readonly registry: Registry,
    private readonly api: object,
  ) {}

  async submit(file: string, { params = {}, keepMs }: SubmitOptions = {}): Promise<TaskRecord> {
    const bundle = await bundleSpider(file);
    const spider = await loadSpider(bundle, params, { ...this.api, secret: secretOrPlaceholder });
    const { name, startKey } = spider;
    const id = await this.registry.nextId();
    const record = { id, name, bundle: bundle.hash, params, startKey, tag: `t${id}`, submittedAt: Date.now(), keepMs };
    const frontier = this.registry.frontierOf(record);
    await frontier.create(rulesOf(spider));
    await frontier.control({ action: 'start' });
    await this.registry.register(record, bundle);
    return record;
  }

  async stat(id: number): Promise<TaskReport> {
    return this.#report(await this.#record(id));
  }

  /** The newest tasks, newest first. */
  async list(limit: number): Promise<TaskReport[]> {
    return Promise.all((await this.registry.newest(limit)).map((record) => this.#report(record)));
  }

  workers(): Promise<WorkerInfo[]> {
    return this.registry.workers();
  }

  /** Resolves when the run has ended and no pushed URL is waiting. */
  async wait(id: number, onProgress?: (report: TaskReport) => unknown): Promise<TaskReport> {
    const record = await this.#record(id);
    const startKey = new StartKey(this.registry.redis, record.startKey);
    for (; ; await sleep(POLL_MS)) {
      const pushed = (await startKey.hasEntries()) && (await this.registry.isFed(record));
      const report = await this.#report(record);
      const ended = report.stats.finish_time !== undefined;
      if (ended && (!pushed || report.state === 'cancelled' || isAborted(report))) return report;
      await onProgress?.(report);
    }
  }

  async *items(id: number): AsyncIterable<StoredItem[]> {
    const { items } = this.registry.frontierOf(await this.#record(id));
    for (let batch = await items.read(undefined, ITEM_BATCH); batch.items.length; ) {
      yield batch.items;
      batch = await items.read(batch.cursor, ITEM_BATCH);
    }
  }

  async *failed(id: number): AsyncIterable<FailedRequest> {
    for await (const failure of this.registry.frontierOf(await this.#record(id)).failures()) yield reportOf(failure);
  }

  /** Starts the next run. With `fresh`, the task first forgets every page that it has seen. */
  rerun(id: number, { fresh = false } = {}): Promise<void> {
    return this.#command(id, { action: 'start', fresh });
  }

  /** Queues the failed requests again. */
  retry(id: number): Promise<void> {
    return this.#command(id, { action: 'retry' });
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

  async #record(id: number): Promise<TaskRecord> {
    const record = await this.registry.find(id);
    if (record) return record;
    throw new InputError(`there is no task ${id}; "crawl-cluster stat" lists the tasks`);
  }

  #report(record: TaskRecord): Promise<TaskReport> {
    return reportOn(record.id, record.name, this.registry.frontierOf(record));
  }
}
