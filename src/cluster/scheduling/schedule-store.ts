import type { RedisClient } from '../../redis/scripts.js';
import { key, runScript } from '../registry/scripts.js';
import type { Schedule } from './schedule.js';

export interface Trigger {
  schedule: Schedule;
  dueAt: number;
}

/** A start that waits for a task's parents. Its tick lets any number of workers carry it out once. */
export interface BlockedStart {
  tick: number;
  fresh?: boolean;
}

/** What a new task is entered in the agenda with. */
export type StartPlan = { blocked?: boolean } & Partial<Trigger>;

/** What is to happen to tasks later: schedules, and starts that wait for other tasks. Times are Redis's. */
export class ScheduleStore {
  constructor(private readonly redis: RedisClient) {}

  now(): Promise<number> {
    return this.#run('now');
  }

  /** In the order of their tasks, so that a parent fires before its dependants. */
  async firings(which: 'due' | 'all'): Promise<(Trigger & { id: number })[]> {
    const found = await this.#run<Record<string, Trigger>>('firings', { all: which === 'all' });
    return Object.entries(found).map(([id, firing]) => ({ id: Number(id), ...firing }));
  }

  async firingOf(id: number): Promise<Trigger | undefined> {
    const [schedule, dueAt] = await Promise.all([
      this.redis.hget(key('schedules'), String(id)),
      this.redis.zscore(key('firings'), String(id)),
    ]);
    return schedule && dueAt ? { schedule: JSON.parse(schedule), dueAt: Number(dueAt) } : undefined;
  }

  async schedule(id: number, firing: Trigger): Promise<void> {
    await this.#run('schedule', { id, ...firing });
  }

  /** False if it had none. */
  unschedule(id: number): Promise<boolean> {
    return this.#run('unschedule', { id });
  }

  /** Moves a schedule on from one firing, unless that is done already. With no next one, it ends. */
  async advance(id: number, from: number, dueAt: number | undefined): Promise<void> {
    await this.#run('advance', { id, from, dueAt });
  }

  async blocked(): Promise<(BlockedStart & { id: number })[]> {
    const starts = Object.entries(await this.redis.hgetall(key('blocked')));
    return starts.map(([id, json]) => ({ id: Number(id), ...JSON.parse(json) }));
  }

  async isBlocked(id: number): Promise<boolean> {
    return (await this.redis.hexists(key('blocked'), String(id))) === 1;
  }

  async block(id: number, start: Partial<BlockedStart>): Promise<void> {
    await this.#run('block', { id, ...start });
  }

  async unblock(id: number, tick: number): Promise<void> {
    await this.#run('unblock', { id, tick });
  }

  /** Puts off the deletion of a task whose `keep` has run out. */
  async reprieve(id: number, ms: number): Promise<void> {
    await this.#run('reprieve', { id, ms });
  }

  async #run<Result>(action: string, input: object = {}): Promise<Result> {
    return JSON.parse(String(await runScript(this.redis, 'agenda', { action, ...input })));
  }
}
