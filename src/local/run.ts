import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { checkDestinations } from '../engine/check-destinations.js';
import { Engine, type EngineOptions } from '../engine/engine.js';
import { reportOn, type TaskReport } from '../engine/reports/report.js';
import { createSinkContext, createTask, skipLogger, toRules } from '../engine/task.js';
import * as extensions from '../extensions.js';
import { BrowserUnreachable } from '../fetch/errors.js';
import type { Frontier } from '../frontier/frontier.js';
import { MemoryFrontier } from '../frontier/memory/memory-frontier.js';
import { openStateFolder } from '../frontier/memory/state-folder.js';
import { Tables } from '../frontier/memory/tables.js';
import { type SinkBindings, toSinkRules } from '../items/delivery/bindings.js';
import { openRunOutput, type RunOutput } from '../items/export/run-output.js';
import { type SinkContext, UNTIMED } from '../items/sinks/built-in-sink.js';
import type { SpiderSource } from '../migrations/sink-bindings.js';
import type { Item } from '../spider/context.js';
import { ignoresAlike, TRACKING_PARAMS } from '../spider/settings/dedupe.js';
import type { Sink } from '../spider/sink.js';
import type { Spider } from '../spider/spider.js';
import type { HostLimiter } from '../store/host-limiter/host-limiter.js';
import { MemoryHostLimiter } from '../store/host-limiter/memory-host-limiter.js';
import type { TaskKv } from '../store/task-kv.js';
import { CACHE_FOLDER, FolderTtlStore } from '../store/ttl-store/folder-ttl-store.js';
import { MemoryTtlStore } from '../store/ttl-store/memory-ttl-store.js';
import { InputError } from '../util/errors.js';
import { parseExactly } from '../util/large-integers.js';
import { Wakeup } from '../util/wakeup.js';
import type { FirstEngine, FurtherEngines } from './further-engines.js';
import { bindLocalSinks, saveBindings } from './sinks.js';

const TASK_ID = 1;
/** What `{taskid}` stands for in a sink's names, so that a run never writes where a cluster's task 1 does. */
const TASK_LABEL = 'local';
const OUTPUT = '(output)';
/** Leases guard against a process that dies. Here the frontier would die with it, so none should run out. */
const LEASE_MS = 2 ** 30;
/** How long a run waits for a browser service to come back. */
const BROWSER_OUTAGE_MS = 70_000;

/** An item has been delivered when this resolves. It rejects once a stop has been asked for. */
type ItemReader = (item: Item) => Promise<void>;

export interface LocalRunOptions extends Omit<EngineOptions, 'leaseMs'> {
  /** The folder that remembers this run for the next. */
  state?: string;
  /** A file, or a function that is given each item in turn. Left out, the items go to standard output. */
  output?: string | ItemReader;
  fresh?: boolean;
  /** First drops the held items. */
  discard?: boolean;
  /** In place of a crawl: the commands of these names. */
  reparse?: boolean;
  release?: boolean;
  source: SpiderSource;
  redis: SinkContext['redis'];
  /** Ends the run early. Running pages have until `patience` to finish. */
  stop: { asked: AbortSignal; patience: Promise<unknown> };
  /** For runs that share their hosts' limits. */
  hostLimiter?: HostLimiter;
  onProgress?(report: TaskReport): void;
  /** Without this, the run stays in the caller's thread. */
  addEngines?(first: FirstEngine): FurtherEngines;
}

interface LocalReport extends TaskReport {
  /** Says so if the `output` file did not get the items. */
  outputNote: string | undefined;
}

