import { measureSpareBytes, readCpuWaitMs, readPrivateBytes } from '../../../util/machine.js';

const MB = 2 ** 20;
/** Often, since a page can fill a gigabyte in a second. */
const SAMPLE_EVERY_MS = 200;
/** What a page may use, and what it may use while the machine is short of memory. V8's own limit leaves out buffers. */
const MAX_PAGE_BYTES = { always: 2048 * MB, whenShort: 256 * MB };
/** A tab that crashes this soon after a renderer was killed is taken to be its tab. */
const CRASH_FOLLOWS_WITHIN_MS = 3000;

export interface ChromiumProcess {
  id: number;
  type: string;
}

/** Measures the processes of a browser on this machine, and kills the renderer of a page that uses too much memory. */
export class ProcessWatch {
  /** Their private memory. */
  memoryBytes = 0;
  /** How many of them were waiting for a core of late, on average. */
  waitingForCpu = 0;
  readonly #timer = setInterval(() => this.#sample(), SAMPLE_EVERY_MS).unref();
  #processes: ChromiumProcess[] = [];
  #isListing = false;
  #waitsMs = new Map<number, number>();
  #sampledAt = performance.now();
  #lastKill: { at: number; cause: string } | undefined;

  constructor(private readonly listProcesses: () => Promise<ChromiumProcess[]>) {
    void this.#list();
  }

  /** Why a tab has just crashed, if that was this watch's doing. */
  explainCrash(): string | undefined {
    const kill = this.#lastKill;
    return kill && performance.now() - kill.at < CRASH_FOLLOWS_WITHIN_MS ? kill.cause : undefined;
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  /** It does not wait for the new list, since an overloaded browser is slow to give it. */
  #sample(): void {
    void this.#list();
    this.#measureWaits();
    const sizes = this.#processes.map(({ id, type }) => ({ id, type, bytes: readPrivateBytes(id) }));
    this.memoryBytes = sizes.reduce((sum, { bytes }) => sum + bytes, 0);
    const [largest] = sizes.filter(({ type }) => type === 'renderer').sort((a, b) => b.bytes - a.bytes);
    if (largest) this.#limitMemory(largest.id, largest.bytes);
  }

  async #list(): Promise<void> {
    if (this.#isListing) return;
    this.#isListing = true;
    this.#processes = await this.listProcesses().catch(() => []);
    this.#isListing = false;
  }

  #measureWaits(): void {
    const [before, since] = [this.#waitsMs, this.#sampledAt];
    this.#waitsMs = new Map(this.#processes.map(({ id }) => [id, readCpuWaitMs(id) ?? 0]));
    this.#sampledAt = performance.now();
    let waitedMs = 0;
    for (const [id, ms] of this.#waitsMs) waitedMs += Math.max(0, ms - (before.get(id) ?? 0));
    this.waitingForCpu = waitedMs / (this.#sampledAt - since);
  }

  #limitMemory(pid: number, bytes: number): void {
    if (bytes <= MAX_PAGE_BYTES.whenShort) return;
    const isTooLarge = bytes > MAX_PAGE_BYTES.always;
    if (!isTooLarge && measureSpareBytes() >= 0) return;
    const limit = isTooLarge ? `a page may use ${MAX_PAGE_BYTES.always / MB} MB` : 'the machine has no more';
    const cause = `the page was ended at ${Math.round(bytes / MB)} MB of memory, since ${limit}; if one of its scripts leaks, add that to block.urls`;
    this.#lastKill = { at: performance.now(), cause };
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It has just ended by itself.
    }
  }
}
