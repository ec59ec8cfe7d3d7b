// The item stage in Redis, where a step is worked out between two scripts and anything may happen in between.
import { expect, onTestFinished, test, vi } from 'vitest';
import { SYSTEM_ID } from '../../../src/frontier/queue-names.js';
import { RedisFrontier } from '../../../src/frontier/redis/redis-frontier.js';
import { readBreakdown } from '../../../src/frontier/redis/reports.js';
import { pickPartition } from '../../../src/frontier/redis/routing.js';
import { hashToId } from '../../../src/store/fingerprint.js';
import { sharedRedis, snapshot, stoppedClock } from '../../support/redis.js';
import { many } from '../contract/frontiers.js';
import { CHANGES, changesIn, gives, run, work } from '../contract/monitoring.js';
import { drive, item, pushed, RULES } from '../driver.js';

const redis = sharedRedis();
const setClock = stoppedClock(redis);
const NOW = 1_000_000;
let tasks = 0;
const outlastTurn = () => setClock(NOW + 5000);
const keyed = (id: string, key = id, content = 'same') => ({ ...item(id), key, content });

/** A task as two processes see it. */
async function open(rules = {}, partitions = 1) {
  await setClock(NOW);
  const address = { task: ++tasks, tag: `t${tasks}`, partitions };
  const [one, other] = [new RedisFrontier(redis, address), new RedisFrontier(redis, address)];
  await one.create({ ...RULES, ...rules });
  return [drive(one), drive(other)];
}

/** Stops a process before this action of the stage, until it is woken. */
function freezeBefore({ frontier }, action: string) {
  const [leader] = frontier.partitions;
  const runScript = leader.run.bind(leader);
  let [freeze, wake] = [() => {}, () => {}];
  const frozen = new Promise<void>((resolve) => (freeze = resolve));
  const woken = new Promise<void>((resolve) => (wake = resolve));
  vi.spyOn(leader, 'run').mockImplementation(async (script, input, ...args) => {
    if (script === 'stage' && input.action === action) {
      freeze();
      await woken;
    }
    return runScript(script, input, ...args);
  });
  return { frozen, wake };
}

async function commitPage(task, name: string, output: object) {
  await task.push(pushed(name));
  await task.done(await task.one(), output);
}

test('a task that needs no stage makes no step', async () => {
  const [task] = await open();
  const calls = vi.spyOn(task.frontier.partitions[0], 'run');
  await commitPage(task, 'p', { items: [item('a')], page: { id: hashToId('p'), archived: '{"at":1}' } });
  expect(await task.itemIds()).toEqual(['a']);
  expect((await task.maintain()).state).toBe('finished');
  expect(calls.mock.calls.map(([script]) => script)).not.toContain('stage');
});

test.each(['read', 'apply'])('a process that wakes before its %s repeats nothing', async (action) => {
  const [task, other] = await open(CHANGES);
  const { frozen, wake } = freezeBefore(task, action);
  const output = gives('p', ['a']);
  await commitPage(task, 'p', { ...output, items: [...output.items, item('no key')] });
  await frozen;
  expect(await other.maintain()).toMatchObject({ state: 'running', progress: { items: 0 } });
  await outlastTurn();
  expect(await other.maintain()).toMatchObject({ state: 'finished', progress: { items: 2 } });
  wake();
  await task.catchUp();
  expect(await task.itemIds()).toHaveLength(2);
  expect(await changesIn(task)).toEqual(['added a']);
});

test('a step that is slow gets a longer turn each time that it is taken over', async () => {
  const [task, other] = await open();
  const [first, second] = [freezeBefore(task, 'apply'), freezeBefore(other, 'apply')];
  await commitPage(task, 'p', { items: [keyed('a')] });
  await first.frozen;
  await outlastTurn();
  const caughtUp = other.catchUp();
  await second.frozen;
  await setClock(NOW + 8000);
  first.wake();
  expect((await task.maintain()).progress.items).toBe(0);
  second.wake();
  await caughtUp;
  expect(await task.itemIds()).toEqual(['a']);
});

test('a step that a replaced master began writes nothing to its successor', async () => {
  const [task, other] = await open();
  await task.push(pushed('p'));
  const lease = await task.one();
  const failOver = await snapshot(redis, '*');
  const { frozen, wake } = freezeBefore(task, 'apply');
  await task.done(lease, { items: [keyed('lost with its commit', 'k')] });
  await frozen;
  await failOver();
  wake();
  await task.catchUp();
  await other.done(lease, { items: [keyed('again', 'k')] });
  await other.catchUp();
  expect(await task.itemIds()).toEqual(['again']);
});

test('a step that began before a fresh start does not judge by the keys that it forgot', async () => {
  const [task, other] = await open();
  await commitPage(task, 'p', { items: [keyed('first', 'k')] });
  await task.catchUp();
  const { frozen, wake } = freezeBefore(task, 'apply');
  await commitPage(task, 'q', { items: [keyed('second', 'k')] });
  await frozen;
  const [leader] = other.frontier.partitions;
  await leader.run('control', { action: 'abort', reason: 'asked', token: 'abort' });
  await other.frontier.control({ action: 'start', fresh: true });
  wake();
  await task.catchUp();
  expect(await task.itemIds()).toEqual(['first', 'second']);
});

test('a review whose steps a failover lost is made again', async () => {
  const [task] = await open({ checks: true, hold: true });
  await commitPage(task, 'p', { items: [item('a')] });
  await task.catchUp();
  const review = await task.one();
  const failOver = await snapshot(redis, '*');
  while (await task.frontier.review.accept(review, true));
  await failOver();
  await task.done(review, { verdict: {} });
  const again = await task.one();
  expect(again.id).toBe(SYSTEM_ID.review);
  while (await task.frontier.review.accept(again, true));
  await task.done(again, { verdict: {} });
  expect([(await task.maintain()).state, await task.itemIds()]).toEqual(['finished', ['a']]);
});