/** One run of one spider in this process, with no Redis. */
export async function runLocally(spider: Spider, options: LocalRunOptions, log: Logger): Promise<LocalReport> {
  const rules = toRules(spider, extensions);
  if (!rules.seeded) {
    throw new InputError(
      `spider "${spider.name}" has no startUrls; add some, or submit it and push them through Redis`,
    );
  }
  if (rules.shared)
    log.warn(`sharedDedupe "${rules.shared.name}" lives in a cluster; here the filter is this spider's own`);
  const folder = options.state === undefined ? undefined : await openStateFolder(options.state, spider.name);
  try {
    const tables = folder?.tables ?? new Tables();
    const bindings = bindLocalSinks(tables, spider.settings.sinks, options.source, log);
    const { sinks, sinkStarts } = toSinkRules(bindings);
    const frontier = new MemoryFrontier({ ...rules, sinks: [...sinks, OUTPUT], sinkStarts }, tables, skipLogger(log));
    const outputNote = await crawl(spider, { frontier, tables, bindings, failed: folder?.failed }, options, log);
    // There is no `failed` command to ask afterwards.
    for await (const { sink, error, item } of frontier.items.rejectedItems())
      log.warn({ sink, item: item.json.slice(0, 1000) }, `refused: ${error}`);
    return { ...(await reportOnRun(spider, frontier)), outputNote };
  } finally {
    await folder?.close();
  }
}

interface Store {
  frontier: Frontier;
  tables: Tables;
  bindings: SinkBindings;
  /** Aborts when the state folder can't be written. */
  failed?: AbortSignal;
}

/** Gives the report's `outputNote`. */
async function crawl(spider: Spider, store: Store, options: LocalRunOptions, log: Logger): Promise<string | undefined> {
  const { frontier, tables, bindings } = store;
  const { sinks } = spider.settings;
  await fixIgnoreParams(frontier.kv, spider, options.state);
  const { uid, taskLabel } = await identify(frontier.kv);
  const { redis } = options;
  await checkDestinations(spider, createSinkContext({ id: TASK_ID, uid, spider }, { redis, taskLabel }));
  // Before the output is opened, so that a refusal leaves that file as it is.
  if (options.reparse || options.release) await reopen(frontier, options);
  const hasReader = typeof options.output === 'function';
  const output = await openOutput(options, frontier.kv);
  // Only now, so that a run which is refused for a mistyped URL moves no cursor.
  saveBindings(tables, bindings);
  const trouble = new AbortController();
  const { asked, patience } = options.stop;
  const outputSink: Sink & { [UNTIMED]: true } = {
    name: OUTPUT,
    [UNTIMED]: true,
    // So that the next run begins at the very item at which a reader stopped.
    ...(hasReader && options.state !== undefined && { batchSize: 1 }),
    // Unlike a database, a closed pipe or a full disk is not worth waiting for.
    async write(items) {
      await output.write(items).catch((error) => {
        if (hasReader) delivery.abandon(OUTPUT);
        else {
          trouble.abort(error);
          void delivery.stop();
        }
        throw error;
      });
      // The crawl may have been waiting for these to be read. They leave the backlog once this has returned.
      if (hasReader) setImmediate(() => engine.wake(TASK_ID, true));
    },
  };
  const shared = {
    hostLimiter: options.hostLimiter ?? new MemoryHostLimiter(),
    ttlStore: new MemoryTtlStore(),
    cache: new FolderTtlStore(options.state ?? CACHE_FOLDER),
  };
  const bound = { ...bindings, sinks: [...bindings.sinks, { listed: OUTPUT, name: OUTPUT, base: OUTPUT }] };
  const task = createTask(
    { id: TASK_ID, uid, spider, frontier, shared, log },
    { sinks: [...sinks, outputSink], bindings: bound, redis, taskLabel },
    extensions,
  );
  const { delivery } = task;
  store.failed?.addEventListener('abort', () => {
    trouble.abort(store.failed?.reason);
    void delivery.stop();
  });

  await frontier.control({ action: 'resume' });
  if (options.discard) await frontier.control({ action: 'discard' });
  for await (const refusal of frontier.items.rejectedItems()) await frontier.items.redeliver(refusal);
  const crawls = !options.reparse && !options.release;
  if (crawls && !(await frontier.control({ action: 'start', fresh: options.fresh })))
    log.info('carrying on an unfinished run');

  let givingUp: NodeJS.Timeout | undefined;
  const noBrowser = (error: Error): void => {
    clearTimeout(givingUp);
    if (error instanceof BrowserUnreachable) {
      log.warn(`${error.message}; waiting for it`);
      givingUp = setTimeout(() => engine.browserDown && trouble.abort(error), BROWSER_OUTAGE_MS).unref();
    } else trouble.abort(error);
  };
  const wakeup = new Wakeup();
  // The commit that ends a run leaves nothing in flight.
  const committed = (): unknown => engine.inFlight || wakeup.notify();
  const engine = new Engine({ ...options, leaseMs: LEASE_MS }, { noBrowser, committed }, log);
  engine.add(task);
  const further = options.addEngines?.({ engine, task, leaseMs: LEASE_MS, fail: (error) => trouble.abort(error) });
  const reporting = setInterval(async () => {
    delivery.notify();
    await task.observers.notify('statusRead', await frontier.status())?.catch((error) => trouble.abort(error));
    const report = await reportOnRun(spider, frontier);
    if (!trouble.signal.aborted) options.onProgress?.(report);
  }, 200);
  asked.addEventListener('abort', () => wakeup.notify());
  while ((await frontier.status()).state === 'running' && !asked.aborted && !trouble.signal.aborted)
    await wakeup.wait(200);
  // A reader that has stopped wants no more pages.
  const gracePeriod = asked.aborted && !hasReader ? patience : Promise.resolve();
  await Promise.all([engine.stop(gracePeriod), further?.stop(gracePeriod)]);
  await Promise.race([delivery.drain(), patience]);
  await Promise.race([delivery.stop(), patience]);
  clearInterval(reporting);
  const status = await frontier.status();
  const { state, ended } = status;
  const succeeded = state === 'finished' || (state === 'paused' && ended);
  const failed = trouble.signal.aborted || !succeeded || !!status.sinks[OUTPUT]?.backlog;
  const outputNote = await output.close({ failed, freshRun: status.freshRun });
  trouble.signal.throwIfAborted();
  await task.observers.notify('exiting', { status, signal: asked, isKept: options.state !== undefined });
  return outputNote;
}

