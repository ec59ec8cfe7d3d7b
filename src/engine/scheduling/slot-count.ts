/** More than this at first would be a guess: a page may wait for its site, and only then need the CPU. */
const FIRST_CEILING = 16;
/** The count aims at this use of the CPU. Past it, a tab costs more to open than it gains. */
const FULL_CPU = 0.8;
/**
 * Shares of their time that pages wait for a core. With very little, it is other programs that fill the CPU. With much,
 * more pages won't help even beside idle cores, as under a quota.
 */
const CPU_WAIT = { slight: 0.08, much: 0.3, crowded: 0.6 };
/** Every tab's messages pass through one event loop. */
const FULL_LOOP = 0.85;
/** Opening tabs fills the CPU for a moment, and a crawl may have few pages for a moment. */
const SHRINK = { afterSamples: 5, to: 0.8 };

/** How the pages and the machine have done of late. */
export interface Load {
  /** Slots that are taken. */
  taken: number;
  /** Those whose request has been sent. The others wait for a tab, or for their turn at a host. */
  working: number;
  /** The share of time that the cores were busy, with any program. */
  cpuUse: number;
  /** The share of their time that the pages waited for a core. */
  cpuWait: number;
  /** The share of time that the event loop was busy. */
  loopUse: number;
  /** How many more tabs the memory has room for. It is negative when memory is short. */
  spareTabs: number;
}

/** Decides how many pages a process renders at once: the fewest that keep the CPU full, if the memory holds them. */
export class SlotCount {
  value: number;
  /** What the value returns to when there is little work or little CPU. Only memory and timeouts take it lower. */
  readonly #base: number;
  /** The most that pages have shown to be safe. */
  #ceiling = FIRST_CEILING;
  #samplesWithTooMany = 0;

  constructor(
    private readonly limit: number,
    cores: number,
  ) {
    this.#base = Math.min(limit, 2 * cores, 4);
    this.value = this.#base;
  }

  get hasGrown(): boolean {
    return this.value > this.#base;
  }

  adjust(load: Load): void {
    const { taken, spareTabs } = load;
    const wanted = Math.max(this.#base, this.#fitToCpu(load));
    // Half of what is spare, since other processes see the same room.
    const fitting = taken + Math.floor(spareTabs / 2);
    const affordable = spareTabs < 0 ? fitting : Math.max(fitting, this.value);
    this.value = Math.max(1, Math.min(wanted, affordable, this.#ceiling, this.limit));
  }

  /** A page ended with time to spare. */
  noteEase(): void {
    this.#ceiling = Math.min(this.#ceiling + 1, Math.max(FIRST_CEILING, 2 * this.value));
  }

  /** A page ran out of time for lack of CPU, as one of `pages` at once. */
  noteOverload(pages: number): void {
    this.#ceiling = Math.min(this.#ceiling, Math.ceil(pages / 2));
    this.value = Math.min(this.value, this.#ceiling);
  }

  #fitToCpu({ taken, working, cpuUse, cpuWait, loopUse }: Load): number {
    const { value } = this;
    const hasTooMany = cpuWait > CPU_WAIT.crowded || taken < value / 2;
    this.#samplesWithTooMany = hasTooMany ? this.#samplesWithTooMany + 1 : 0;
    if (this.#samplesWithTooMany >= SHRINK.afterSamples) {
      this.#samplesWithTooMany = 0;
      return Math.floor(value * SHRINK.to);
    }
    // Until its slots are at work, the load says nothing of what more would do.
    if (working < 0.9 * value || cpuWait > CPU_WAIT.much) return value;
    const cpuRoom = cpuWait < CPU_WAIT.slight ? 2 : FULL_CPU / cpuUse;
    return Math.max(value, Math.round(working * Math.min(2, cpuRoom, FULL_LOOP / loopUse)));
  }
}
