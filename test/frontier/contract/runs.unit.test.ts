import { describe, expect, test } from 'vitest';
import { MAX_CRASHES, makeSystemRequest } from '../../../src/frontier/frontier.js';
import { EVENT_HOOK_QUEUE, SITEMAP_QUEUE, START_QUEUE } from '../../../src/frontier/queue-names.js';
import { hashToId } from '../../../src/store/fingerprint.js';
import { REVALIDATION_NAMESPACE } from '../../../src/store/task-kv.js';
import { item, link, list, names, pushed, pushedList, until } from '../driver.js';
import { bothFrontiers, FAILED, HOUR, links, many } from './frontiers.js';

describe.each(bothFrontiers())('the %s frontier', (_, open) => {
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

    test('a run that is cut off finishes its leases, and leaves its queue to the next', async () => {
      const { push, one, done, crawl, maintain, frontier } = await open();
      await push(pushed('a'), pushed('b'));
      const lease = await one();
      expect(await frontier.control({ action: 'cutOff', run: 2 })).toBe(false);
      await frontier.control({ action: 'cutOff', run: 1 });
      expect([await one(), await done(lease)]).toEqual([undefined, true]);
      expect(await maintain()).toMatchObject({ state: 'finished', cutOff: 1 });
      await frontier.control({ action: 'start' });
      expect(await crawl()).toEqual([lease.data === 'a' ? 'b' : 'a']);
    });

    test('a seed that was dropped is one again after a retry', async () => {
      const { push, crawl, frontier } = await open();
      await push(pushedList('a'));
      await crawl({ a: { ...FAILED, permanent: true } });
      await frontier.control({ action: 'retry' });
      await crawl();
      await frontier.control({ action: 'start' });
      expect(await crawl()).toEqual(['a']);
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

    test("a later retry or cancel leaves a run's end as it was, and the next run has its own", async () => {
      const { push, crawl, frontier } = await open();
      const endAfter = async (action, site = {}) => {
        const { stoppedAt } = await frontier.status();
        await until(() => expect(Date.now()).toBeGreaterThan(stoppedAt + 1));
        await frontier.control({ action });
        await crawl(site);
        const status = await frontier.status();
        expect(status.stoppedAt).toBeGreaterThan(stoppedAt);
        return status;
      };
      await push(pushed('a'));
      await crawl({ a: FAILED });
      const { finishedAt } = await frontier.status();
      expect(await endAfter('retry')).toMatchObject({ state: 'finished', finishedAt });
      const second = await endAfter('start');
      expect(second.finishedAt).toBeGreaterThan(finishedAt);
      const { reason } = second;
      expect(await endAfter('cancel')).toMatchObject({ state: 'cancelled', reason, finishedAt: second.finishedAt });
    });

    test('a run counts its failed attempts until a page succeeds, and a gone page is none', async () => {
      const { push, one, done, frontier } = await open();
      await push(...many(5).map((name) => pushed(name)));
      await done(await one(), { result: 'retry', afterMs: HOUR, error: 'HTTP 500' });
      await done(await one(), { result: 'failed', error: 'HTTP 403' });
      await done(await one(), { result: 'failed', error: 'HTTP 404', permanent: true });
      expect((await frontier.status()).errorStreak).toEqual({ attempts: 2, error: 'HTTP 403' });
      await done(await one());
      expect((await frontier.status()).errorStreak).toBeUndefined();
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
      for (const id of ['runStarted', hashToId('b'), 'runFinished']) {
        const lease = await one();
        expect(lease).toMatchObject({ id, run: 2 });
        await done(lease);
      }
      expect(await frontier.status()).toMatchObject({ state: 'finished', run: 2 });
    });

    test('a changed item at the end of a very long list keeps its category due', async () => {
      const { push, crawl, frontier } = await open({ adaptive: { maxRuns: 8 } });
      const items = [...many(600).map(item), { ...item('last'), key: 'k', content: 'new' }];
      await push(pushed('news', { filter: 'run', root: true, category: 'news' }));
      await crawl({ news: { items } });
      await frontier.control({ action: 'start' });
      expect(await crawl()).toEqual(['news']);
    });

    test('a requestFailed call that is tried again does not take the place of the next one', async () => {
      const { push, crawl, claim, done, one, frontier } = await open({ hooks: { requestFailed: true } });
      await push(pushed('good'), pushed('bad'));
      await done(await one());
      await done(await one(), FAILED);
      await done(await one(), FAILED);
      await frontier.control({ action: 'start' });
      const leases = await claim();
      await done(
        leases.find(({ data }) => data === 'bad'),
        FAILED,
      );
      expect((await crawl()).map((call) => JSON.parse(call).failure.run)).toEqual([2]);
    });

    test('maxPages cuts off sitemaps but no hook', async () => {
      const { push, crawl, frontier } = await open({ maxPages: 2, hooks: { runFinished: true, requestFailed: true } });
      await push(pushed('a'));
      const entries = [
        link('bad'),
        list('map', { queue: SITEMAP_QUEUE }),
        makeSystemRequest(EVENT_HOOK_QUEUE, 'items', { n: 1 }),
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
});
