/** A run at one moment. All but `queued` count from its start. */
export interface LoadSample {
  atMs: number;
  /** How long its engines' event loops have been busy, on average. */
  busyMs: number;
  /** Of the whole process. Unlike `busyMs`, it does not grow while other programs have the cores. */
  cpuMs: number;
  /** The time that plain HTTP pages have spent in their slots. */
  slotMs: number;
  pages: number;
  queued: number;
}

const FULL = 0.8;
const MIN_SPAN_MS = 400;
/** With fewer pages in flight for each engine, politeness would leave a further one nothing to do. */
const MIN_IN_FLIGHT = 1.5;
/** How much work repays a thread, as a multiple of the CPU that its start takes. */
const WORTH_STARTS = 2;
/** The less CPU a page takes below this share of a start, the more of the gain goes on messages and on compiling. */
const HEAVY_PAGE_STARTS = 1 / 50;

/** Judges whether a run would end sooner with more engines. */
export class Saturation {
  constructor(
    private readonly engines: number,
    /** The CPU that a thread takes to start, which is the measure of this machine's speed. */
    private readonly startMs: number,
    /** The engines have been full from then on. */
    private since: LoadSample,
  ) {}

  needsMore(now: LoadSample): boolean {
    const gained = (count: keyof LoadSample): number => now[count] - this.since[count];
    const [spanMs, pages] = [gained('atMs'), gained('pages')];
    if (spanMs < MIN_SPAN_MS) return false;
    if (gained('busyMs') < FULL * spanMs || gained('slotMs') < MIN_IN_FLIGHT * this.engines * spanMs) {
      this.since = now;
      return false;
    }
    const pageMs = gained('cpuMs') / pages;
    const worthMs = WORTH_STARTS * this.startMs * Math.max(1, (HEAVY_PAGE_STARTS * this.startMs) / pageMs);
    // The queue may be only a small part of what is left, so as many pages are expected as have been done.
    return now.queued > 0 && (pages + now.queued) * pageMs >= worthMs;
  }
}
