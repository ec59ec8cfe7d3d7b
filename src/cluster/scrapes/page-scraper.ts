import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Engine } from '../../engine/engine.js';
import { createEntry } from '../../engine/stored-request.js';
import { createTask, type Task, toRules } from '../../engine/task.js';
import { findPrivateHost } from '../../fetch/network/errors.js';
import { TrafficMeter } from '../../fetch/network/traffic.js';
import { urlUserId } from '../../fetch/session/start-origins.js';
import type { SharedServices } from '../../fetch/task-services.js';
import { amended } from '../../frontier/amended.js';
import { type AttemptResult, type Lease, QUARANTINE_CRASHES } from '../../frontier/frontier.js';
import { MemoryFrontier } from '../../frontier/memory/memory-frontier.js';
import definition from '../../scrape/spider.js';
import { Spider } from '../../spider/spider.js';
import type { HostLimiter } from '../../store/host-limiter/host-limiter.js';
import { MemoryTtlStore } from '../../store/ttl-store/memory-ttl-store.js';
import { getOrCreate } from '../../util/maps.js';
import { type Answer, type Fault, MAX_ANSWER_BYTES, type Order, SCRAPE_WITHIN_MS } from './protocol.js';

/** No submitted task has it. All scrapes share it, so they are one party to a host's limits, and reuse open tabs. */
const TASK_ID = 0;
const MIN_WAIT_MS = 20;

const fault = (kind: Fault, message: string): Answer => ({ type: 'fault', fault: kind, message });

/** Scrapes pages on a worker's engine. Each has a task of its own in memory, so that none learns from another. */
export class PageScraper {
  /** By the settings in which they differ. */
  readonly #spiders = new Map<string, Spider>();
  /** Connections and browser contexts belong to a meter. */
  readonly #traffic = new TrafficMeter();
  readonly #shared: SharedServices;

  constructor(
    private readonly engine: Engine,
    hostLimiter: HostLimiter,
    private readonly log: Logger,
  ) {
    const ttlStore = new MemoryTtlStore();
    this.#shared = { hostLimiter, ttlStore, cache: ttlStore };
  }

  /** `onWait` is called if the page has to wait for another try. */
  async scrape(order: Order, cancelled: AbortSignal, onWait: () => void): Promise<Answer> {
    const deadline = Date.now() + order.withinMs;
    const stop = new AbortController();
    const late = fault(
      'late',
      `the page was not done in ${SCRAPE_WITHIN_MS / 1000} s; try again, or crawl it with a spider`,
    );
    const timer = setTimeout(() => stop.abort(late), order.withinMs);
    const signal = AbortSignal.any([cancelled, stop.signal]);
    const task = this.#createTask(order, (reason) => stop.abort(fault('unavailable', reason)));
    const { url, ...options } = order.target;
    const entry = createEntry(task.spider, new URL(url), options, { origin: 'start', nonce: task.uid });
    const lease: Lease = { ...entry, token: '', run: 1, attempts: 0, crashes: 0 };
    try {
      await task.startOrigins.note([{ url: new URL(url), isPushed: true }]);
      while (!signal.aborted) {
        const result = await this.engine.workAhead(task, lease, signal);
        const answer = toAnswer(result, url);
        if (answer) return answer;
        if (!this.engine.takesPages && !signal.aborted) return { type: 'returned' };
        if (result.result === 'retry') lease.attempts++;
        if (result.result === 'crashed' && ++lease.crashes >= QUARANTINE_CRASHES) return fault('failed', result.error);
        const { waitMs, cause } = readWait(result);
        if (Date.now() + waitMs > deadline && !signal.aborted)
          return fault('late', `${cause}, and the next try would be in ${Math.ceil(waitMs / 1000)} s; ask again then`);
        onWait();
        await sleep(waitMs, undefined, { signal }).catch(() => {});
      }
      return stop.signal.reason ?? { type: 'returned' };
    } finally {
      clearTimeout(timer);
    }
  }

  #createTask({ allowPrivateAddresses, target }: Order, giveUp: (reason: string) => void): Task {
    // What a login has fetched must not stay in a browser's cache.
    const isolate = urlUserId(new URL(target.url)) === undefined ? undefined : true;
    // With no jar, a page still has its own cookies while it loads.
    const own = { allowPrivateAddresses, isolate, cookies: false };
    const spider = getOrCreate(this.#spiders, JSON.stringify(own), () => new Spider({ ...definition, ...own }, {}));
    const frontier = amended(new MemoryFrontier(toRules(spider, {})), {
      renew: async () => [],
      commit: async () => true,
    });
    const parts = { id: TASK_ID, uid: randomUUID(), spider, frontier, shared: this.#shared, log: this.log };
    const redis = (): Promise<never> => Promise.reject(new Error('a scrape has no sinks'));
    return Object.assign(createTask(parts, { sinks: [], redis }, {}), {
      traffic: this.#traffic,
      keepsTab: true,
      publicOnly: !allowPrivateAddresses,
      pause: async (reason: string) => giveUp(reason),
    });
  }
}

/** Nothing if the page is to be tried again. */
function toAnswer(result: AttemptResult, url: string): Answer | undefined {
  if (result.result === 'skipped') return fault('refused', `the site's robots.txt forbids ${url}, or where it leads`);
  if (result.result === 'failed') {
    const host = findPrivateHost(result.error);
    const fix = 'to read it, start the dashboard with --allow-private-addresses';
    return host ? fault('refused', `${host} is a private address; ${fix}`) : fault('failed', result.error);
  }
  if (result.result !== 'done') return undefined;
  const json = result.items?.[0]?.json;
  if (json === undefined) return fault('failed', result.rejects?.[0]?.error ?? 'the page gave nothing');
  if (Buffer.byteLength(json) <= MAX_ANSWER_BYTES) return { type: 'done', json };
  return fault(
    'failed',
    `the page gives more than ${MAX_ANSWER_BYTES / 2 ** 20} MB; read it with "crawl-cluster scrape"`,
  );
}

function readWait(result: AttemptResult): { waitMs: number; cause: string } {
  const waitMs = 'afterMs' in result ? result.afterMs : 'backoffMs' in result && result.backoffMs;
  const cause = ('error' in result && result.error) || 'the site has asked for a pause, or its limits are reached';
  return { waitMs: waitMs || MIN_WAIT_MS, cause };
}
