import type { Engine } from '../../engine/engine.js';
import { succeedsWithin } from '../../util/async.js';
import type { ChildMessage, SpiderLoad } from '../supervisor/protocol.js';

/** A spider with a top-level await delays other loads by at most this long. */
const TURN_MS = 1000;

/** Loads spiders one at a time and tells the supervisor which, so that a crash can be traced to its spider. */
export class Loads {
  #turn: Promise<unknown> = Promise.resolve();
  #underWay: SpiderLoad[] = [];

  constructor(
    private readonly engine: Engine,
    /** Tasks that were loading when a process died. A request may have caused it, so they now load exclusively. */
    private readonly quarantined: number[],
    private readonly send: (message: ChildMessage) => void,
  ) {}

  run<Result>(taskId: number, load: () => Promise<Result>): Promise<Result> {
    const loading = { taskId, exclusive: this.quarantined.includes(taskId) };
    const watched = (): Promise<Result> => this.#watch(loading, load);
    const before = this.#turn;
    const result = before.then(() => (loading.exclusive ? this.engine.runExclusively(watched) : watched()));
    this.#turn = before.then(() => succeedsWithin(TURN_MS, result));
    return result;
  }

  async #watch<Result>(loading: SpiderLoad, load: () => Promise<Result>): Promise<Result> {
    this.#underWay.push(loading);
    this.send({ type: 'loading', loading });
    try {
      return await load();
    } finally {
      this.#underWay = this.#underWay.filter((other) => other !== loading);
      this.send({ type: 'loading', loading: this.#underWay.at(-1) });
    }
  }
}
