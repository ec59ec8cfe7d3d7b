/** A run at one moment. All but `queued` count from its start. */
export interface LoadSample {
  atMs: number;
  /** How long its engines' event loops have been busy, on average. */
  busyMs: number;
  /** The time that plain HTTP pages have spent in their slots. */
  slotMs: number;
  pages: number;
  queued: number;
}

const FULL = 0.8;
const MIN_SPAN_MS = 400;
/** With fewer pages in flight for each engine, politeness would leave a further one nothing to do. */
const MIN_IN_FLIGHT = 1.5;
/** A page that takes less CPU than this is mostly the engine's own code, which each thread must compile anew. */
const LIGHT_PAGE_MS = 3;
/** How much work repays a thread's start. */
const WORTH_MS = { heavy: 1000, light: 8000 };

/** Judges whether a run would end sooner with more engines. */
export class Saturation {
  constructor(
    private readonly engines: number,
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
    // The queue may be only a small part of what is left, so a crawl that has been full for long is taken to go on.
    const expectedMs = spanMs + (now.queued * spanMs) / pages;
    const isLight = gained('busyMs') * this.engines < LIGHT_PAGE_MS * pages;
    return now.queued > 0 && expectedMs >= (isLight ? WORTH_MS.light : WORTH_MS.heavy);
  }
}
