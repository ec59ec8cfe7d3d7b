// The shapes of the API's answers. A later release may add fields.
import * as z from 'zod';
import { PARAM_TYPES } from '../spider/settings/params.js';
import { CHANGE_KINDS } from '../store/change.js';

const count = z.int().min(0);
const time = z.iso.datetime();
const flag = (description: string): z.ZodOptional<z.ZodLiteral<true>> =>
  z.literal(true).optional().describe(description);
const anyObject = z.record(z.string(), z.unknown());

export const STATES = ['waiting', 'running', 'paused', 'finished', 'failed', 'cancelled'] as const;

export const errorSchema = z
  .object({
    error: z.string().describe('The cause, and the fix'),
    taskid: count.optional().describe('The task that this Idempotency-Key started, with another request'),
  })
  .meta({ id: 'Error' });

export const spiderSchema = z
  .object({
    name: z.string(),
    version: z.string().describe('A hash of its code'),
    deployedAt: time,
    job: flag('It is a job, and crawls nothing'),
    params: z
      .record(
        z.string(),
        z.object({
          type: z.enum(PARAM_TYPES),
          required: z.boolean(),
          default: z.union([z.string(), z.number(), z.boolean()]).optional(),
          description: z.string().optional(),
        }),
      )
      .nullable()
      .describe('Null if it declares none, and so takes any'),
  })
  .meta({ id: 'Spider' });

const warning = z
  .object({ check: z.string(), message: z.string(), route: z.string().optional(), field: z.string().optional() })
  .meta({ id: 'Warning' });

const cause = z
  .object({
    kind: z.string(),
    count,
    message: z.string().describe('One line, with the count, the example and the fix'),
    example: z.string().optional(),
    incomplete: z.boolean().describe('Whether it makes the run incomplete. If not, it only explains'),
  })
  .meta({ id: 'Cause' });

const outcome = {
  complete: z.boolean().optional().describe('Absent until the run has ended, and its sinks have answered'),
  causes: z.array(cause).describe('Why the run is incomplete, or gave little'),
};

const progress = { pages: count, items: count, failures: count };
const runProgress = { ...progress, gone: count.optional().describe('Followed or revisited pages that are gone') };
const schedule = {
  everyMs: count.optional(),
  cron: z.string().optional(),
  timeZone: z.string().optional(),
  next: time,
};

const store = z
  .object({
    fill: z.number(),
    usedBytes: z.number().optional(),
    limitBytes: z.number().optional(),
    pressure: z.enum(['nearly full', 'full']).optional(),
    warning: z.string().optional(),
  })
  .meta({ id: 'Store', description: 'How full Redis is, if it has a limit' });

export const taskSchema = z
  .object({
    taskid: count,
    name: z.string(),
    version: z.string().describe('A hash of its code'),
    params: z.record(z.string(), z.string()).describe('Those that it was given, with secrets masked'),
    job: flag('It is a job, so what progress counts as pages are shards'),
    state: z.enum(STATES),
    reason: z.string().optional().describe('Why it is paused or has failed'),
    waitReason: z.string().optional().describe('Why it is not moving, if it has work to do'),
    done: z.boolean().describe('Its run has ended, no pushed URL is waiting, and its sinks have every item'),
    run: count,
    progress: z.object(runProgress).describe('Of the latest run'),
    ...outcome,
    errorStreak: z
      .object({ attempts: count, error: z.string() })
      .optional()
      .describe('While it runs: the attempts that have failed since a page last succeeded, and the latest error'),
    queued: count,
    inFlight: count,
    failed: count.describe('The entries of the failed list, other than gone pages'),
    gone: count.optional().describe('The gone pages on that list'),
    cutOff: count.describe('Requests that a limit left for a later run'),
    held: count.optional().describe('The items of all runs that wait for a review, or for release or discard'),
    released: flag('Its latest run was accepted by release'),
    decided: z
      .object({ run: count, items: count })
      .optional()
      .describe('Only in the answer to release or discard: the run, and how many items were held'),
    warnings: z.array(warning).describe('Of the latest run'),
    sinks: z.array(z.object({ name: z.string(), backlog: count, error: z.string().optional() })),
    itemsLeave: flag('Sinks take its items out of Redis'),
    startKey: z.string().optional(),
    pushesGoTo: count.optional().describe('The newer task that has taken over its start key'),
    weight: z.number(),
    priority: z.int(),
    on: z.string().optional(),
    after: z.array(count).optional(),
    blocked: flag('Its next run waits for the tasks in after'),
    schedule: z.object(schedule).optional(),
    store: store.optional(),
    stats: z.record(z.string(), z.union([z.number(), z.string()])).describe('Totals over all runs'),
  })
  .meta({ id: 'Task', description: 'As "crawl-cluster stat --json" prints it, which has further fields' });

