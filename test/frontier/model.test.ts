import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MemoryFrontier } from '../../src/frontier/memory/memory-frontier.js';
import { EVENT_HOOK_QUEUE, RUN_HOOK_QUEUE, START_QUEUE } from '../../src/frontier/queue-names.js';
import { RedisFrontier } from '../../src/frontier/redis/redis-frontier.js';
import { idOf } from '../../src/store/fingerprint.js';
import { sharedRedis, stoppedClock } from '../support/redis.js';
import { drive, item, link } from './driver.js';

// MODEL_SEED and MODEL_RUNS search further, and MODEL_SHRINK=1 cuts a failure down to its fewest calls.
const SEED = Number(process.env.MODEL_SEED ?? 1);
const RUNS = Number(process.env.MODEL_RUNS ?? 50);
const QUEUES = ['page', 'other', START_QUEUE, RUN_HOOK_QUEUE, EVENT_HOOK_QUEUE];

// A new run queues its roots in the order of their hash, and a small hash keeps the order of insertion.
const redis = sharedRedis(['--hash-max-listpack-value', '4096']);
const setClock = stoppedClock(redis);

const oneOf = fc.constantFrom;
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const weighted = (...choices) =>
  fc.oneof(...choices.map(([weight, fields]) => ({ weight, arbitrary: fc.record(fields) })));
const name = oneOf(...'abcdefgh');
const ms = oneOf(0, 1000, 3000);
const entry = (origin) =>
  fc
    .record({
      data: name,
      queue: oneOf('page', 'other'),
      host: oneOf('a.test', 'b.test'),
      priority: oneOf(0, 1, -1),
      depth: origin === 'link' ? fc.nat(3) : oneOf(0),
      filter: oneOf('task', 'run', 'none'),
      root: fc.boolean(),
      category: maybe(oneOf('world news', 'sport')),
      paging: fc.boolean(),
    })
    .map((fields) => link(fields.data, { ...fields, origin, root: fields.root && fields.filter === 'run' }));
const few = (arbitrary) => fc.array(arbitrary, { maxLength: 3 });
const keyed = fc
  .tuple(name, maybe(oneOf('k', 'l')), oneOf('x', 'y'))
  .map(([id, key, content]) => ({ ...item(id), key, content }));
const invalidInput = fc
  .record({ data: name, keptUntil: maybe(oneOf('run', 'fresh', 'retry')), retry: maybe(entry('link')) })
  .map((fields) => ({ id: `reject ${fields.data}`, error: 'not a URL', ...fields }));

const rules = fc.record({
  order: oneOf('priority', 'fifo', 'lifo'),
  hostConcurrency: oneOf(1, 2, 8),
  seeded: fc.boolean(),
  hooks: maybe(fc.record({ runStarted: fc.boolean(), runFinished: fc.boolean(), requestFailed: fc.boolean() })),
  maxDepth: maybe(oneOf(1, 2)),
  maxPages: maybe(oneOf(2, 5)),
  sinks: maybe(oneOf(['sink'])),
  maxBacklog: maybe(oneOf(3)),
  stopEarly: fc.boolean(),
  adaptive: maybe(fc.record({ maxRuns: oneOf(2, 8), minMs: maybe(oneOf(2000)), maxMs: maybe(oneOf(5000)) })),
});
const done = {
  result: oneOf('done'),
  entries: few(entry('link')),
  items: few(keyed),
  landedOn: maybe(name.map(idOf)),
  revisitMs: maybe(oneOf(1000, 3000)),
  listedIds: maybe(fc.subarray(['m', 'n'].map(idOf), { minLength: 1 })),
};
const result = weighted(
  [6, done],
  [1, { result: oneOf('skipped') }],
  [1, { result: oneOf('retry'), afterMs: ms }],
  [2, { result: oneOf('failed'), error: oneOf('HTTP 500'), permanent: fc.boolean() }],
  [2, { result: oneOf('crashed'), error: oneOf('died') }],
  [1, { result: oneOf('released'), backoffMs: maybe(ms) }],
);
const command = weighted(
  [4, { action: oneOf('start'), fresh: fc.boolean() }],
  [8, { action: oneOf('retry', 'resume') }],
  [1, { action: oneOf('start', 'abort'), reason: oneOf('asked'), idempotencyKey: oneOf(1, 2, 3) }],
  [2, { action: oneOf('pause', 'abort'), reason: oneOf('asked') }],
);
const added = oneOf('push', 'push', 'start').chain((origin) => few(entry(origin)));
const step = weighted(
  [8, { call: oneOf('claim'), limit: oneOf(1, 2, 5), leaseMs: ms, queues: oneOf(QUEUES, QUEUES, ['page']) }],
  [2, { call: oneOf('claim'), limit: oneOf(1), leaseMs: ms, queues: oneOf(QUEUES), quarantined: oneOf(true) }],
  [12, { call: oneOf('commit'), pick: fc.nat(), late: oneOf(false, false, false, true), result }],
  [1, { call: oneOf('renew'), leaseMs: ms }],
  [4, { call: oneOf('add'), entries: added, rejects: maybe(few(invalidInput)), serial: maybe(name) }],
  [3, { call: oneOf('control'), command }],
  [4, { call: oneOf('maintain', 'wait') }],
  [1, { call: oneOf('deliver', 'history') }],
  [2, { call: oneOf('rerun'), result }],
);

