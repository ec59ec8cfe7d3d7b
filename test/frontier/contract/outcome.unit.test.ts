import { describe, expect, test } from 'vitest';
import { item, link, list, pushed } from '../driver.js';
import { allFrontiers, FAILED, links, many } from './frontiers.js';

const GONE = { result: 'failed', error: 'HTTP 404', permanent: true };
const start = { entries: [list('home', { origin: 'start' })] };
const kinds = ({ causes }) =>
  causes.map(({ kind, count, incomplete }) => `${count} ${kind}${incomplete ? '' : ', which only explains'}`);

describe.each(allFrontiers())('%s', (_, open) => {
  /** Gives a function that sends a command, and works the run to its end. */
  async function openTask(rules = {}) {
    const task = await open({ seeded: true, ...rules });
    const run = async (site, command = {}) => {
      await task.frontier.control({ action: 'start', ...command });
      await task.crawl({ start, ...site });
      return task.maintain();
    };
    return { ...task, run };
  }

  test('a failure makes its run incomplete until a retry fixes it, and a limit for good', async () => {
    const { run } = await openTask();
    const invalid = { id: 'bad', data: 'bad', error: 'no price', kind: 'invalidItems', keptUntil: 'fresh' };
    const failed = await run({ home: { ...links('a', 'b'), rejects: [invalid] }, a: { ...FAILED, example: 'a: 500' } });
    expect(failed).toMatchObject({ state: 'finished', complete: false, causes: [{ example: 'a: 500' }, {}] });
    expect(kinds(failed)).toEqual(['1 failedPages', '1 invalidItems']);
    expect(await run({}, { action: 'retry' })).toMatchObject({ complete: true, causes: [] });

    await run({ home: { incidents: { maxScreens: { count: 2, example: 'home' } } } });
    expect(kinds(await run({}, { action: 'retry' }))).toEqual(['2 maxScreens']);
    expect(await run({})).toMatchObject({ complete: true, causes: [] });
  });

  test('maxFailedShare allows for failed pages, and not for start URLs that could not be read', async () => {
    const { run } = await openTask({ maxFailedShare: 0.1 });
    const within = await run({ home: links(...many(20)), p0: FAILED });
    expect([within.complete, kinds(within)]).toEqual([true, ['1 failedPages, which only explains']]);
    const unread = await run({ start: FAILED, p0: links(...many(20, 'q')) });
    expect([unread.complete, kinds(unread)]).toEqual([false, ['1 failedStart']]);
  });

  test('a followed page that is gone has not failed, and a pushed one has only in its own run', async () => {
    const { run, push, crawl, maintain, failures } = await openTask();
    const first = await run({ home: links(...many(20)), p0: GONE });
    expect(first).toMatchObject({ complete: true, causes: [], failed: 0, gone: 1, progress: { failures: 0, gone: 1 } });

    await push(pushed('lost'));
    await crawl({ start, lost: GONE });
    expect(await maintain()).toMatchObject({ complete: false, failed: 1, gone: 1, progress: { failures: 1 } });

    expect(await run({})).toMatchObject({ complete: true, failed: 0, gone: 2 });
    expect((await failures()).map(({ gone }) => gone)).toEqual([true, true]);
    expect(await run({ home: { entries: [link('p0')] } })).toMatchObject({ failed: 0, gone: 1 });
  });

  test('a run of nothing but gone pages has failed only if they are doubted', async () => {
    const { run, frontier, claim, done, maintain } = await openTask();
    const site = { start: links('a'), a: GONE };
    expect(await run(site)).toMatchObject({ state: 'finished', complete: true });

    await frontier.control({ action: 'start' });
    await done((await claim())[0], links('b', 'c'));
    await maintain();
    const [one, other] = await claim();
    await done(one, GONE);
    await frontier.review.doubt([one.id]);
    await done(other, GONE);
    const doubted = await maintain();
    expect(doubted).toMatchObject({ reason: 'every page failed', failed: 1, progress: { failures: 1, gone: 1 } });
    expect(await frontier.stats()).toMatchObject({ request_failed_count: 1, request_gone_count: 2 });
  });

  test('a first or fresh run that gives nothing fails, unless a limit cut it off', async () => {
    const { run } = await openTask({ mustGive: true });
    expect(await run({})).toMatchObject({ state: 'failed', reason: 'it gave nothing', complete: false });
    expect(await run({})).toMatchObject({ state: 'finished', complete: true });
    expect(await run({}, { fresh: true })).toMatchObject({ state: 'failed' });
    expect(await run({ home: links(...many(9)), p7: { gave: true } }, { fresh: true })).toMatchObject({
      complete: true,
    });

    const shallow = await openTask({ mustGive: true, maxDepth: 0 });
    expect(await shallow.run({ home: { entries: [link('a', { depth: 1 })] } })).toMatchObject({ complete: true });
  });

  test("a run is complete only once its sinks have answered, and a refusal counts for its item's run", async () => {
    const { run, frontier, deliver } = await openTask({ sinks: ['db'] });
    const refusal = { sink: 'db', error: 'too long', item: { ...item('a'), run: 1 } };
    expect((await run({ home: { items: [item('a')] } })).complete).toBeUndefined();
    await frontier.items.reportError('db', 'it is down');
    expect(kinds(await frontier.status())).toEqual(['1 undeliveredItems']);

    await deliver('db', 10, { rejected: [refusal] });
    expect(await frontier.status()).toMatchObject({ complete: false, causes: [{ example: 'db: too long' }] });
    await frontier.items.redeliver(refusal);
    await deliver('db', 10);
    expect(await frontier.status()).toMatchObject({ complete: true, causes: [] });

    await run({ home: { items: [item('b')] } });
    await run({});
    await deliver('db', 10, { rejected: [{ ...refusal, item: { ...item('b'), run: 2 } }] });
    expect(await frontier.status()).toMatchObject({ complete: true, failed: 1 });
  });
});
