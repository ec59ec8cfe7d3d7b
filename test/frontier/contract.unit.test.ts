import { describe, expect, test } from 'vitest';
import { MAX_CRASHES, systemRequestOf } from '../../src/frontier/frontier.js';
import { MemoryFrontier } from '../../src/frontier/memory/memory-frontier.js';
import { EVENT_HOOK_QUEUE, SITEMAP_QUEUE, START_QUEUE } from '../../src/frontier/queue-names.js';
import { RedisFrontier } from '../../src/frontier/redis/redis-frontier.js';
import { idOf } from '../../src/store/fingerprint.js';
import { TaskGone } from '../../src/store/task-gone.js';
import { REVALIDATION_NAMESPACE } from '../../src/store/task-kv.js';
import { sharedRedis } from '../support/redis.js';
import { drive, item, link, list, names, pushed, pushedList, RULES, until } from './driver.js';

const HOUR = 3_600_000;
const FAILED = { result: 'failed', error: 'HTTP 500' };
const many = (length: number, prefix = 'p') => Array.from({ length }, (_, index) => `${prefix}${index}`);
const links = (...pages: string[]) => ({ entries: pages.map((page) => link(page)) });

const redis = sharedRedis();
let tasks = 0;

const inMemory = async (rules = {}, onSkip?) => drive(new MemoryFrontier({ ...RULES, ...rules }, undefined, onSkip));
async function inRedis(rules = {}, onSkip?) {
  // One tag for all, as when tasks share a filter, leaves only the task's number to keep them apart.
  const frontier = new RedisFrontier(redis, { task: ++tasks, tag: 'shared' }, onSkip);
  await frontier.create({ ...RULES, ...rules });
  return drive(frontier);
}

