import type { Logger } from 'pino';
import { type HistoryQuery, type HistoryRow, reportHistory } from '../../engine/reports/history.js';
import { isAborted } from '../../frontier/frontier.js';
import type { ItemChange } from '../../items/changes/change.js';
import { warnOfRepeats } from '../../items/delivery/bindings.js';
import { parseItem, serialise } from '../../items/pipeline/serialise.js';
import { openRedis } from '../../redis/connection.js';
import { warnOfRisks } from '../../redis/durability.js';
import { onEveryMaster } from '../../redis/masters.js';
import { bundleSpider } from '../../spider/bundle.js';
import { listNamed } from '../../spider/overrides.js';
import type { FailedRequest } from '../../spider/settings/lifecycle.js';
import { count, name as nameSchema } from '../../spider/settings/values.js';
import { redacted } from '../../util/redaction.js';
import { check } from '../../util/validate.js';
import { type Backlog, readBacklog } from '../monitoring/backlog.js';
import type { LogLine } from '../monitoring/log-line.js';
import { type StoreReport, StoreReporter } from '../monitoring/store-report.js';
import { type FleetState, withWaitReason } from '../monitoring/wait-reason.js';
import type { WorkerInfo } from '../registry/fleet.js';
import { Registry } from '../registry/registry.js';
import type { TaskRecord } from '../registry/task-record.js';
import { readParentsOutcome } from '../scheduling/dependencies.js';
import { FleetScraper } from '../scrapes/fleet-scraper.js';
import type { SubmissionServices } from '../submission/dry-load.js';
import { type Changes, proxiesSchema, type SubmitOptions } from '../submission/options.js';
import { revise } from '../submission/revision.js';
import { createTask, validateSubmission } from '../submission/submission.js';
import { SinkConnections } from '../worker/sink-connections.js';
import type { Cluster, ItemQuery, RefusedItem, Submitted } from './cluster.js';
import { DeployedSpiders } from './deployed.js';
import { findGaps, type Gap } from './gaps.js';
import { TaskControl } from './task-control.js';
import { TaskReader } from './task-reader.js';
import { searchTasks, type TaskFilter } from './task-search.js';
import { describeSchedule, type TaskInfo } from './task-view.js';
import { submitWorkflow, type Workflow } from './workflow.js';

const submitted = ({ id, name, startKey }: TaskRecord): Submitted => ({ taskid: id, name, startKey });

/** What `connect` returns. The command line and the dashboard also use the methods that `Cluster` does not list. */
export class Client extends TaskControl implements Cluster {
  readonly deployed: DeployedSpiders;
  readonly scraper: FleetScraper;
  readonly #storeReporter: StoreReporter;

  /** `api` is what a spider's `import 'crawl-cluster'` gives while it is checked. */
  static async open(url: string, api: object, log: Logger): Promise<Client> {
    const redis = await openRedis(url, log);
    const registry = await Registry.open(redis).catch((error) => {
      redis.disconnect();
      throw error;
    });
    return new Client({ registry, api, connections: new SinkConnections(async () => redis, log) }, url, log);
  }

  private constructor(
    private readonly services: SubmissionServices,
    url: string,
    private readonly log: Logger,
  ) {
    super(services.registry);
    this.deployed = new DeployedSpiders(services);
    this.scraper = new FleetScraper(services.registry, () => openRedis(url, log.child({}, { level: 'silent' })));
    this.#storeReporter = new StoreReporter(services.registry);
  }

  async reader(id: number): Promise<TaskReader> {
    return new TaskReader(await this.view(id));
  }

  /** Resolves when every master has answered. */
  ping(): Promise<void> {
    return onEveryMaster(this.registry.redis, async (master) => void (await master.ping()));
  }

  backlog(): Promise<Backlog[]> {
    return readBacklog(this.registry);
  }

  /** Nothing if Redis has no limit on its memory. */
  store(): Promise<StoreReport | undefined> {
    return this.#storeReporter.report();
  }

  async submit(file: string, options: SubmitOptions = {}): Promise<Submitted> {
    const checked = await validateSubmission(this.services, await bundleSpider(file), options);
    await warnOfRisks(this.registry.redis, this.log);
    return submitted(await createTask(this.registry, checked));
  }

  async workflow(steps: Workflow, shared: string[] = []): Promise<Record<string, Submitted>> {
    const records = await submitWorkflow(this.services, steps, shared);
    await warnOfRisks(this.registry.redis, this.log);
    return Object.fromEntries([...records].map(([step, record]) => [step, submitted(record)]));
  }

  async update(id: number, file: string, changes: Changes = {}): Promise<Submitted> {
    const view = await this.viewUncancelled(id);
    const bundle = await bundleSpider(file);
    const { params } = await this.registry.get(id);
    const record = await revise(this.services, id, changes, bundle);
    const dropped = Object.keys(params).filter((name) => !(name in record.params));
    if (dropped.length)
      this.log.warn(`the new code does not declare ${dropped.join(', ')}, so task ${id} has lost that param`);
    if (record.sinks) warnOfRepeats(record.sinks, this.log);
    // A task whose spider failed to load starts again with its new code.
    if (isAborted(await view.frontier.status())) await this.startNextRun(view, false);
    return submitted(record);
  }

