import type { Logger } from 'pino';
import type { Frontier } from '../frontier/frontier.js';
import { MemoryGate } from '../frontier/gate/memory-gate.js';
import { MemoryFrontier } from '../frontier/memory/memory-frontier.js';
import { openStateFolder } from '../frontier/memory/state-folder.js';
import { CACHE_FOLDER, FolderShelf } from '../frontier/shelf/folder-shelf.js';
import { MemoryShelf } from '../frontier/shelf/memory-shelf.js';
import { openOutput } from '../items/output.js';
import { InputError } from '../spider/errors.js';
import type { Spider } from '../spider/spider.js';
import { Bell } from './bell.js';
import { Engine, type EngineOptions } from './engine.js';
import { reportOn, type TaskReport } from './report.js';
import { rulesOf, skipLogger } from './task.js';

const TASK_ID = 1;
const BATCH = 1000;
/** Leases guard against a process that dies. Here the frontier would die with it, so none should run out. */
const LEASE_MS = 2 ** 30;

export interface LocalRunOptions extends Omit<EngineOptions, 'leaseMs'> {
  /** The folder that remembers this run for the next. */
  state?: string;
  /** Items go to standard output unless a file is named. */
  output?: string;
  fresh?: boolean;
  /** Ends the run early. Pages in hand have until `patience` to finish. */
  stop: { asked: AbortSignal; patience: Promise<unknown> };
  onProgress(report: TaskReport): void;
}

/** One run of one spider in this process, with no Redis. */
export async function runLocally(spider: Spider, options: LocalRunOptions, log: Logger): Promise<TaskReport> {
  const rules = rulesOf(spider);
  if (!rules.seeded) {
    throw new InputError(
      `spider "${spider.name}" has no startUrls; add some, or submit it and push them through Redis`,
    );
  }
  const folder = options.state === undefined ? undefined : await openStateFolder(options.state, spider.name);
  try {
    const frontier = new MemoryFrontier(rules, folder?.tables, skipLogger(log));
    await crawl(spider, frontier, options, log);
    return await reportOn(TASK_ID, spider.name, frontier);
  } finally {
    await folder?.close();
  }
}

async function crawl(spider: Spider, frontier: Frontier, options: LocalRunOptions, log: Logger): Promise<void> {
  const output = await openOutput(options.output, frontier.notes);
  const writeOut = async (): Promise<void> => {
    for (let batch = await frontier.items.read(undefined, BATCH); batch.items.length; ) {
      await output.write(batch.items);
      await frontier.items.trim(batch.cursor);
      batch = await frontier.items.read(batch.cursor, BATCH);
    }
  };
  // One at a time, or a batch would be written twice.
  let delivered = Promise.resolve();
  const deliver = (): Promise<void> => {
    delivered = delivered.then(writeOut);
    return delivered;
  };
  await frontier.control({ action: 'resume' });
  if (!(await frontier.control({ action: 'start', fresh: options.fresh }))) log.info('carrying on an unfinished run');

  const bell = new Bell();
  const trouble = new AbortController();
  const events = { noBrowser: (error: Error) => trouble.abort(error), committed: () => bell.ring() };
  const engine = new Engine({ ...options, leaseMs: LEASE_MS }, events, log);
  const commons = {
    gate: new MemoryGate(),
    shelf: new MemoryShelf(),
    cache: new FolderShelf(options.state ?? CACHE_FOLDER),
  };
  engine.add({ id: TASK_ID, spider, frontier, commons, log, deliver });
  try {
    for (let reportAt = 0; (await frontier.status()).state === 'running' && !options.stop.asked.aborted; ) {
      await bell.wait(200);
      await deliver();
      trouble.signal.throwIfAborted();
      if (Date.now() < reportAt) continue;
      reportAt = Date.now() + 100;
      options.onProgress(await reportOn(TASK_ID, spider.name, frontier));
    }
  } finally {
    await engine.stop(options.stop.asked.aborted ? options.stop.patience : Promise.resolve());
  }
  await deliver();
  await output.close();
}
