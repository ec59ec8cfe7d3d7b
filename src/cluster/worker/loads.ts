import type { Engine } from '../../engine/engine.js';
import { succeedsWithin } from '../../util/async.js';
import type { ChildMessage, Loading } from '../supervisor/protocol.js';

/** A spider that awaits something at its top level holds the others up for no longer than this. */
const TURN_MS = 1000;

/** Loads spiders one at a time and tells the supervisor which, so that it knows whom to blame for a death. */
export class Loads {
  #turn: Promise<unknown> = Promise.resolve();
  #underWay: Loading[] = [];

  constructor(
    private readonly engine: Engine,
    /** Tasks that were loading when a process died. A request may have been the cause, so they now load alone. */
    private readonly suspects: number[],
    private readonly report: (report: ChildMessage) => void,
  ) {}

  run<Result>(taskId: number, load: () => Promise<Result>): Promise<Result> {
    const loading = { taskId, alone: this.suspects.includes(taskId) };
    const watched = (): Promise<Result> => this.#watch(loading, load);
    const before = this.#turn;
    const result = before.then(() => (loading.alone ? this.engine.runExclusively(watched) : watched()));
    this.#turn = before.then(() => succeedsWithin(TURN_MS, result));
    return result;
  }

  async #watch<Result>(loading: Loading, load: () => Promise<Result>): Promise<Result> {
    this.#underWay.push(loading);
    this.report({ type: 'loading', loading });
    try {
      return await load();
    } finally {
      this.#underWay = this.#underWay.filter((other) => other !== loading);
      this.report({ type: 'loading', loading: this.#underWay.at(-1) });
    }
  }
}