describe.each([
  ['memory', inMemory],
  ['Redis', inRedis],
])('the %s frontier', (_, open) => {
  describe('order', () => {
    test.each([
      ['priority', 'ecadb'],
      ['fifo', 'abcde'],
      ['lifo', 'edcba'],
    ])('%s holds across hosts and routes', async (order, expected) => {
      const { push, crawl } = await open({ order });
      await push(
        pushed('a'),
        pushed('b', { priority: -1_000_000, host: 'b.test' }),
        pushed('c', { priority: 5, queue: 'other' }),
        pushed('d', { host: 'b.test' }),
        pushed('e', { priority: 1_000_000 }),
      );
      expect((await crawl()).join('')).toBe(expected);
    });

    test('a claim takes only from the queues that it names', async () => {
      const { push, frontier } = await open();
      await push(pushed('a'), pushed('b', { queue: 'other' }));
      expect(names((await frontier.claim({ queues: ['other'], limit: 9, leaseMs: HOUR })).leases)).toEqual(['b']);
    });

    test('a released request keeps its place and spends no attempt', async () => {
      const { push, one, frontier } = await open();
      await push(pushed('a'), pushed('b'));
      await frontier.commit({ lease: await one(), result: 'released' });
      expect(await one()).toMatchObject({ data: 'a', attempts: 0, crashes: 0 });
      expect((await frontier.stats())['scheduler/dequeued']).toBe(1);
    });
  });

  describe('leases', () => {
    test('a request comes back as it went in', async () => {
      const { push, one } = await open();
      const fields = { data: ' 中文 😀\n"\\/\0 end\n', host: '[::1]:8080', depth: 3 };
      await push(pushed('a', fields));
      expect(await one()).toMatchObject({ ...fields, id: idOf('a'), queue: 'page', run: 1 });
    });

    test('the catalogue arrives though the worker with the only next link dies, and its late commit is void', async () => {
      const { push, one, maintain, done, crawl, itemIds, frontier } = await open();
      await push(pushed('1'));
      const lost = await one(1);
      await until(async () => expect(await maintain()).toMatchObject({ state: 'running', queued: 1, inFlight: 0 }));
      const second = await one();
      expect(second).toMatchObject({ data: '1', crashes: 1, attempts: 0 });
      expect(await frontier.renew([lost, second], HOUR)).toEqual([lost.token]);
      expect(await done(lost, { ...links('ghost'), items: [item('ghost')] })).toBe(false);
      expect(await done(second, { ...links('2'), items: [item('1')] })).toBe(true);
      expect(await crawl()).toEqual(['2']);
      expect(await itemIds()).toEqual(['1']);
    });

    test('a renewed lease outlives one that was not', async () => {
      const { push, claim, maintain, frontier } = await open();
      await push(pushed('kept'), pushed('dropped'));
      const [kept] = await claim(2, 1);
      expect(await frontier.renew([kept], HOUR)).toEqual([]);
      await until(async () => expect(await maintain()).toMatchObject({ queued: 1, inFlight: 1 }));
      expect(names(await claim())).toEqual(['dropped']);
    });

    test('a commit sent twice, together or apart, counts once', async () => {
      const { push, one, done, itemIds, frontier } = await open();
      await push(pushed('a'), pushed('b'));
      const lease = await one();
      const output = { entries: [link('c', { filter: 'none' })], items: [item('a')], stats: { bytes: 7, share: 0.5 } };
      expect(await Promise.all([done(lease, output), done(lease, output)])).toEqual([true, false]);
      expect(await done(lease, output)).toBe(false);
      expect(await itemIds()).toEqual(['a']);
      expect(await frontier.stats()).toEqual({
        bytes: 7,
        share: 0.5,
        item_scraped_count: 1,
        'scheduler/enqueued': 3,
        'scheduler/dequeued': 1,
      });
    });

    test('a request that keeps crashing is given up', async () => {
      const { push, one, failures, frontier } = await open();
      await push(pushed('a'));
      for (let crashes = 0; crashes < MAX_CRASHES; crashes++) {
        const lease = await one();
        expect(lease).toMatchObject({ crashes, attempts: 0 });
        await frontier.commit({ lease, result: 'crashed', error: 'tab died' });
      }
      expect(await failures()).toMatchObject([{ data: 'a', error: 'given up after 4 crashes: tab died' }]);
    });
  });

  describe('failures', () => {
    test('a retry waits for its time and keeps the run going', async () => {
      const { push, claim, maintain, frontier } = await open();
      await push(pushed('soon'), pushed('late'));
      const [soon, late] = await claim();
      await frontier.commit({ lease: soon, result: 'retry', afterMs: 1.5 });
      await frontier.commit({ lease: late, result: 'retry', afterMs: HOUR });
      expect(await maintain()).toMatchObject({ state: 'running', queued: 2, inFlight: 0 });
      await until(async () => expect(await claim()).toMatchObject([{ data: 'soon', attempts: 1 }]));
      const { readyInMs } = await frontier.claim({ queues: ['page'], limit: 1, leaseMs: HOUR });
      expect(readyInMs).toBeGreaterThan(HOUR / 2);
      expect(readyInMs).toBeLessThanOrEqual(HOUR);
    });

    test('a failed page is listed, is not queued again by a link, and returns on retry in the same run', async () => {
      const { push, crawl, failures, frontier } = await open();
      await push(pushed('bad'), pushed('good'));
      const site = { bad: { ...FAILED, permanent: true, detail: 'at a.ts:1' }, good: links('bad') };
      expect(await crawl(site)).toEqual(['bad', 'good']);
      expect(await failures()).toEqual([
        { data: 'bad', queue: 'page', error: 'HTTP 500', detail: 'at a.ts:1', attempts: 1, run: 1 },
      ]);
      expect(await frontier.status()).toMatchObject({ state: 'finished', failed: 1 });
      expect(await frontier.control({ action: 'retry' })).toBe(true);
      expect(await crawl()).toEqual(['bad']);
      expect(await frontier.status()).toMatchObject({ state: 'finished', failed: 0, run: 1 });
    });

    test('retry takes each of many failures once, though they fail again', async () => {
      const { push, crawl, frontier } = await open();
      const site = Object.fromEntries(many(900).map((page) => [page, FAILED]));
      await push(...many(900).map((page) => pushed(page)));
      await crawl(site, 500);
      await frontier.control({ action: 'retry' });
      expect((await crawl(site, 500)).sort()).toEqual(many(900).sort());
      expect(await frontier.status()).toMatchObject({ state: 'failed', reason: 'every page failed', failed: 900 });
    });

    test("a finished product's failed review page is fetched in the next run, unless it failed permanently", async () => {
      const { push, crawl, failures, frontier } = await open();
      const site = { list: links('product'), product: links('review', 'gone') };
      await push(pushedList('list'));
      await crawl({ ...site, review: FAILED, gone: { ...FAILED, permanent: true } });
      await frontier.control({ action: 'start' });
      expect(await crawl(site)).toEqual(['list', 'review']);
      expect(names(await failures())).toEqual(['gone']);
    });

    test('a broken pushed entry is listed with its cause and the rest are crawled', async () => {
      const { crawl, failures, frontier } = await open();
      await frontier.add({ entries: [pushed('a')], rejects: [{ id: idOf('{'), data: '{', error: 'not JSON' }] });
      expect(await crawl()).toEqual(['a']);
      await frontier.control({ action: 'retry' });
      expect(await failures()).toEqual([{ data: '{', error: 'not JSON', attempts: 0, run: 1 }]);
      expect((await frontier.status()).state).toBe('finished');
    });

    test.each([
      [{ action: 'start' }, ['fresh', 'retry'], []],
      [{ action: 'start', fresh: true }, [], ['retry again']],
      [{ action: 'retry' }, [], ['fresh again', 'retry again', 'run again']],
    ])('after %j the invalid inputs that are left are %j', async (command, left, fetched) => {
      const { crawl, failures, frontier } = await open();
      const rejects = ['run', 'fresh', 'retry'].map((data) => ({
        id: idOf(data),
        data,
        error: 'refused',
        keptUntil: data,
        retry: link(`${data} again`),
      }));
      await frontier.add({ entries: [pushed('a')], rejects });
      await crawl();
      await frontier.control(command);
      expect((await crawl()).sort()).toEqual(fetched);
      expect(names(await failures())).toEqual(left);
    });

    test('half a surrogate pair in an error does not stop the commit', async () => {
      const { push, crawl, failures } = await open();
      await push(pushed('a'));
      await crawl({ a: { ...FAILED, error: 'cut \ud83d' } });
      expect((await failures())[0].error).toMatch(/^cut .$/);
    });
  });

  describe('runs', () => {
    const shop = (...products: string[]) => ({
      start: { entries: [list('list1', { origin: 'start' })] },
      list1: { entries: [list('list2'), link('a')] },
      list2: { entries: [list('list1'), ...links('a', ...products).entries] },
    });

    test('a re-run fetches the lists and what is new, and a fresh one everything', async () => {
      const { crawl, frontier } = await open({ seeded: true });
      expect(await frontier.control({ action: 'start' })).toBe(true);
      expect(await frontier.control({ action: 'start' })).toBe(false);
      expect(await crawl(shop('b'))).toEqual(['list1', 'list2', 'a', 'b']);
      await frontier.control({ action: 'start' });
      expect(await crawl(shop('b', 'c'))).toEqual(['list1', 'list2', 'c']);
      await frontier.control({ action: 'start', fresh: true });
      expect(await crawl(shop('b', 'c'))).toEqual(['list1', 'list2', 'a', 'b', 'c']);
      expect(await frontier.status()).toMatchObject({ state: 'finished', run: 3, progress: { pages: 5 } });
    });

    test('a start URL is fetched once in every run, whatever the filter holds', async () => {
      const { one, done, claim, crawl, frontier } = await open({ seeded: true });
      const entries = [link('a', { origin: 'start' })];
      for (const run of [1, 2]) {
        await frontier.control({ action: 'start' });
        const request = await one();
        expect(request).toMatchObject({ queue: START_QUEUE, run });
        await frontier.add({ entries });
        const [page] = await claim();
        await done(page);
        await done(request, { entries });
        expect(await crawl()).toEqual([]);
      }
      expect(await frontier.add({ entries })).toBe(false);
    });

    test('a task with no start URLs waits for a push', async () => {
      const { maintain, frontier } = await open();
      expect(await frontier.control({ action: 'start' })).toBe(false);
      expect(await frontier.control({ action: 'retry' })).toBe(false);
      expect(await maintain()).toMatchObject({ state: 'waiting', ended: false, run: 0 });
    });

    test('every run starts from all the seeds, however many', async () => {
      const { push, crawl, frontier } = await open();
      await push(pushed('product'));
      await crawl({ product: { entries: many(700).map((page) => list(page, { root: true })) } }, 500);
      await frontier.control({ action: 'start' });
      expect((await crawl({}, 500)).sort()).toEqual(many(700).sort());
    });

    test('a seed that fails permanently is dropped', async () => {
      const { push, crawl, frontier } = await open();
      await push(pushedList('a'), pushedList('b'));
      await crawl({ a: { ...FAILED, permanent: true } });
      await frontier.control({ action: 'start' });
      expect(await crawl()).toEqual(['b']);
    });

    test('a pushed list page that this run has done is held for a run that follows at once', async () => {
      const { push, one, done, crawl, frontier } = await open();
      await push(pushedList('list'));
      await done(await one(), links('a'));
      await push(pushedList('list'));
      await done(await one());
      expect(await frontier.status()).toMatchObject({ state: 'running', run: 2 });
      expect(await crawl({ list: links('a', 'b') })).toEqual(['list', 'b']);
      expect(await frontier.status()).toMatchObject({ state: 'finished', run: 2 });
    });

    test('a pushed page is fetched again unless it is waiting', async () => {
      const { push, one, done, crawl, itemIds, frontier } = await open();
      const site = { a: { items: [item('a')] } };
      await push(pushed('a'), pushed('a'), pushed('b'));
      await done(await one(), site.a);
      await push(pushed('a'));
      expect(await crawl(site)).toEqual(['b', 'a']);
      await push(pushed('a'));
      expect(await crawl(site)).toEqual(['a']);
      expect(await itemIds()).toHaveLength(3);
      expect((await frontier.status()).run).toBe(2);
    });

    test('a batch that is sent twice is added once', async () => {
      const { crawl, frontier } = await open();
      const send = (sender, serial) => frontier.add({ entries: [pushed('a')] }, { sender, serial });
      for (const [sender, serial, fetched] of [
        ['x', '02', ['a']],
        ['x', '02', []],
        ['x', '01', []],
        ['y', '01', ['a']],
        ['x', '10', ['a']],
      ]) {
        expect(await send(sender, serial)).toBe(true);
        expect(await crawl()).toEqual(fetched);
      }
    });

    test('a run lasts while a slow page is in flight, and ends with its last commit', async () => {
      const { push, one, claim, done, maintain, frontier } = await open();
      await push(pushed('slow'));
      const slow = await one();
      expect(await claim()).toEqual([]);
      expect(await maintain()).toMatchObject({ state: 'running', ended: false, inFlight: 1 });
      await done(slow, links(...many(20)));
      for (const lease of await claim()) {
        expect((await frontier.status()).ended).toBe(false);
        await done(lease);
      }
      const status = await frontier.status();
      expect(status).toMatchObject({ state: 'finished', reason: 'finished', queued: 0, progress: { pages: 21 } });
      expect(status.finishedAt).toBeGreaterThanOrEqual(status.startedAt);
    });

    test('a paused task gives no work but takes commits and pushes', async () => {
      const { push, one, claim, done, crawl, frontier } = await open();
      await push(pushed('a'));
      const lease = await one();
      await frontier.control({ action: 'pause', reason: 'wrong password' });
      expect(await done(lease, links('b'))).toBe(true);
      await push(pushed('c'));
      expect(await claim()).toEqual([]);
      expect(await frontier.status()).toMatchObject({ state: 'paused', reason: 'wrong password', queued: 2 });
      await frontier.control({ action: 'resume' });
      expect(await crawl()).toEqual(['b', 'c']);
    });

    test('a cancelled task takes nothing more', async () => {
      const { push, one, claim, done, maintain, frontier } = await open();
      await push(pushed('a'), pushed('b'));
      const lease = await one();
      await frontier.control({ action: 'cancel' });
      expect(await frontier.renew([lease], HOUR)).toEqual([lease.token]);
      expect([await done(lease), await push(pushed('c')), await claim()]).toEqual([false, false, []]);
      for (const action of ['start', 'retry', 'pause', 'resume'])
        expect(await frontier.control({ action })).toBe(false);
      expect(await maintain()).toMatchObject({ state: 'cancelled', ended: true, queued: 0, inFlight: 0 });
    });

    test('an aborted run says why, and the next takes up its work', async () => {
      const { push, one, maintain, crawl, frontier } = await open();
      await push(pushed('a'), pushed('b'));
      await one(1);
      await frontier.control({ action: 'abort', reason: 'will not load' });
      expect(await maintain()).toMatchObject({ state: 'failed', reason: 'will not load' });
      await frontier.control({ action: 'start' });
      await until(async () => expect((await maintain()).queued).toBe(2));
      expect(await crawl()).toEqual(['a', 'b']);
    });

    test('an abort that comes again after a later start does nothing', async () => {
      const { push, maintain, frontier } = await open();
      await push(pushed('a'));
      const abort = { action: 'abort', reason: 'its parent failed', idempotencyKey: 1 };
      await frontier.control(abort);
      await frontier.control({ action: 'start', idempotencyKey: 2 });
      await frontier.control(abort);
      expect(await maintain()).toMatchObject({ state: 'running', run: 2 });
    });
  });

  describe('filters and limits', () => {
    test.each([
      ['before', ['x', 'y', 'page']],
      ['after', ['page', 'x', 'y']],
    ])('redirects that land on a page %s its own fetch give its items once', async (_when, order) => {
      const { push, crawl, itemIds } = await open();
      const landed = { landedOn: idOf('page'), items: [item('page')] };
      await push(pushed('home'));
      await crawl({ home: links(...order), x: landed, y: landed, page: landed });
      expect(await itemIds()).toEqual(['page']);
    });

    test('a list page that redirects is read again in the next run', async () => {
      const { push, crawl, itemIds, frontier } = await open();
      const site = { list: { landedOn: idOf('list/'), items: [item('a')] } };
      await push(pushedList('list'));
      await crawl(site);
      await frontier.control({ action: 'start' });
      await crawl(site);
      expect(await itemIds()).toEqual(['a', 'a']);
    });

    test('a request with no filter is fetched each time that it is found', async () => {
      const { push, crawl } = await open({ order: 'lifo' });
      const poll = { entries: [link('poll', { filter: 'none' })] };
      await push(pushed('a'), pushed('b'));
      expect(await crawl({ a: poll, b: poll })).toEqual(['b', 'poll', 'a', 'poll']);
    });

    test('a page past maxDepth is cut off with its reason, until a shorter path finds it', async () => {
      const skipped = [];
      const { push, crawl, frontier } = await open({ maxDepth: 1 }, (...skip) => skipped.push(skip));
      await push(pushed('a'));
      const site = { a: { entries: [link('b', { depth: 1 })] }, b: { entries: [link('c', { depth: 2 }), link('a')] } };
      expect(await crawl(site)).toEqual(['a', 'b']);
      expect(skipped).toEqual([
        ['c', 'deeper than maxDepth'],
        ['a', 'already fetched'],
      ]);
      expect(await frontier.status()).toMatchObject({ state: 'finished', cutOff: 1 });
      await push(pushed('d'));
      expect(await crawl({ d: links('c') })).toEqual(['d', 'c']);
      expect((await frontier.status()).cutOff).toBe(0);
    });

    test('maxPages is exact, and what it cut off is fetched in the next run', async () => {
      const { push, crawl, frontier } = await open({ maxPages: 3 });
      await push(pushed('home'));
      expect(await crawl({ home: links(...'abcd') }, 10)).toEqual(['home', 'a', 'b']);
      expect(await frontier.status()).toMatchObject({ reason: 'closespider_pagecount', queued: 0, cutOff: 2 });
      await frontier.control({ action: 'start' });
      expect(await crawl()).toEqual(['c', 'd']);
      expect(await frontier.status()).toMatchObject({ reason: 'finished', cutOff: 0 });
    });

    test('duplicates and retries do not count against maxPages', async () => {
      const { push, one, crawl, frontier } = await open({ maxPages: 2 });
      await push(pushed('a'));
      await frontier.commit({ lease: await one(), result: 'retry', afterMs: 0 });
      expect(await crawl({ a: links(...Array(10).fill('a'), 'new') })).toEqual(['a', 'new']);
    });

    test("a host's limit spans its routes and holds up no other host", async () => {
      const { push, claim, done } = await open({ hostConcurrency: 2 });
      await push(pushed('a'), pushed('b'), pushed('c', { queue: 'other' }), pushed('d'), pushed('e', { host: 'b' }));
      const leases = await claim();
      expect(names(leases)).toEqual(['a', 'b', 'e']);
      expect(await claim()).toEqual([]);
      await done(leases[0]);
      expect(names(await claim())).toEqual(['c']);
      await done(leases[1]);
      expect(names(await claim())).toEqual(['d']);
    });

    test('a host queue backs off for the longest time asked while other hosts go on', async () => {
      const { push, claim, frontier } = await open();
      await push(pushed('a'), pushed('b'), pushed('c', { host: 'b.test' }));
      const [a, b, c] = await claim();
      await frontier.commit({ lease: a, result: 'released', backoffMs: HOUR });
      await frontier.commit({ lease: b, result: 'released', backoffMs: 0 });
      await frontier.commit({ lease: c, result: 'released', backoffMs: 20 });
      await push(pushed('d'));
      await until(async () => expect(names(await claim())).toEqual(['c']));
      const claimed = await frontier.claim({ queues: ['page'], limit: 9, leaseMs: HOUR });
      expect(claimed.leases).toEqual([]);
      expect(claimed.readyInMs).toBeGreaterThan(HOUR / 2);
    });

    test('a page of 50,000 links loses none', async () => {
      const { push, one, done, maintain, itemIds } = await open();
      await push(pushed('huge'));
      await done(await one(), { entries: many(50_000).map((page) => link(page)), items: many(1200).map(item) });
      expect(await maintain()).toMatchObject({ state: 'running', queued: 50_000 });
      expect(await itemIds()).toEqual(many(1200));
    });

    test('a run outlasts a large page whose only new link is its last', async () => {
      const { push, one, done, crawl, frontier } = await open();
      await push(pushed('a'));
      await done(await one(), links(...Array(1500).fill('a'), 'new'));
      expect((await frontier.status()).state).toBe('running');
      expect(await crawl()).toEqual(['new']);
    });

    test('the filter stays exact as it grows', async () => {
      const { push, crawl } = await open();
      await push(pushed('first'));
      expect(await crawl({ first: links(...many(7000)) }, 500)).toHaveLength(7001);
      await push(pushed('second'));
      expect(await crawl({ second: links(...many(7500)) }, 500)).toEqual(['second', ...many(7500).slice(7000)]);
    });
  });

  describe('skipped requests', () => {
    const SKIPPED = { result: 'skipped' };

    test('one counts as neither a page nor a failure, is not queued again in its run, and is tried in the next', async () => {
      const { push, crawl, frontier } = await open();
      const site = { list: links('private', 'a'), a: links('private') };
      await push(pushedList('list'));
      expect(await crawl({ ...site, private: SKIPPED })).toEqual(['list', 'private', 'a']);
      expect(await frontier.status()).toMatchObject({ state: 'finished', failed: 0, progress: { pages: 2 } });
      await frontier.control({ action: 'start' });
      expect(await crawl(site)).toEqual(['list', 'private']);
    });

    test('they do not count against maxPages', async () => {
      const { push, crawl } = await open({ maxPages: 2 });
      await push(pushed('home'));
      expect(await crawl({ home: links(...'abcd'), a: SKIPPED, b: SKIPPED })).toEqual(['home', 'a', 'b', 'c']);
    });
  });

  describe('hooks and sitemaps', () => {
    const hooks = { runStarted: true, runFinished: true };
    const ids = (leases) => leases.map(({ id }) => id);

    test('runStarted goes before all else, and the run ends only after runFinished, though workers die', async () => {
      const { push, claim, one, done, maintain, frontier } = await open({ hooks, seeded: true, order: 'lifo' });
      await frontier.control({ action: 'start' });
      await push(pushed('a'));
      for (const [hook, then] of [
        ['runStarted', 2],
        ['runFinished', 0],
      ]) {
        expect(ids(await claim(9, 1))).toEqual([hook]);
        await until(async () => expect(await maintain()).toMatchObject({ state: 'running', inFlight: 0 }));
        const again = await one();
        expect([again.id, await claim()]).toEqual([hook, []]);
        await done(again);
        const rest = await claim();
        expect(rest).toHaveLength(then);
        for (const lease of rest) await done(lease);
      }
      expect(await frontier.status()).toMatchObject({ state: 'finished', run: 1, progress: { pages: 1 } });
    });

    test('a push during runFinished goes to the next run', async () => {
      const { push, one, done, frontier } = await open({ hooks });
      await push(pushed('a'));
      await done(await one());
      await done(await one());
      const closing = await one();
      await push(pushed('b'));
      await done(closing);
      for (const id of ['runStarted', idOf('b'), 'runFinished']) {
        const lease = await one();
        expect(lease).toMatchObject({ id, run: 2 });
        await done(lease);
      }
      expect(await frontier.status()).toMatchObject({ state: 'finished', run: 2 });
    });

    test('maxPages cuts off sitemaps but no hook', async () => {
      const { push, crawl, frontier } = await open({ maxPages: 2, hooks: { runFinished: true, requestFailed: true } });
      await push(pushed('a'));
      const entries = [
        link('bad'),
        list('map', { queue: SITEMAP_QUEUE }),
        systemRequestOf(EVENT_HOOK_QUEUE, 'items', { n: 1 }),
      ];
      const [a, bad, ...hookCalls] = await crawl({ a: { entries }, bad: FAILED });
      expect([a, bad, ...hookCalls.map((request) => JSON.parse(request))]).toEqual([
        'a',
        'bad',
        { n: 1 },
        { failure: { data: 'bad', queue: 'page', error: 'HTTP 500', attempts: 1, run: 1 } },
        { reason: 'closespider_pagecount' },
      ]);
      expect(await frontier.status()).toMatchObject({ reason: 'closespider_pagecount', cutOff: 1 });
    });

    test('a runFinished that keeps killing its worker is given up, and the next run does not begin with it', async () => {
      const { push, one, done, claim, frontier } = await open({ hooks: { runFinished: true } });
      await push(pushed('a'));
      await done(await one());
      for (const _ of many(MAX_CRASHES))
        await frontier.commit({ lease: await one(), result: 'crashed', error: 'died' });
      expect(await frontier.status()).toMatchObject({ state: 'finished', failed: 1 });
      await push(pushed('b'));
      expect(names(await claim())).toEqual(['b']);
    });

    test('only a fresh run forgets the cached list pages', async () => {
      const { crawl, frontier } = await open({ seeded: true });
      await frontier.kv.set(REVALIDATION_NAMESPACE, { a: '1' });
      for (const fresh of [false, true]) {
        await frontier.control({ action: 'start', fresh });
        expect(await frontier.kv.all(REVALIDATION_NAMESPACE)).toEqual(fresh ? {} : { a: '1' });
        await crawl();
      }
    });
  });

  describe('storage', () => {
    test('tasks share nothing', async () => {
      const [first, second] = [await open(), await open()];
      await first.push(pushed('home'));
      await second.push(pushed('home'));
      await first.frontier.kv.set('scope', { a: '1' });
      await first.crawl({ home: { ...links('a', 'b'), items: [item('x')] }, b: FAILED });
      expect(await second.crawl({ home: links('a', 'b') })).toEqual(['home', 'a', 'b']);
      expect([await second.itemIds(), await second.failures()]).toEqual([[], []]);
      expect(await second.frontier.kv.all('scope')).toEqual({});
    });

    test('key-value pairs are set, deleted and swapped', async () => {
      const { kv } = (await open()).frontier;
      await kv.set('scope', { a: '1', b: '', c: '3' });
      await kv.set('scope', { c: null });
      await kv.set('scope', {});
      expect(await kv.get('scope', ['a', 'b', 'c'])).toEqual(['1', '', undefined]);
      expect(await kv.get('scope', [])).toEqual([]);
      expect(await kv.swap('scope', 'c', undefined, 'mine')).toBe(true);
      expect(await kv.swap('scope', 'c', undefined, 'mine')).toBe(true);
      expect(await kv.swap('scope', 'c', undefined, 'yours')).toBe(false);
      expect(await kv.swap('scope', 'a', '1', '2')).toBe(true);
      expect(await kv.all('scope')).toEqual({ a: '2', b: '', c: 'mine' });
    });

    test('items are read in order from a cursor, and kept when there is no sink', async () => {
      const { push, crawl, itemIds, frontier } = await open();
      const odd = { id: 'c', type: 'review', json: JSON.stringify({ text: '"\\ 😀 中文 \ud83d' }) };
      await push(pushed('a'));
      await crawl({ a: { items: [item('a'), item('b'), odd] } });
      const first = await frontier.items.read(undefined, 2);
      const second = await frontier.items.read(first.cursor, 2);
      expect([...first.items, ...second.items]).toMatchObject(
        [item('a'), item('b'), odd].map((it) => ({ ...it, run: 1 })),
      );
      expect(await frontier.items.read(second.cursor, 2)).toEqual({ items: [], cursor: second.cursor });
      expect(await itemIds()).toEqual(['a', 'b', 'c']);
    });

    test('an item is forgotten once every sink has it, and a repeated acknowledgement changes nothing', async () => {
      const { push, crawl, itemIds, deliver, frontier } = await open({ sinks: ['one', 'two'] });
      await push(pushed('a'));
      await crawl({ a: { items: ['a', 'b', 'c'].map(item) } });
      await frontier.items.acknowledge(await deliver('one', 3, { stats: { rows: 3 } }));
      expect(await itemIds()).toEqual(['a', 'b', 'c']);
      await frontier.items.reportError('two', 'down');
      expect((await frontier.status()).sinks).toMatchObject({
        one: { backlog: 0 },
        two: { backlog: 3, error: 'down' },
      });
      await deliver('two', 2);
      expect(await itemIds()).toEqual(['c']);
      expect((await frontier.items.sinks()).two).toEqual({ cursor: expect.any(String), backlog: 1, bytes: 10 });
      expect((await frontier.stats()).rows).toBe(3);
    });

    test('no page is claimed while a sink is maxBacklog items behind', async () => {
      const { push, crawl, deliver } = await open({ sinks: ['one'], maxBacklog: 2 });
      await push(pushed('a'), pushed('b'));
      expect(await crawl({ a: { items: ['a', 'b'].map(item) } })).toEqual(['a']);
      await deliver('one', 1);
      expect(await crawl()).toEqual(['b']);
    });

    test('a rejected item is listed, and comes again once, for its sink only', async () => {
      const { push, crawl, deliver, frontier } = await open({ sinks: ['one'] });
      await push(pushed('a'));
      await crawl({ a: { items: [item('a')] } });
      const rejectedItem = { sink: 'one', error: 'no', item: { ...item('a'), run: 1 } };
      await deliver('one', 1, { rejected: [rejectedItem] });
      expect((await frontier.status()).failed).toBe(1);
      for await (const listed of frontier.items.rejectedItems()) expect(listed).toEqual(rejectedItem);
      await frontier.items.redeliver(rejectedItem);
      await frontier.items.redeliver(rejectedItem);
      expect((await deliver('one', 5)).batch.items).toMatchObject([{ id: 'a', only: 'one' }]);
      expect((await frontier.status()).failed).toBe(0);
    });

    test('an item with its own destination leaves a task that keeps its other items', async () => {
      const { push, crawl, deliver, itemIds } = await open();
      await push(pushed('a'));
      await crawl({ a: { items: [item('a'), { ...item('b'), to: '{}' }, item('c')] } });
      expect((await deliver('__mysql__', 5)).batch.items).toMatchObject([{ id: 'b', to: '{}' }, { id: 'c' }]);
      expect(await itemIds()).toEqual(['a', 'c']);
    });

    test('a keyed item passes only when its content has changed, or after a fresh start', async () => {
      const { push, crawl, itemIds, frontier } = await open();
      const keyed = (id, content) => ({ ...item(id), key: 'k', content });
      await push(pushedList('a'));
      await crawl({ a: { items: [keyed('a', '1'), keyed('b', '1')] } });
      await frontier.control({ action: 'start' });
      await crawl({ a: { items: [keyed('c', '1'), keyed('d', '2')] } });
      await frontier.control({ action: 'start', fresh: true });
      await crawl({ a: { items: [keyed('e', '2')] } });
      expect(await itemIds()).toEqual(['a', 'd', 'e']);
    });
  });
});

