import { setTimeout as sleep } from 'node:timers/promises';
import { createContext, Script } from 'node:vm';
import { errorCode, FailRequest } from '../util/errors.js';

/** Half the time after which a worker takes a blocked process for hung, and kills it with all its pages. */
const MAX_READING_MS = 5000;
const SLOW_PAGE_MS = 100;
const STEPS_BETWEEN_CHECKS = 50_000;

const callWork = new Script('work()');
let sandbox: { work?: () => unknown } | undefined;

let pause: Promise<void> | undefined;

class OutOfTime extends Error {}

/** Set from a slow page until the process's timers have run. A page waits for it, or several in a row would look like a hang. */
export const findPause = (): Promise<void> | undefined => pause;

async function letTimersRun(): Promise<void> {
  await sleep(1);
  pause = undefined;
}

/** The time that one page's readers have left. They block the process, and some take time by the square of a page's size. */
export class ReadingTime {
  #spentMs = 0;
  #cpuMs = 0;
  #deadline = 0;
  #steps = 0;

  constructor(private readonly limitMs = MAX_READING_MS) {}

  /** Runs work that is short, or that calls `spend` as it goes. */
  measure<Result>(reader: string, work: () => Result): Result {
    const [start, cpu] = [performance.now(), process.cpuUsage()];
    const account = (): void => {
      const { user, system } = process.cpuUsage(cpu);
      this.#cpuMs += (user + system) / 1000;
      this.#spentMs += performance.now() - start;
      if (this.#spentMs > SLOW_PAGE_MS) pause ??= letTimersRun();
    };
    this.#deadline = start + this.limitMs - this.#spentMs;
    try {
      if (start >= this.#deadline) throw new OutOfTime();
      const result = work();
      account();
      return result;
    } catch (error) {
      account();
      const isLate = error instanceof OutOfTime || errorCode(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
      throw isLate ? this.#tooSlow(reader) : error;
    }
  }

  /** A step is about one look at a node. */
  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps < STEPS_BETWEEN_CHECKS) return;
    this.#steps = 0;
    if (performance.now() > this.#deadline) throw new OutOfTime();
  }

  /** Runs work that can't count its steps, such as a library's. It may be stopped anywhere, so it must load no module. */
  interrupt<Result>(reader: string, work: () => Result): Result {
    return this.measure(reader, () => {
      sandbox ??= createContext();
      sandbox.work = work;
      try {
        return callWork.runInContext(sandbox, { timeout: Math.max(1, Math.ceil(this.#deadline - performance.now())) });
      } finally {
        sandbox.work = undefined;
      }
    });
  }

  #tooSlow(reader: string): Error {
    const cause = `${reader} went past the limit of ${this.limitMs / 1000} s for reading one page`;
    // With so little of a core, the page may not be at fault, so it is tried again.
    if (this.#cpuMs < this.#spentMs / 3) return new Error(`${cause}, on an overloaded machine; give it less work`);
    return new FailRequest(`${cause}; read a smaller part of it, or use a simpler query`);
  }
}