  /** `apply` loads the spider with the changes: by default, in this process. */
  async set(id: number, changes: Changes, apply = revise): Promise<void> {
    await this.viewUncancelled(id);
    const { sinks } = await apply(this.services, id, changes);
    if (sinks && changes.params) warnOfRepeats(sinks, this.log);
  }

  /** `live` is the workers, if the caller knows them better than Redis does. */
  async stat(id: number, live?: WorkerInfo[]): Promise<TaskInfo> {
    const view = await this.view(id);
    const [task, fleet] = await Promise.all([view.stat(), this.#readFleet(live)]);
    return { ...(await withWaitReason(view, task, fleet)), ...(fleet.store && { store: fleet.store }) };
  }

  async search(filter: TaskFilter, live?: WorkerInfo[]): Promise<{ tasks: TaskInfo[]; next?: number }> {
    const [{ found, next }, fleet] = await Promise.all([searchTasks(this.registry, filter), this.#readFleet(live)]);
    return { tasks: await Promise.all(found.map(({ view, task }) => withWaitReason(view, task, fleet))), next };
  }

  /** Why a task that has parents can't run again as they are now. */
  async parentFault(id: number): Promise<string | undefined> {
    const outcome = await readParentsOutcome(this.registry, await this.registry.get(id));
    return typeof outcome === 'object' ? outcome.cause : undefined;
  }

  async list(limit = 20): Promise<TaskInfo[]> {
    return (await this.search({ limit: check(count.min(1), limit, "list's limit") })).tasks;
  }

  async wait(id: number, onProgress?: (task: TaskInfo) => unknown): Promise<TaskInfo> {
    return (await this.view(id)).wait(onProgress);
  }

  async *items<Shape>(id: number, query?: ItemQuery): AsyncIterable<Shape> {
    for await (const batch of (await this.reader(id)).items(query)) {
      for (const { json } of batch) yield parseItem<Shape>(json, query?.bigint);
    }
  }

  async gaps(id: number, query: ItemQuery = {}): Promise<Gap[]> {
    return findGaps(await this.reader(id), query);
  }

  async *changes<Shape>(
    id: number,
    { run, bigint }: Parameters<Cluster['changes']>[1] = {},
  ): AsyncIterable<ItemChange<Shape>> {
    for await (const batch of (await this.reader(id)).changes({ run })) {
      for (const { value } of batch) yield parseItem<ItemChange<Shape>>(serialise(value), bigint);
    }
  }

  async *failed(id: number, { bigint = true } = {}): AsyncIterable<FailedRequest | RefusedItem> {
    for await (const batch of (await this.reader(id)).failed({ bigint })) yield* batch.map(({ value }) => value);
  }

  async *logs(id: number, { follow = false } = {}): AsyncIterable<LogLine> {
    for await (const batch of (await this.reader(id)).logs({ follow })) yield* batch.map(({ value }) => value);
  }

  async history(id: number, query: HistoryQuery = {}): Promise<HistoryRow[]> {
    return reportHistory((await this.view(id)).frontier, query);
  }

  workers(): Promise<WorkerInfo[]> {
    return this.registry.workers();
  }

  async schedules(): ReturnType<Cluster['schedules']> {
    const triggers = await this.registry.scheduleStore.triggers('all');
    const records = await Promise.all(triggers.map(({ id }) => this.registry.find(id)));
    return triggers.flatMap((trigger, at) =>
      records[at] ? { taskid: trigger.id, name: records[at].name, ...describeSchedule(trigger) } : [],
    );
  }

  async setProxyList(name: string, urls: string[]): Promise<void> {
    const proxies = check(proxiesSchema.min(1, 'give at least one proxy'), urls, `proxy list "${name}"`);
    await this.registry.proxyLists.set(check(nameSchema, name, "the proxy list's name"), proxies);
  }

  async removeProxyList(name: string): Promise<void> {
    listNamed(await this.registry.proxyLists.all(), name);
    await this.registry.proxyLists.remove(name);
  }

  async proxyLists(): Promise<Record<string, string[]>> {
    const lists = Object.entries(await this.registry.proxyLists.all());
    return Object.fromEntries(lists.map(([name, urls]) => [name, urls.map(redacted)]));
  }

  /** Resolves when Redis has the snapshot that this client's changes called for, or it is not worth waiting longer. */
  saved(): Promise<void> {
    return this.registry.rdbSaver.finish();
  }

  close(): void {
    const disconnect = (): void => {
      this.services.connections.close();
      this.scraper.close();
      this.registry.redis.disconnect();
    };
    if (this.registry.rdbSaver.pending) void this.saved().then(disconnect);
    else disconnect();
  }

  async #readFleet(live?: WorkerInfo[]): Promise<FleetState> {
    const [store, workers] = await Promise.all([this.store(), live ?? this.workers()]);
    return { store, workers };
  }
}