async function openOutput({ output, state }: LocalRunOptions, kv: TaskKv): Promise<RunOutput> {
  if (typeof output !== 'function') return openRunOutput(output, state, kv);
  return {
    async write(items) {
      for (const { json } of items) await output(parseExactly(json));
    },
    close: async () => undefined,
  };
}

async function reopen(frontier: Frontier, { reparse, state }: LocalRunOptions): Promise<void> {
  const status = await frontier.status();
  if (reparse && status.reparse && !status.ended) return;
  if (await frontier.control({ action: reparse ? 'reparse' : 'release' })) return;
  if (status.run > 0 && !status.ended) throw new InputError(`the run in ${state} is unfinished; carry it on first`);
  throw new InputError(
    reparse
      ? `${state} knows no archived page; give the spider an archive, such as archive: './archive', and crawl`
      : `the last run in ${state} did not fail its checks, and nothing is held; leave out --release`,
  );
}

async function reportOnRun({ name, job }: Spider, frontier: Frontier): Promise<TaskReport> {
  return { ...(await reportOn(TASK_ID, name, frontier)), ...(job && { job: true }) };
}

/** The fingerprints in a state folder hold only for the `ignoreParams` that they were made with. */
async function fixIgnoreParams(kv: TaskKv, spider: Spider, folder: string | undefined): Promise<void> {
  const ignoreParams = JSON.stringify(spider.settings.ignoreParams ?? null);
  const [uid, before = 'null', tracking = '[]'] = await kv.get('task', ['uid', 'ignoreParams', 'trackingParams']);
  if (uid === undefined) return kv.set('task', { ignoreParams, trackingParams: JSON.stringify(TRACKING_PARAMS) });
  const trackingParams = JSON.parse(tracking);
  spider.adopt({ trackingParams });
  if (ignoresAlike(before, ignoreParams, trackingParams)) return;
  throw new InputError(
    `${folder} can't change its ignoreParams from ${before} to ${ignoreParams}; give another --state folder`,
  );
}

/**
 * A state folder keeps its id, so that sinks know an item again after a crash. Any other run gets a new one. A folder
 * that has an id and no label keeps the tables that it has filled as task 1.
 */
async function identify(kv: TaskKv): Promise<Pick<SinkContext, 'uid' | 'taskLabel'>> {
  const [uid, taskLabel] = await kv.get('task', ['uid', 'taskLabel']);
  if (uid !== undefined) return { uid, taskLabel };
  const identity = { uid: randomUUID(), taskLabel: TASK_LABEL };
  await kv.set('task', identity);
  return identity;
}
