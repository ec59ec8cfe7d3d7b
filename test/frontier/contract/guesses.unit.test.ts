import { describe, expect, test } from 'vitest';
import { readBatch } from '../../../src/frontier/guesses.js';
import { SPOT_CHECK_QUEUE } from '../../../src/frontier/queue-names.js';
import { hashToId } from '../../../src/store/fingerprint.js';
import { item, link, names, pushed } from '../driver.js';
import { allFrontiers, many } from './frontiers.js';

const BATCH = 'first@a.test';
const PAGES = ['a', 'b', 'c'];
const guess = (place: number, entries = []) => ({ batch: BATCH, place, about: `about ${place}`, entries });

/** Commits a guess for each page, the last first, and gives the check that the idle run then queues. */
async function guessAll(task, more = (_name: string) => ({})) {
  await task.push(...PAGES.map((name) => pushed(name)));
  await task.maintain();
  for (const lease of (await task.claim()).reverse()) {
    const output = { items: [item(lease.data)], tally: { guessed: 1 }, guess: guess(PAGES.indexOf(lease.data) + 1) };
    await task.done(lease, { ...output, ...more(lease.data) });
  }
  await task.maintain();
  return task.one();
}

async function decide(task, decision, upTo = PAGES.length) {
  const decided = await task.frontier.guesses.decide(decision, BATCH, upTo);
  await task.maintain();
  return decided;
}

describe.each(allFrontiers())('%s', (_, open) => {
  test('guesses are neither delivered, counted nor shown as held until their check releases them', async () => {
    const task = await open();
    const { guesses, review } = task.frontier;
    const check = await guessAll(task);
    expect([check.queue, check.host, readBatch(check)]).toEqual([SPOT_CHECK_QUEUE, 'a.test', BATCH]);
    expect([await task.itemIds(), await review.tally(), (await task.maintain()).held]).toEqual([[], {}, undefined]);
    expect(await guesses.last(BATCH)).toMatchObject({ id: hashToId('c'), data: 'c', place: 3, about: 'about 3' });

    expect([await decide(task, 'release', 2), await decide(task, 'release', 2)]).toEqual([2, 0]);
    expect([(await task.itemIds()).sort(), await review.tally()]).toEqual([['a', 'b'], { guessed: 2 }]);
    await task.done(check);
    await task.maintain();
    const again = await task.one();
    await decide(task, 'release');
    await task.done(again);
    await task.crawl();
    expect([(await task.itemIds()).sort(), await guesses.batches()]).toEqual([PAGES, []]);
    expect(await task.maintain()).toMatchObject({ state: 'finished', progress: { pages: 3, items: 3 } });
  });

  test('the page of a withdrawn guess is redone, and counts once', async () => {
    const task = await open();
    const check = await guessAll(task, (name) => (name === 'a' ? { guess: guess(1, [link('wrong')]) } : {}));
    expect(await decide(task, 'withdraw')).toBe(3);
    await task.done(check);
    const site = Object.fromEntries(PAGES.map((name) => [name, { items: [item(`${name}!`)], tally: { redone: 1 } }]));
    expect((await task.crawl(site)).filter((name) => /^\w+$/.test(name)).sort()).toEqual(PAGES);
    expect([(await task.itemIds()).sort(), await task.frontier.review.tally()]).toEqual([
      ['a!', 'b!', 'c!'],
      { redone: 3 },
    ]);
    expect(await task.maintain()).toMatchObject({ state: 'finished', progress: { pages: 3, items: 3 } });
  });

  test('a released guess is still held if it is a suspect, and a large one gives all its items and links', async () => {
    const task = await open();
    const outputs = {
      a: { items: [{ ...item('a'), heldIn: 'suspects' }] },
      b: { items: many(700, 'big').map(item), guess: guess(2, [link('x'), link('y')]) },
    };
    await guessAll(task, (name) => outputs[name]);
    await decide(task, 'release');
    expect([(await task.itemIds()).length, await task.frontier.held.groups()]).toEqual([701, ['suspects']]);
    expect(names(await task.claim()).sort()).toEqual(['x', 'y']);
  });

  test('a guess whose page has redirected waits too', async () => {
    const task = await open();
    await guessAll(task, (name) => ({ landedOn: hashToId(`moved ${name}`) }));
    expect(await task.itemIds()).toEqual([]);
    await decide(task, 'release');
    expect((await task.itemIds()).sort()).toEqual(PAGES);
  });

  test('the guesses of an aborted run are redone by the next', async () => {
    const task = await open();
    const check = await guessAll(task);
    await task.frontier.commit({ lease: check, result: 'released' });
    await task.frontier.control({ action: 'abort', reason: 'a test' });
    expect(await decide(task, 'release')).toBe(0);
    await task.push(pushed('d'));
    await task.maintain();
    await decide(task, 'release');
    expect(await task.itemIds()).toEqual([]);
    expect(names(await task.claim())).toEqual(expect.arrayContaining(PAGES));
  });
});
