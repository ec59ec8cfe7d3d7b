import { performance } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import type { EngineOptions } from '../../engine/engine.js';
import { slotKindsFor } from '../../engine/work.js';
import { amended } from '../../frontier/amended.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { Bundle } from '../../spider/bundle.js';
import { readMessage } from '../../util/errors.js';
import { countCores, measureSpareBytes } from '../../util/machine.js';
import type { FirstEngine, FurtherEngines } from '../further-engines.js';
import { ClaimDealer } from './claim-dealer.js';
import { EngineThread } from './engine-thread.js';
import type { MainApi } from './protocol.js';
import { type LoadSample, Saturation } from './saturation.js';
import { hashSpiderState } from './spider-state.js';

const SAMPLE_EVERY_MS = 100;
const BYTES_PER_THREAD = 192 * 2 ** 20;
/** A thread's start costs about what the process's did, unless that had a large state folder to read. */
const MAX_START_MS = 1000;

function readCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

export interface ThreadOptions {
  /** The file that calls `serveEngineThread`. */
  program: URL;
  bundle: Bundle;
  engine: Omit<EngineOptions, 'leaseMs'>;
}

/**
 * Moves a run's plain HTTP pages to threads once they fill its first core, and doubles the threads while those are full.
 * The main thread keeps the frontier, the browsers, the hooks and the sinks. It takes no more of those pages itself,
 * since each step of a thread's page would then wait for one of its handlers.
 */
export class EngineThreads implements FurtherEngines {
  readonly #running: EngineThread[] = [];
  readonly #startMs = Math.min(readCpuMs(), MAX_START_MS);
  #loading: EngineThread[] = [];
  #dealer: ClaimDealer | undefined;
  #stopped = false;

  constructor(
    private readonly first: FirstEngine,
    private readonly options: ThreadOptions,
  ) {
    this.#grow().catch(
      (error) => this.#stopped || first.task.log.info(`no further core is used: ${readMessage(error)}`),
    );
  }

  async stop(gracePeriod: Promise<unknown>): Promise<void> {
    this.#stopped = true;
    this.#dealer?.close();
    for (const thread of this.#loading) thread.terminate();
    await Promise.all(this.#running.map((thread) => thread.stop(gracePeriod)));
  }

  async #grow(): Promise<void> {
    while (await this.#awaitSaturation()) {
      const engines = this.#running.length || 1;
      const room = this.#running.length + Math.floor(measureSpareBytes() / BYTES_PER_THREAD);
      const wanted = Math.min(2 * engines, countCores(), room);
      if (wanted <= engines) return;
      await this.#add(wanted - this.#running.length);
    }
  }

  /** Gives false if the run stops first. */
  async #awaitSaturation(): Promise<boolean> {
    const saturation = new Saturation(this.#running.length || 1, this.#startMs, await this.#sample());
    do await sleep(SAMPLE_EVERY_MS, undefined, { ref: false });
    while (!this.#stopped && !saturation.needsMore(await this.#sample()));
    return !this.#stopped;
  }

  async #sample(): Promise<LoadSample> {
    const { frontier } = this.first.task;
    const [{ queued, progress }, stats] = await Promise.all([frontier.status(), frontier.stats()]);
    const busyMs = this.#running.length
      ? this.#running.reduce((sum, thread) => sum + thread.busyMs, 0) / this.#running.length
      : performance.eventLoopUtilization().active;
    const slotMs = stats['slot_time/static_ms'] ?? 0;
    return { atMs: performance.now(), busyMs, cpuMs: readCpuMs(), slotMs, pages: progress.pages, queued };
  }

  async #add(count: number): Promise<void> {
    const { task, engine, fail } = this.first;
    const state = hashSpiderState(task.spider, this.options.bundle);
    this.#loading = Array.from({ length: count }, () => this.#createThread());
    try {
      const states = await Promise.all(this.#loading.map((thread) => thread.load()));
      if (states.some((each) => each !== state))
        throw new Error("the spider's variables have changed, or differ each time that it is loaded");
    } catch (error) {
      for (const thread of this.#loading) thread.terminate();
      throw error;
    }
    if (this.#stopped) return;
    const kept = slotKindsFor(task).filter((slot) => slot !== 'static');
    engine.remove(task.id);
    engine.add(task, kept);
    for (const thread of this.#loading) thread.start(fail);
    this.#running.push(...this.#loading.splice(0));
    task.log.info(`plain HTTP pages now run on ${this.#running.length} cores`);
  }

  #createThread(): EngineThread {
    const { task, engine, leaseMs } = this.first;
    const { id, uid, spider, shared, log } = task;
    const { program, bundle, engine: limits } = this.options;
    this.#dealer ??= new ClaimDealer(task.frontier, () => limits.concurrency - engine.slotsInUse('static'));
    const seat = this.#dealer.addSeat();
    const commit: Frontier['commit'] = async (request) => {
      const applied = await seat.commit(request);
      // It may have queued a hook, a page for the browser or the run's review.
      engine.wake(id);
      task.delivery.notify();
      return applied;
    };
    const main: MainApi = {
      frontier: amended(task.frontier, { claim: seat.claim, commit }),
      shared,
      log: (level, fields, message) => log[level](fields, message),
    };
    const { givenParams: params, ignoredParams } = spider;
    const data = {
      bundle,
      params,
      ignoredParams,
      task: { id, uid },
      engine: { ...limits, leaseMs },
      logLevel: log.level,
    };
    return new EngineThread(program, data, main);
  }
}