/** Makes the calls on one frontier, and gives what each showed. Leases are picked by place, since tokens differ. */
function player(frontier, { sinks }) {
  const driver = drive(frontier);
  const [all, open] = [[], []];
  const history = async (span) =>
    (await frontier.history(span)).map((row) => `${row.period} ${row.category} ${row.fetched} ${row.new}`).sort();
  const calls = {
    async claim(claim) {
      const { leases, readyInMs } = await frontier.claim(claim);
      all.push(...leases);
      open.push(...leases);
      // A job's data is JSON, whose keys Lua writes in any order.
      const shown = leases.map(({ token, data, ...rest }) => ({
        ...rest,
        data: data[0] === '{' ? JSON.parse(data) : data,
      }));
      return { shown, readyInMs };
    },
    commit({ pick, late, result }) {
      const lease = late ? all[pick % all.length] : open.splice(pick % open.length, 1)[0];
      return lease && frontier.commit({ lease, ...result, stats: { commits: 1 } });
    },
    async renew({ leaseMs }) {
      const lost = await frontier.renew(all, leaseMs);
      return all.map(({ token }) => lost.includes(token));
    },
    add: ({ entries, rejects, serial }) => frontier.add({ entries, rejects }, serial && { sender: 'intake', serial }),
    control: ({ command }) => frontier.control(command),
    maintain: driver.maintain,
    wait() {},
    history: async () => ({ runs: await history('run'), days: await history('day') }),
    /** What concerns later runs is seldom reached by single calls. */
    async rerun({ result }) {
      const shown = [];
      for (let turn = 0; turn < 3; turn++) {
        for (const lease of open.splice(0)) await frontier.commit({ lease, ...(turn ? { result: 'done' } : result) });
        shown.push(await calls.claim({ queues: QUEUES, limit: 8, leaseMs: 3000 }));
      }
      return [shown, await frontier.control({ action: 'start' })];
    },
    async deliver() {
      if (!sinks || !(await frontier.status()).sinks.sink.backlog) return;
      await frontier.items.acknowledge(await driver.deliver('sink', 2));
    },
  };
  const plain = (value) => JSON.parse(JSON.stringify(value, (key, member) => (key === 'cursor' ? undefined : member)));
  return {
    async play(step) {
      const result = await calls[step.call](step);
      return plain({ result, status: await frontier.status() });
    },
    async end() {
      const failures = (await driver.failures()).map(({ data, ...rest }) => ({
        ...rest,
        data: data[0] === '{' ? JSON.parse(data) : data,
      }));
      const tallies = await calls.history();
      return {
        tallies,
        stats: await frontier.stats(),
        items: await driver.itemIds(),
        failures: new Set(plain(failures)),
      };
    },
  };
}

test('the Redis frontier answers as the memory one does, however calls are repeated, delayed and reordered', async () => {
  const steps = fc.array(step, { maxLength: 200, size: 'max' });
  const property = fc.asyncProperty(rules, steps, async (rules, steps) => {
    // A few seconds before midnight.
    let seconds = 86_395;
    const tick = () => setClock(++seconds * 1000);
    await redis.flushall();
    await tick();
    const stored = new RedisFrontier(redis, { task: 1, tag: 't' });
    await stored.create(rules);
    const [real, model] = [player(stored, rules), player(new MemoryFrontier(rules), rules)];
    const ending = [{ call: 'control', command: { action: 'cancel' } }, ...steps.slice(0, 5)];
    for (const [index, step] of [...steps, ...ending].entries()) {
      if (step.call === 'wait') await tick();
      expect(await real.play(step), `step ${index}`).toEqual(await model.play(step));
    }
    expect(await real.end()).toEqual(await model.end());
  });
  await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: !process.env.MODEL_SHRINK });
});
