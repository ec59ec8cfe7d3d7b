// The memory frontier is the model: the Redis one gets the same calls, and must give the same answers.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MemoryFrontier } from '../../../src/frontier/memory/memory-frontier.js';
import { Tables } from '../../../src/frontier/memory/tables.js';
import { RedisFrontier } from '../../../src/frontier/redis/redis-frontier.js';
import { sharedRedis, stoppedClock } from '../../support/redis.js';
import { FULL, SEED } from '../../support/size.js';
import { casesFor } from './arbitraries.js';
import { player } from './player.js';

// MODEL_RUNS searches further, and MODEL_SHRINK=1 cuts a failure down to its fewest calls.
const runsOf = (usual: number) => Number(process.env.MODEL_RUNS ?? (FULL ? 15 * usual : usual));

// A new run queues its seeds in the order of their hash, and a small hash keeps the order of insertion.
const redis = sharedRedis(['--hash-max-listpack-value', '4096']);
const setClock = stoppedClock(redis);

/** The memory frontier has no shared filter, so the models of the tasks that share one get the same table for it. */
class TablesWithFilter extends Tables {
  constructor(private readonly shared: Tables) {
    super();
  }

  override table<Value>(name: string) {
    return name === 'seen' ? this.shared.table<Value>(name) : super.table<Value>(name);
  }
}

async function openTask(task: number, { rules, partitions, sharers }, shared: Tables) {
  const stored = new RedisFrontier(redis, { task, tag: 't', partitions });
  await stored.create({ ...rules, shared: sharers ? { name: 'web', settings: '' } : undefined });
  const tables = new TablesWithFilter(shared);
  const [real, model] = [stored, new MemoryFrontier(rules, tables)].map((each) => player(each, { partitions }));
  return { real, model };
}

/** The model does not know that a shared filter leaves a page with no earlier date to the task that fetched it. */
const withoutDates = (steps) =>
  JSON.parse(JSON.stringify(steps, (key, value) => (key === 'lastmod' ? undefined : value)));

async function compare(given): Promise<void> {
  const steps = given.sharers ? withoutDates(given.steps) : given.steps;
  // A few seconds before midnight.
  let seconds = 86_395;
  await redis.flushall();
  await setClock(seconds * 1000);
  const shared = new Tables();
  const tasks = [await openTask(1, given, shared)];
  if (given.sharers > 1) tasks.push(await openTask(2, given, shared));
  const ending = [[0, { call: 'control', command: { action: 'cancel' } }], ...steps.slice(0, 5)];
  for (const [index, [task, step]] of [...steps, ...ending].entries()) {
    const { real, model } = tasks[task % tasks.length];
    if (step.call === 'wait') await setClock(++seconds * 1000);
    const shown = await real.play(step).catch((error) => {
      if (tasks.length < 2 || !step.command?.fresh || !/share the filter/.test(error.message)) throw error;
    });
    // The model does not know that a fresh start is refused while tasks share a filter.
    if (!shown) continue;
    expect(shown, `step ${index}`).toEqual(await model.play(step));
  }
  for (const { real, model } of tasks) expect(await real.end()).toEqual(await model.end());
}

test.each([
  ['one partition', false, 20],
  ['several partitions', true, 8],
])(
  'with %s, Redis answers as memory does, however calls are repeated, delayed and reordered',
  async (_, partitioned, runs) => {
    await fc.assert(fc.asyncProperty(casesFor(partitioned), compare), {
      seed: SEED,
      numRuns: runsOf(runs),
      endOnFailure: !process.env.MODEL_SHRINK,
    });
  },
  FULL ? 900_000 : undefined,
);
