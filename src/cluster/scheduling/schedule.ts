import { Cron } from 'croner';
import * as z from 'zod';
import { InputError, readMessage } from '../../util/errors.js';
import { knownTimeZone } from '../../util/time-zone.js';

/** This is a stored format: only add to it. */
export type Schedule = { everyMs: number } | { cron: string; timeZone: string };

export interface ScheduleOptions {
  /** Starts a run this often, from now. At least 1000. */
  everyMs?: number;
  /** Five fields, or six with seconds first. */
  cron?: string;
  /** The time zone of `cron`, such as "Europe/Berlin". The default is UTC. */
  timeZone?: string;
}

export const scheduleOptions = {
  everyMs: z.int().min(1000, 'a schedule fires at most once a second').max(1e12).optional(),
  cron: z.string().trim().optional(),
  timeZone: z.string().trim().optional(),
};

export function parseSchedule({ everyMs, cron, timeZone }: ScheduleOptions): Schedule | undefined {
  if (cron === undefined) {
    if (timeZone !== undefined)
      throw new InputError('a time zone only applies to a cron expression; add one, or leave the time zone out');
    return everyMs === undefined ? undefined : { everyMs };
  }
  if (everyMs !== undefined) throw new InputError('give an interval or a cron expression, not both');
  const schedule = { cron, timeZone: checkedZone(timeZone ?? 'UTC') };
  let first: number | undefined;
  try {
    first = nextTrigger(schedule, Date.now());
  } catch (error) {
    const cause = readMessage(error)
      .replace(/^CronPattern: /, '')
      .replace(/\.$/, '');
    throw new InputError(
      `"${cron}" is not a valid cron expression (${cause}); write five fields, such as "30 6 * * 1-5"`,
    );
  }
  if (first === undefined) throw new InputError(`"${cron}" would never fire; check its day and month`);
  return schedule;
}

function checkedZone(timeZone: string): string {
  const known = knownTimeZone(timeZone);
  if (known) return known;
  throw new InputError(`"${timeZone}" is not a known time zone; give a name such as Europe/Berlin or UTC`);
}

/**
 * The first due time after `now`. Missed times are skipped. An interval stays aligned with `last`, so it does not
 * drift.
 */
export function nextTrigger(schedule: Schedule, now: number, last = now): number | undefined {
  if ('everyMs' in schedule) return now + schedule.everyMs - ((now - last) % schedule.everyMs);
  return createCron(schedule).nextRun(new Date(now))?.getTime();
}

/** The latest due time up to `now`, for a schedule that has been due since `dueAt`. */
export function latestTrigger(schedule: Schedule, now: number, dueAt: number): number {
  if ((nextTrigger(schedule, dueAt) ?? Number.POSITIVE_INFINITY) > now) return dueAt;
  if ('everyMs' in schedule) return now - ((now - dueAt) % schedule.everyMs);
  // previousRuns excludes the time that it is given, and cron times are whole seconds, so ask about the next second.
  const [latest] = createCron(schedule).previousRuns(1, new Date(now - (now % 1000) + 1000));
  return Math.max(dueAt, Math.min(now, latest?.getTime() ?? dueAt));
}

/** By default, croner treats a list or range of times as an interval, which a clock change would skip or repeat. */
function createCron({ cron, timeZone }: { cron: string; timeZone: string }): Cron {
  return new Cron(cron, { timezone: timeZone, fixedTimeRule: 'no-wildcard' });
}