describe('in Redis', () => {
  const keysOfLastTask = (pattern = '*') => redis.keys(`cc:{shared.0}:${tasks}:${pattern}`);

  test('destroy leaves no key, even when a worker calls afterwards', async () => {
    const before = (await redis.keys('*')).sort();
    const { push, claim, done, frontier } = await inRedis({ hostConcurrency: 3 });
    await push(pushedList('a'), pushed('b'), pushed('c'), pushed('d'));
    const [a, b, c] = await claim();
    await done(a, { ...links(...many(600)), items: [item('a')] });
    await done(b, FAILED);
    await frontier.kv.set('scope', { a: '1' });
    await frontier.destroy();
    for (const call of [() => done(c), claim, () => push(pushed('e')), () => frontier.kv.set('scope', { a: '2' })]) {
      await expect(call()).rejects.toThrow(TaskGone);
    }
    expect((await redis.keys('*')).sort()).toEqual(before);
  });

  test('the filter is kept in integer sets, which a fresh run deletes', async () => {
    const { push, crawl, maintain, frontier } = await inRedis();
    await push(pushed('home'));
    await crawl({ home: links(...many(3000)) }, 500);
    const sets = await keysOfLastTask('seen:*');
    expect(sets.length).toBeGreaterThan(10);
    for (const key of sets) expect(await redis.object('ENCODING', key)).toBe('intset');
    await frontier.control({ action: 'start', fresh: true });
    await maintain();
    expect([...(await keysOfLastTask('seen:*')), ...(await keysOfLastTask('run:*'))]).toEqual([]);
  });

  test('two workers never hold the same request', async () => {
    const first = await inRedis();
    const second = drive(new RedisFrontier(redis, { task: tasks, tag: 'shared' }));
    await first.push(...many(200).map((page) => pushed(page)));
    const fetched = await Promise.all([first.crawl({}, 7), second.crawl({}, 7)]);
    expect(fetched.flat().sort()).toEqual(many(200).sort());
  });
});