test('items with no key do not overtake those that wait, and all count towards maxBacklog', async () => {
  const [task, other] = await open({ sinks: ['db'], maxBacklog: 2 });
  await task.push(pushed('p'), pushed('q'), pushed('r'));
  const [p, q] = await task.claim(2);
  const { frozen, wake } = freezeBefore(task, 'apply');
  await task.done(p, { items: [keyed('parent')] });
  await frozen;
  await task.done(q, { items: [item('child')] });
  expect(await other.claim()).toEqual([]);
  wake();
  await task.catchUp();
  expect(await task.itemIds()).toEqual(['parent', 'child']);
});

test('cancel leaves no committed item behind', async () => {
  const [task, other] = await open();
  const { frozen, wake } = freezeBefore(task, 'read');
  onTestFinished(wake);
  await commitPage(task, 'p', { items: [keyed('a')] });
  await frozen;
  await other.frontier.control({ action: 'cancel' });
  expect(await other.itemIds()).toEqual(['a']);
});

test('the stage works in a full Redis', async () => {
  const [task] = await open({ ...CHANGES, checks: true, hold: true });
  await redis.config('SET', 'maxmemory', '1');
  onTestFinished(async () => void (await redis.config('SET', 'maxmemory', '0')));
  await run(task, { p: gives('p', ['a', 'b']) });
  await run(task, { p: gives('p', ['a']) });
  expect([await changesIn(task, 1), await changesIn(task)]).toEqual([['added a', 'added b'], ['removed b']]);
});

test('a key that the pages of all partitions give is stored once, and counted once for its route', async () => {
  const [task] = await open({}, 3);
  await run(task, Object.fromEntries(many(12).map((name) => [name, { items: [keyed(name, 'k')] }])));
  expect(await task.itemIds()).toHaveLength(1);
  expect(await task.frontier.stats()).toMatchObject({ item_scraped_count: 1, item_duplicate_count: 11 });
  expect(await readBreakdown(task.frontier.partitions, 'route')).toMatchObject([{ pages: 12, items: 1 }]);
});

test('every partition stops while the sinks are behind with the items of all', async () => {
  const [task] = await open({ sinks: ['db'], maxBacklog: 6 }, 3);
  const elsewhere = many(40).filter((name) => pickPartition(hashToId(name), 3) > 0);
  await task.push(...elsewhere.map((name) => pushed(name)));
  const site = Object.fromEntries(elsewhere.map((name) => [name, { items: [keyed(name)] }]));
  expect(await task.crawl(site)).toHaveLength(6);
  await task.deliver('db', 6);
  expect(await task.crawl(site)).toHaveLength(6);
});

test('a page that becomes a page of another partition loses its items', async () => {
  const [task] = await open(CHANGES, 3);
  const target = many(9).find((name) => pickPartition(hashToId(name), 3) !== pickPartition(hashToId('old'), 3));
  await run(task, { old: gives('old', ['a']) });
  await run(task, { old: { ...gives('old', ['b']), landedOn: hashToId(target) } });
  expect(await changesIn(task)).toEqual(['added b', 'removed a']);
});

test('while one page is held, the items of others go straight to the outbox', async () => {
  const [task] = await open();
  const { frozen, wake } = freezeBefore(task, 'begin');
  await task.push(pushed('p'), pushed('q'));
  const [p, q] = await task.claim();
  await task.frontier.commit({ lease: p, result: 'done', items: [{ ...item('a'), heldIn: 'suspects' }] });
  await frozen;
  await task.frontier.commit({ lease: q, result: 'done', items: [item('b')] });
  expect(await task.itemIds()).toEqual(['b']);
  wake();
});

test('another process finishes a release whose client stopped', async () => {
  const [client, worker] = await open({ checks: true, hold: true });
  await run(worker, { p: { items: [item('a')] } }, { failure: 'checks failed: few' });
  const { frozen, wake } = freezeBefore(client, 'apply');
  const releasing = client.frontier.control({ action: 'release' });
  await frozen;
  await outlastTurn();
  await expect.poll(async () => (await worker.maintain()).held).toBeUndefined();
  await work(worker, {});
  expect(await worker.frontier.status()).toMatchObject({ state: 'finished', held: undefined });
  wake();
  await releasing;
  expect(await worker.itemIds()).toEqual(['a']);
});

test('much that format 1 held keeps its order and its run, and goes page by page', async () => {
  const [task] = await open({ checks: true, hold: true });
  const [leader] = task.frontier.partitions;
  await run(task, { p1: {} }, { failure: 'checks failed: few' });
  for (const name of many(9)) {
    const output = { items: [{ ...item(name), json: `"${'x'.repeat(100_000)}"` }], page: { id: hashToId(name) } };
    await redis.xadd(leader.key('held'), '*', 'output', JSON.stringify(output));
  }
  await redis.set(leader.key('state'), (await redis.get(leader.key('state'))).replace('{', '{"held":9,'));
  await run(task, { p1: { items: [item('new')] } });
  const held = [];
  for await (const batch of task.frontier.held.read()) held.push(...batch.map(({ id, run }) => [id, run]));
  expect(held).toEqual(many(9).flatMap((name) => (name === 'p1' ? [] : [[name, 1]])));
  expect([await task.itemIds(), (await task.frontier.status()).held]).toEqual([['new'], 8]);
});
