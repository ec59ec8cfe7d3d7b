import { writeFileSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rm, stat, truncate, utimes, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { MemoryFrontier } from '../../../src/frontier/memory/memory-frontier.js';
import { openStateFolder, readStateFolder } from '../../../src/frontier/memory/state-folder.js';
import { FULL } from '../../support/size.js';
import { drive, item, link, pushed, pushedList, RULES } from '../driver.js';

let folder: string;
let journal: string;
beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), 'state-'));
  journal = join(folder, 'journal.jsonl');
});
afterEach(() => rm(folder, { recursive: true }));

async function session(work, rules = {}) {
  const { tables, close } = await openStateFolder(folder, 'shop');
  try {
    return await work(drive(new MemoryFrontier({ ...RULES, ...rules }, tables)));
  } finally {
    await close();
  }
}

test('an interrupted run carries on, with what was in flight', async () => {
  const odd = 'line\u2028and\u2029paragraph';
  await session(
    async ({ push, claim, done, frontier }) => {
      await push(pushed('a'), pushed('b'));
      const [a] = await claim();
      await done(a, { entries: [link(odd)], items: [item('a')] });
      await frontier.kv.set('scope', { host: '1' });
    },
    { maxPages: 3 },
  );
  await session(
    async ({ crawl, itemIds, frontier }) => {
      expect(await frontier.status()).toMatchObject({ state: 'running', run: 1, queued: 2, inFlight: 0 });
      expect(await crawl({ b: { entries: [link('a')], items: [item('b')] } })).toEqual(['b', odd]);
      expect(await itemIds()).toEqual(['a', 'b']);
      expect(await frontier.kv.all('scope')).toEqual({ host: '1' });
      expect((await frontier.stats()).item_scraped_count).toBe(2);
    },
    { maxPages: 3 },
  );
});

test('a second run is incremental, and takes up what a raised maxDepth allows', async () => {
  const site = { list: { entries: [link('a', { depth: 1 })] }, a: { entries: [link('deep', { depth: 2 })] } };
  const run = async ({ push, crawl }) => (await push(pushedList('list'))) && crawl(site);
  expect(await session(run, { maxDepth: 1 })).toEqual(['list', 'a']);
  expect(await session(run, { maxDepth: 1 })).toEqual(['list']);
  expect(await session(run, { maxDepth: 2 })).toEqual(['list', 'deep']);
});

test('a torn last line is a step that never happened', async () => {
  await session(async ({ push, one, done }) => {
    await push(pushed('a'));
    await done(await one(), { entries: [link('b')], items: [item('a')] });
  });
  await truncate(journal, (await stat(journal)).size - 10);
  await session(async ({ crawl, itemIds }) => expect([await itemIds(), await crawl()]).toEqual([[], ['a']]));
  expect((await session(({ maintain }) => maintain())).state).toBe('finished');
});

test('the journal is compacted as it grows, and is whole after each step', async () => {
  // As a kill in the middle of compacting leaves it.
  await writeFile(`${journal}.new`, '[["kept","half');
  const { tables, close } = await openStateFolder(folder, 'shop');
  for (let step = 1; step <= 12; step++) {
    tables.table('kept').set(String(step), step);
    tables.table('replaced').set('only', String(step).repeat(2 ** 19));
    tables.endStep();
    expect((await stat(journal)).size).toBeLessThan(6 * 2 ** 20);
    expect((await readStateFolder(folder)).table('kept').size).toBe(step);
  }
  await close();
  expect(await readdir(folder)).toEqual(['journal.jsonl']);
});

test('a folder in use is refused', async () => {
  // The clock stands still, so that no stall makes the lock look stale. Only the pauses between tries are skipped.
  const now = vi.spyOn(Date, 'now').mockReturnValue(Date.now());
  onTestFinished(() => now.mockRestore());
  await session(async () => {
    vi.useFakeTimers({ toFake: ['setTimeout'] });
    const outcomes = [];
    void Promise.allSettled([openStateFolder(folder, 'shop')]).then(([outcome]) => outcomes.push(outcome));
    for (; !outcomes.length; await nextTurn()) vi.advanceTimersToNextTimer();
    vi.useRealTimers();
    expect(outcomes).toMatchObject([{ reason: { message: expect.stringMatching(/another run is using/) } }]);
  });
});

test.runIf(FULL)('a lock that is stale only because its run is compacting is not taken over', async () => {
  await mkdir(`${journal}.lock`);
  await utimes(`${journal}.lock`, 1, 1);
  const compact = () => writeFileSync(`${journal}.new`, '');
  compact();
  const compacting = setInterval(compact, 100);
  onTestFinished(() => clearInterval(compacting));
  await expect(openStateFolder(folder, 'shop')).rejects.toThrow(/another run is using/);
  clearInterval(compacting);
});

test('the lock of a killed run is taken over', async () => {
  await mkdir(`${journal}.lock`);
  await utimes(`${journal}.lock`, 1, 1);
  expect(await session(({ push }) => push(pushed('a')))).toBe(true);
});

test.each([
  ['{"format":1,"spider":"news"}\n', /belongs to spider "news"/],
  ['{"format":99,"spider":"shop"}\n', /format 99.*upgrade/],
  ['{"format":1,"spider":"shop"}\n[["a\n[]\n', /line 2 of .* is damaged/],
])('the journal %j is refused, and left unchanged and unlocked', async (text, message) => {
  await writeFile(journal, text);
  await expect(openStateFolder(folder, 'shop')).rejects.toThrow(message);
  expect(await readFile(journal, 'utf8')).toBe(text);
  expect(await readdir(folder)).toEqual(['journal.jsonl']);
});
