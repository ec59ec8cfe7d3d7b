import type { BrowserPool } from '../../fetch/browser/pool/browser-pool.js';
import { countCores } from '../../util/machine.js';
import type { Attempt } from '../attempt.js';
import { LoadMeter } from './load-meter.js';
import { SlotCount } from './slot-count.js';

const SAMPLE_EVERY_MS = 200;
/** The shortest of a page's waits gives up after this share of its `timeoutMs`. */
const SHORTEST_WAIT = 1 / 3;
/** A page is starved if it waited for a core for this share of its time. */
const STARVED_FROM = 0.25;
/** A page that the others have lapped this often is slow for reasons of its own. */
const MAX_LAPS = 3;

/** How things stood when a page took its slot. */
interface Start {
  at: number;
  cpuWaitMs: number;
  ended: number;
  /** The most that have run at once since then. */
  pages: number;
}

/** Keeps a process's browser slots at what its machine can carry, and tells when a page failed since there were too many. */
export class BrowserSlots {
  readonly #count: SlotCount;
  readonly #running = new Map<Attempt, Start>();
  #isSampling = false;
  /** How long a page would have waited for a core, had it run all the time. */
  #cpuWaitMs = 0;
  #ended = 0;

  constructor(
    limit: number,
    private readonly browsers: Pick<BrowserPool, 'load'>,
    private readonly onMore: () => void,
  ) {
    this.#count = new SlotCount(limit, countCores());
  }

  get count(): number {
    return this.#count.value;
  }

  begin(attempt: Attempt): void {
    this.#running.set(attempt, { at: performance.now(), cpuWaitMs: this.#cpuWaitMs, ended: this.#ended, pages: 1 });
    for (const start of this.#running.values()) start.pages = Math.max(start.pages, this.#running.size);
    if (!this.#isSampling) this.#sampleWhileBusy();
  }

  end(attempt: Attempt, isDone: boolean): void {
    const start = this.#running.get(attempt);
    if (!start) return;
    this.#running.delete(attempt);
    this.#ended++;
    if (isDone && performance.now() - start.at < attempt.timeoutMs / 2) this.#count.noteEase();
  }

  /**
   * Whether a page that has failed ran out of time because other pages had the CPU. If so, fewer run from now on. A page
   * that ran alone has no such excuse, so each gets its verdict in the end.
   */
  excuse(attempt: Attempt): boolean {
    const start = this.#running.get(attempt);
    if (!start) return false;
    const tookMs = performance.now() - start.at;
    const { pages } = start;
    const isLate = tookMs >= SHORTEST_WAIT * attempt.timeoutMs;
    const isStarved = this.#cpuWaitMs - start.cpuWaitMs >= STARVED_FROM * tookMs;
    const isLapped = this.#ended - start.ended > MAX_LAPS * pages;
    if (pages === 1 || !isLate || !isStarved || isLapped) return false;
    this.#count.noteOverload(pages);
    attempt.count('browser/overload_count');
    attempt.log.info(`the CPU was too busy for ${pages} pages at once, so fewer run, and this one is queued again`);
    return true;
  }

  #sampleWhileBusy(): void {
    const meter = new LoadMeter();
    let sampledAt = performance.now();
    this.#isSampling = true;
    const timer = setInterval(() => {
      const attempts = [...this.#running.keys()];
      const working = attempts.filter(({ underway }) => underway).length;
      const load = meter.read(attempts.length, working, this.browsers.load);
      this.#cpuWaitMs += load.cpuWait * (performance.now() - sampledAt);
      sampledAt = performance.now();
      const before = this.count;
      this.#count.adjust(load);
      if (this.count > before) this.onMore();
      this.#isSampling = attempts.length > 0 || this.#count.hasGrown;
      if (!this.#isSampling) clearInterval(timer);
    }, SAMPLE_EVERY_MS).unref();
  }
}