export const runSchema = z
  .object({
    run: count,
    state: z.enum(STATES),
    reason: z.string().optional().describe('Why it failed'),
    startedAt: time.optional(),
    finishedAt: time.optional(),
    ...runProgress,
    ...outcome,
    newPages: count.describe('Pages that are no lists, and that no earlier run had fetched'),
    warnings: z.array(warning),
  })
  .meta({ id: 'Run' });

const totals = z.array(z.object({ name: z.string(), ...progress }));

export const breakdownSchema = z
  .object({
    routes: totals,
    hosts: totals,
    categories: z.array(z.object({ name: z.string(), fetched: count, new: count })),
  })
  .meta({ id: 'Breakdown', description: 'Totals over all runs, the busiest first' });

export const workerSchema = z
  .object({
    name: z.string(),
    processes: count,
    browsers: count,
    browserSlots: count,
    concurrency: count,
    inFlight: count,
    load: z.number(),
    memoryBytes: z.number(),
    openBrowsers: count,
    browserMemoryBytes: z.number(),
  })
  .meta({ id: 'Worker' });

export const scheduleSchema = z.object({ taskid: count, name: z.string(), ...schedule }).meta({ id: 'Schedule' });

export const ratesSchema = z
  .array(z.object({ time: z.number(), pages: z.number(), items: z.number(), errors: z.number() }))
  .meta({ id: 'Rates', description: 'Rates a second over the last five minutes, oldest first' });

export const statusSchema = z
  .object({
    active: z
      .array(
        z.object({
          taskid: count,
          running: z.boolean(),
          queued: count,
          inFlight: count,
          pageRates: z.array(z.number()),
        }),
      )
      .describe('The tasks that may have work, each with its latest pages a second'),
    taskCount: count,
    unfinished: z.array(count).describe('The tasks that wait, run, are paused or hold items, newest first'),
    rates: ratesSchema,
    store: store.optional(),
  })
  .meta({ id: 'Status' });

const cursor = z.string().describe('Give it as "after" to go on from this line');

export const itemLine = z
  .object({ cursor: cursor.optional(), run: count, type: z.string(), item: anyObject })
  .meta({ id: 'ItemLine' });

export const failedLine = z
  .object({
    cursor: cursor.optional(),
    error: z.string(),
    run: count,
    url: z.string().optional().describe('Of a request'),
    method: z.string().optional(),
    route: z.string().optional(),
    attempts: count.optional(),
    stack: z.string().optional(),
    gone: flag('The site no longer has the page, so it does not count as failed'),
    snapshot: z.object({ id: z.string(), time: z.number(), screenshot: z.boolean(), html: z.boolean() }).optional(),
    sink: z.string().optional().describe('Of an item that this sink refused'),
    type: z.string().optional(),
    item: anyObject.optional(),
  })
  .meta({ id: 'FailedLine' });

export const changeLine = z
  .object({
    cursor,
    change: z.enum(CHANGE_KINDS),
    type: z.string(),
    key: anyObject,
    run: count,
    at: time,
    item: anyObject.nullable(),
    before: anyObject.nullable(),
    fields: z.array(z.string()),
  })
  .meta({ id: 'ChangeLine' });

export const logLine = z
  .object({ cursor, time: z.number(), level: z.string(), worker: z.string(), msg: z.string(), fields: anyObject })
  .meta({ id: 'LogLine' });

export type ErrorBody = z.output<typeof errorSchema>;
export type Sample = z.output<typeof ratesSchema>[number];
export type Run = z.output<typeof runSchema>;
export type Status = z.output<typeof statusSchema>;
export type Breakdown = z.output<typeof breakdownSchema>;
export type FailedLine = z.output<typeof failedLine>;
