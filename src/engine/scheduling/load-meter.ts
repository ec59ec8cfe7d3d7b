import { performance } from 'node:perf_hooks';
import type { BrowserLoad } from '../../fetch/browser/pool/browser-pool.js';
import { measureSpareBytes, readCpuWaitMs, readIdleMs } from '../../util/machine.js';
import type { Load } from './slot-count.js';

/** What a tab is taken to need until the open ones show that it is more. */
const LEAST_TAB_BYTES = 64 * 2 ** 20;
/** Pages that began together also rest together, so a reading counts only this much against the earlier ones. */
const WEIGHT = 0.4;

/** Measures how this process and its browsers do on the machine. */
export class LoadMeter {
  #counters = readCounters();
  #load: Load | undefined;

  read(taken: number, working: number, { memoryBytes, waitingForCpu }: BrowserLoad): Load {
    const [last, now] = [this.#counters, readCounters()];
    const elapsedMs = now.at - last.at;
    const pages = Math.max(1, taken);
    const cpuUse = 1 - (now.idleMs - last.idleMs) / elapsedMs;
    const waiting = waitingForCpu + (now.waitMs - last.waitMs) / elapsedMs;
    this.#counters = now;
    this.#load = {
      taken,
      working,
      cpuUse: this.#smooth('cpuUse', cpuUse),
      cpuWait: this.#smooth('cpuWait', Number.isNaN(waiting) ? estimateWait(cpuUse) : waiting / pages),
      loopUse: this.#smooth('loopUse', performance.eventLoopUtilization(now.loop, last.loop).utilization),
      spareTabs: measureSpareBytes() / Math.max(LEAST_TAB_BYTES, memoryBytes / pages),
    };
    return this.#load;
  }

  #smooth(field: keyof Load, reading: number): number {
    const share = Math.min(Math.max(reading, 0), 1);
    return WEIGHT * share + (1 - WEIGHT) * (this.#load?.[field] ?? share);
  }
}

/** For a system that does not say how long threads wait: hardly at all until the CPU is nearly full. */
function estimateWait(cpuUse: number): number {
  return cpuUse ** 4 / 2;
}

function readCounters() {
  const waitMs = readCpuWaitMs(process.pid) ?? Number.NaN;
  return { at: performance.now(), loop: performance.eventLoopUtilization(), idleMs: readIdleMs(), waitMs };
}
