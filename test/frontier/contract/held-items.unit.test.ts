import { describe, expect, test } from 'vitest';
import { makeSystemRequest } from '../../../src/frontier/frontier.js';
import { EVENT_HOOK_QUEUE } from '../../../src/frontier/queue-names.js';
import { hashToId } from '../../../src/store/fingerprint.js';
import { runGroup } from '../../../src/store/stage/held-items.js';
import { item, link, list, pushed, pushedList } from '../driver.js';
import { allFrontiers, FAILED, many } from './frontiers.js';
import { CHANGES, changesIn, gives, gone, run, work } from './monitoring.js';

const BROKEN = { failure: 'checks failed: few' };
const HOLD = { checks: true, hold: true };
const suspect = (id: string, heldIn = 'suspects') => ({ ...item(id), heldIn });
const asSuspects = ({ items, page }) => ({ items: items.map((each) => ({ ...each, heldIn: 'suspects' })), page });
/** A page whose items have no key, as the engine commits it when they are suspects. */
const suspectPage = (page: string, ...ids: string[]) => ({
  items: ids.map((id) => suspect(id)),
  page: { id: hashToId(page), heldIn: 'suspects' },
});

async function readHeld({ frontier }) {
  const held = [];
  for await (const batch of frontier.held.read()) held.push(...batch);
  return held;
}
const heldIds = async (task) => (await readHeld(task)).map(({ id }) => id);

/** Leaves the run going on, with one page in flight. */
async function holdInMidRun(task) {
  await task.push(pushed('p'), pushed('q'), pushed('last'));
  await task.maintain();
  const leases = Object.fromEntries((await task.claim()).map((lease) => [lease.data, lease]));
  await task.done(leases.p, suspectPage('p', 'a'));
  return leases;
}

