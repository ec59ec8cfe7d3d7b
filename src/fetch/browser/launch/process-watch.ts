import { readCpuWaitMs, readMemory, readPrivateBytes } from '../../../util/machine.js';
import { findRunawayPage, type Renderer } from './runaway-page.js';

/** Often, since a page can fill a gigabyte in a second. */
const SAMPLE_EVERY_MS = 200;
/** A tab that crashes this soon after a renderer was killed is taken to be its tab. */
const CRASH_FOLLOWS_WITHIN_MS = 3000;

interface ChromiumProcess {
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
  #readings = new Map<number, { bytes: number; waitMs: number }>();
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
    const [earlier, since] = [this.#readings, this.#sampledAt];
    const renderers: Renderer[] = [];
    let waitedMs = 0;
    this.#readings = new Map();
    this.#sampledAt = performance.now();
    this.memoryBytes = 0;
    for (const { id: pid, type } of this.#processes) {
      const now = { bytes: readPrivateBytes(pid), waitMs: readCpuWaitMs(pid) ?? 0 };
      const before = earlier.get(pid) ?? now;
      this.#readings.set(pid, now);
      this.memoryBytes += now.bytes;
      waitedMs += Math.max(0, now.waitMs - before.waitMs);
      if (type === 'renderer') renderers.push({ pid, bytes: now.bytes, grownBytes: now.bytes - before.bytes });
    }
    this.waitingForCpu = waitedMs / (this.#sampledAt - since);
    const runaway = findRunawayPage(renderers, readMemory());
    if (runaway) this.#kill(runaway.pid, runaway.cause);
  }

  async #list(): Promise<void> {
    if (this.#isListing) return;
    this.#isListing = true;
    this.#processes = await this.listProcesses().catch(() => []);
    this.#isListing = false;
  }

  #kill(pid: number, cause: string): void {
    this.#lastKill = { at: performance.now(), cause };
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It has just ended by itself.
    }
  }
}
