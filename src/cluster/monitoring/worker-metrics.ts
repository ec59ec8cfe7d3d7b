import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { DIRECTIONS, readTraffic, type Traffic } from '../../fetch/network/traffic.js';
import type { WorkerStats } from '../supervisor/protocol.js';
import type { Monitored } from './server.js';

/** A process that has sent no stats for this long is stuck or gone. */
const SILENT_AFTER_MS = 5000;
/** Proxies that get series of their own. The total counts them all. */
const MAX_LABELLED_PROXIES = 1000;
const TRANSPORTS = ['browser', 'static'] as const;
const ERRORS = ['retry', 'failed', 'gone', 'crashed'];
const SECONDS = [0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

/** Sums the stats of a worker's processes. It lives in the supervisor, so counters survive the exit of a process. */
export class WorkerMetrics implements Monitored {
  stopping = false;
  readonly #registry = new Registry();
  readonly #latest = new Map<number, { stats: WorkerStats; at: number }>();
  readonly #pages = new Counter(this.#metric('pages_total', 'Pages that were done.', 'transport'));
  readonly #items = new Counter(this.#metric('items_total', 'Items that were emitted, before itemKey drops repeats.'));
  readonly #errors = new Counter(this.#metric('errors_total', 'Attempts that failed, by what followed.', 'result'));
  readonly #restarts = new Counter(this.#metric('restarts_total', 'Processes that died and were replaced.'));
  readonly #bytes = new Counter(this.#metric('wire_bytes_total', 'Bytes to and from sites and proxies.', 'direction'));
  readonly #proxyBytes = new Counter(
    this.#metric('proxy_bytes_total', 'Bytes through each proxy.', 'proxy', 'direction'),
  );
  readonly #labelledProxies = new Set<string>();
  readonly #durations = new Histogram({
    ...this.#metric('page_duration_seconds', 'The time to fetch and handle a page, failed attempts too.', 'transport'),
    buckets: SECONDS,
  });

  constructor() {
    for (const transport of TRANSPORTS) {
      this.#pages.inc({ transport }, 0);
      this.#durations.zero({ transport });
    }
    for (const result of ERRORS) this.#errors.inc({ result }, 0);
    this.#sum('processes', 'Processes that are reporting.', () => 1);
    this.#sum('memory_bytes', "Resident memory of the processes, without Chromium's.", ({ info }) => info.memoryBytes);
    this.#sum('browsers', 'Browsers that are open.', ({ info }) => info.openBrowsers);
    this.#sum('browser_memory_bytes', 'Private memory of the browsers.', ({ info }) => info.browserMemoryBytes);
    this.#sumByTransport('slots', 'Requests that may be in flight.', ({ info }) => ({
      browser: info.browserSlots,
      static: info.concurrency,
    }));
    this.#sumByTransport('slots_in_use', 'Requests that are in flight.', ({ slotsInUse }) => slotsInUse);
  }

  record(stats: WorkerStats): void {
    this.#latest.set(stats.info.index, { stats: { ...stats, attempts: [] }, at: Date.now() });
    for (const { kind, result, tookMs, items, traffic } of stats.attempts) {
      if (traffic) this.#countBytes(readTraffic(traffic));
      if (result === 'released' || result === 'skipped') continue;
      this.#items.inc(items);
      if (result !== 'done') this.#errors.inc({ result });
      if (kind !== 'browser' && kind !== 'static') continue;
      if (result === 'done') this.#pages.inc({ transport: kind });
      // The clock may have been set back.
      this.#durations.observe({ transport: kind }, Math.max(0, tookMs) / 1000);
    }
  }

  recordExit(index: number): void {
    this.#latest.delete(index);
    this.#restarts.inc();
  }

  metrics(): Promise<string> {
    return this.#registry.metrics();
  }

  /** The worker is healthy if at least one of its processes is. */
  async problem(): Promise<string | undefined> {
    if (this.stopping) return 'the worker is stopping';
    const live = this.#live();
    if (live.some(({ problem }) => !problem)) return undefined;
    return live[0]?.problem ?? 'no process of the worker is ready';
  }

  #countBytes({ proxies, ...total }: Traffic): void {
    for (const direction of DIRECTIONS) this.#bytes.inc({ direction }, total[direction]);
    for (const { proxy, ...bytes } of proxies) {
      if (this.#labelledProxies.size < MAX_LABELLED_PROXIES) this.#labelledProxies.add(proxy);
      if (!this.#labelledProxies.has(proxy)) continue;
      for (const direction of DIRECTIONS) this.#proxyBytes.inc({ proxy, direction }, bytes[direction]);
    }
  }

  #live(): WorkerStats[] {
    return [...this.#latest.values()].filter(({ at }) => Date.now() - at < SILENT_AFTER_MS).map(({ stats }) => stats);
  }

  #total(count: (stats: WorkerStats) => number): number {
    return this.#live().reduce((sum, stats) => sum + count(stats), 0);
  }

  #sum(name: string, help: string, count: (stats: WorkerStats) => number): void {
    const gauge: Gauge = new Gauge({ ...this.#metric(name, help), collect: () => gauge.set(this.#total(count)) });
  }

  #sumByTransport(name: string, help: string, counts: (stats: WorkerStats) => WorkerStats['slotsInUse']): void {
    const collect = (): void => {
      for (const transport of TRANSPORTS) gauge.labels(transport).set(this.#total((each) => counts(each)[transport]));
    };
    const gauge = new Gauge({ ...this.#metric(name, help, 'transport'), collect });
  }

  #metric(name: string, help: string, ...labelNames: string[]) {
    return { name: `crawl_cluster_worker_${name}`, help, labelNames, registers: [this.#registry] };
  }
}