describe.each(allFrontiers())('%s', (_, open) => {
  test('an item waits while the others flow, and is released or withdrawn with its group', async () => {
    const task = await open();
    const { held } = task.frontier;
    await run(task, { p: { items: [suspect('a'), item('b'), suspect('c'), suspect('d', 'unchecked')] } });
    expect(await task.itemIds()).toEqual(['b']);
    expect(await task.frontier.status()).toMatchObject({ held: 3 });
    expect((await held.groups()).sort()).toEqual(['suspects', 'unchecked']);
    await held.decide('withdraw', 'unchecked');
    expect(await readHeld(task)).toMatchObject(['a', 'c'].map((id) => ({ ...item(id), run: 1, group: 'suspects' })));
    await held.decide('release', 'suspects');
    await held.decide('release', 'suspects');
    expect(await task.itemIds()).toEqual(['b', 'a', 'c']);
    expect([await held.groups(), (await task.frontier.status()).held]).toEqual([[], undefined]);
    expect(await task.frontier.stats()).toMatchObject({ item_scraped_count: 3 });
  });

  test('a decision covers what was committed just before it', async () => {
    const task = await open();
    await task.push(pushed('p'), pushed('q'));
    await task.maintain();
    await task.done(await task.one(), { items: [suspect('a')] });
    await task.frontier.held.decide('release', 'suspects');
    expect(await task.itemIds()).toEqual(['a']);
  });

  test('a decision may cover only what has been held for long enough', async () => {
    const task = await open();
    await run(task, { p: suspectPage('p', 'a') });
    await task.frontier.held.decide('release', 'suspects', { olderThanMs: 60_000 });
    expect(await heldIds(task)).toEqual(['a']);
    const release = () => task.frontier.held.decide('release', 'suspects', { olderThanMs: 5 });
    await expect.poll(() => release().then(() => task.itemIds())).toEqual(['a']);
  });

  test('a large output is released in order, and is dropped whole when its page is done again', async () => {
    const task = await open();
    const large = (prefix: string) => ({
      items: many(1200, prefix).map((id) => ({ ...suspect(id), json: JSON.stringify({ text: 'x'.repeat(600) }) })),
    });
    await run(task, { p: large('old') });
    await run(task, { p: large('new') });
    expect(await heldIds(task)).toEqual(many(1200, 'new'));
    await task.frontier.held.decide('release', 'suspects');
    expect(await task.itemIds()).toEqual(many(1200, 'new'));
  });

  test('a held page is fetched by each later run until it is done, which drops what it held', async () => {
    const task = await open();
    const pages = many(6);
    const index = { entries: [...pages, 'empty', 'away'].map((page) => link(page)) };
    const held = Object.fromEntries(pages.map((page) => [page, suspectPage(page, `${page} old`)]));
    const away = { ...gone('away'), page: { ...gone('away').page, heldIn: 'suspects' } };
    await task.push(pushedList('index'));
    await work(task, { index, ...held, empty: suspectPage('empty'), away }, BROKEN);

    const site = {
      index: {},
      p0: FAILED,
      p1: gone('p1'),
      p2: suspectPage('p2', 'p2 new'),
      p3: { items: [item('p3')] },
    };
    expect((await run(task, site)).sort()).toEqual(['away', 'empty', 'index', ...pages]);
    expect([await heldIds(task), await task.itemIds()]).toEqual([['p0 old', 'p2 new'], ['p3']]);
    expect((await run(task, { index: {} })).sort()).toEqual(['index', 'p0', 'p2']);
    expect(await task.frontier.status()).toMatchObject({ held: undefined });
    expect(await run(task, { index: {} })).toEqual(['index']);
  });

  test('a page that is pushed again in its run drops what it held, and is not fetched by the next', async () => {
    const task = await open();
    const { q, last } = await holdInMidRun(task);
    await task.done(q, suspectPage('q', 'b'));
    await task.push(pushed('p'), pushed('q'));
    await task.maintain();
    const addition = { items: [item('more')], page: { id: hashToId('q'), addition: true } };
    for (const lease of await task.claim())
      await task.done(lease, lease.data === 'q' ? addition : { items: [item('new')] });
    await task.done(last);
    await work(task, {});
    expect([await heldIds(task), (await task.itemIds()).sort()]).toEqual([['b'], ['more', 'new']]);
    expect(await run(task, {})).toEqual(['q']);
  });

  test('a page that is fetched twice on purpose keeps both outputs', async () => {
    const task = await open(HOLD);
    const poll = (id: string) => ({ items: [item(id)], page: { id: hashToId('poll') } });
    const index = { entries: ['one', 'two'].map((name) => link(name, { filter: 'none' })) };
    await task.push(pushedList('index'));
    await work(task, { index, one: poll('a'), two: poll('b') }, BROKEN);
    await run(task, { index, one: poll('c'), two: poll('d') });
    expect([await heldIds(task), (await task.itemIds()).sort()]).toEqual([[], ['c', 'd']]);
  });

  test('a run that passes leaves what an earlier run holds', async () => {
    const task = await open(HOLD);
    await run(task, { p: { items: [item('a')] }, q: { items: [item('b')] } }, BROKEN);
    await run(task, { p: FAILED, q: { items: [item('c')] } });
    expect(await task.frontier.status()).toMatchObject({ state: 'finished', held: 1 });
    expect(await readHeld(task)).toMatchObject([{ id: 'a', run: 1, group: runGroup(1) }]);
    expect(await task.frontier.control({ action: 'release' })).toBe(true);
    expect(await task.frontier.status()).toMatchObject({ state: 'finished', held: undefined, decided: 1 });
    expect((await task.itemIds()).sort()).toEqual(['a', 'c']);
  });

  test('the hooks of items that are released after their run has finished are called', async () => {
    const task = await open();
    await run(task, {
      p: { items: [{ ...suspect('a'), job: makeSystemRequest(EVENT_HOOK_QUEUE, 'items:a', { a: 1 }) }] },
    });
    await task.frontier.control({ action: 'release' });
    expect(await work(task, {})).toEqual(['{"a":1}']);
    expect(await task.frontier.status()).toMatchObject({ state: 'finished', run: 1, cutOff: 0 });
  });

  describe.each([{ action: 'resume' }, { action: 'pause' }, { action: 'abort', reason: 'x' }, { action: 'cancel' }])(
    'after $action',
    (command) => {
      test.each(['release', 'discard'])('%s covers all that is held, and leaves the state', async (action) => {
        const task = await open(HOLD);
        await task.done((await holdInMidRun(task)).q, { items: [item('b')] });
        await task.frontier.control(command);
        const { state } = await task.frontier.status();
        expect(await task.frontier.control({ action, run: 2 })).toBe(false);
        expect(await task.frontier.control({ action, run: 1 })).toBe(true);
        expect(await task.frontier.status()).toMatchObject({ state, held: undefined, decided: 2 });
        expect((await task.itemIds()).sort()).toEqual(action === 'release' ? ['a', 'b'] : []);
        expect(await task.frontier.control({ action })).toBe(false);
      });
    },
  );

  test('a run that is released while it goes on holds nothing more, and its review is told', async () => {
    const task = await open(HOLD);
    const { q, last } = await holdInMidRun(task);
    await task.frontier.control({ action: 'release' });
    await task.done(q, suspectPage('q', 'b'));
    await task.done(last, { items: [item('c')] });
    expect(await task.maintain()).toMatchObject({ released: true, held: undefined });
    expect((await task.itemIds()).sort()).toEqual(['a', 'b', 'c']);
    const review = await task.one();
    expect(JSON.parse(review.data)).toEqual({ released: true });
    await task.done(review, { verdict: {} });
    await task.maintain();
    expect(await run(task, {})).toEqual([]);
    expect(await task.frontier.status()).toMatchObject({ run: 2, released: undefined });
  });

  test('a retry after a discard fetches the discarded and the failed pages, with a new tally', async () => {
    const task = await open(HOLD);
    const [held, lost] = [many(4), many(4, 'lost')];
    const site = held.map((page) => [page, { items: [item(page)], tally: { blank: 1 } }]);
    await task.push(...[...held, ...lost].map((page) => pushed(page)));
    await work(task, Object.fromEntries([...site, ...lost.map((page) => [page, gone(page)])]), BROKEN);
    await task.frontier.control({ action: 'discard' });
    await task.frontier.control({ action: 'retry' });
    expect((await work(task, { p0: { items: [item('fixed')] } })).sort()).toEqual([...lost, ...held]);
    expect([await task.frontier.review.tally(), await task.itemIds()]).toEqual([{}, ['fixed']]);
  });

  test('pages that are pushed while the hooks of released items run are left for the next run', async () => {
    const task = await open({ hold: true });
    const hooked = { ...item('a'), key: 'a', job: makeSystemRequest(EVENT_HOOK_QUEUE, 'items:a') };
    await task.push(pushed('first'));
    await task.maintain();
    await task.done(await task.one(), { items: [hooked] });
    await task.maintain();
    const review = await task.one();
    while (await task.frontier.review.accept(review, true));
    await task.done(review, { verdict: {} });

    await task.push(...many(9).map((page) => pushed(page)));
    await task.maintain();
    const leases = await task.claim();
    expect(leases.map(({ id }) => id)).toEqual(['items:a']);
    await task.done(leases[0]);
    await task.maintain();
    expect((await task.claim()).map(({ run }) => run)).toEqual(Array(9).fill(2));
  });

  test('a seed whose held items were discarded is fetched again as the seed that it is', async () => {
    const task = await open({ hold: true });
    const asSeed = (page) => ({ ...gives(page, [page]), entries: [list(page, { root: true, queue: 'other' })] });
    await task.push(...many(9).map((page) => pushed(page)));
    await work(task, Object.fromEntries(many(9).map((page) => [page, asSeed(page)])), { failure: 'checks failed' });
    await task.push(pushed('next', { queue: 'other' }));
    await task.maintain();
    expect((await task.claim()).map(({ queue }) => queue)).toEqual(Array(10).fill('other'));
  });

  test('a withdrawn item changes nothing and removes nothing', async () => {
    const task = await open(CHANGES);
    await run(task, { p: gives('p', ['a=1']) });
    await run(task, { p: asSuspects(gives('p', ['a=blank'])) });
    await task.frontier.held.decide('withdraw', 'suspects');
    await run(task, { p: gives('p', ['a=1']) });
    expect([await changesIn(task, 2), await changesIn(task, 3)]).toEqual([[], []]);
    expect(await task.itemIds()).toHaveLength(1);
  });

  test('a late release does not replace what a later run gave', async () => {
    const task = await open(CHANGES);
    await run(task, { p: {}, q: asSuspects(gives('q', ['a=old', 'b'])) });
    await run(task, { p: gives('p', ['a=new']), q: { result: 'skipped' } });
    await task.frontier.held.decide('release', 'suspects');
    expect(await changesIn(task)).toEqual(['added a', 'added b']);
    expect(await task.itemIds()).toHaveLength(2);
  });

  test("with hold, a released item still waits for the run's checks", async () => {
    const task = await open({ checks: true, hold: true });
    await run(task, { p: { items: [item('a'), suspect('b')] } }, { failure: 'checks failed: few' });
    await task.frontier.held.decide('release', 'suspects');
    expect([await task.itemIds(), await task.frontier.held.groups()]).toEqual([[], [runGroup(1)]]);
    expect((await task.frontier.status()).held).toBe(2);
    await task.frontier.control({ action: 'release' });
    await work(task, {});
    expect(await task.itemIds()).toEqual(['a', 'b']);
  });
});
