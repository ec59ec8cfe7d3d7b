import { describe, expect, test } from 'vitest';
import { reportHistory } from '../../src/engine/reports/history.js';
import { CATEGORIES_KEPT, DAY_MS, PERIODS_KEPT } from '../../src/frontier/history.js';
import { MemoryFrontier } from '../../src/frontier/memory/memory-frontier.js';
import { RedisFrontier } from '../../src/frontier/redis/redis-frontier.js';
import { hashToId } from '../../src/store/fingerprint.js';
import { sharedRedis, stoppedClock } from '../support/redis.js';
import { drive, item, link, list, pushed, RULES } from './driver.js';

const HOUR = 3_600_000;
const FAILED = { result: 'failed', error: 'HTTP 500' };
const many = (length: number) => Array.from({ length }, (_, index) => `p${index}`).sort();
const links = (pages: string[], more = {}) => ({ entries: pages.map((page) => link(page, more)) });
const head = (name: string, category = name) => list(name, { origin: 'start', category });

const redis = sharedRedis();
const setClock = stoppedClock(redis);
let tasks = 0;

function runner(frontier) {
  const driver = drive(frontier);
  return {
    ...driver,
    /** Does a whole run, and returns the names of its pages. */
    async run(site, command = {}) {
      await frontier.control({ action: 'start', ...command });
      const fetched: string[] = [];
      do fetched.push(...(await driver.crawl(site, 100)));
      while ((await driver.maintain()).state === 'running');
      return fetched.sort();
    },
    rows: async (query = {}) => (await reportHistory(frontier, query)).map((row) => Object.values(row)),
  };
}
const inMemory = async (rules = {}) => runner(new MemoryFrontier({ ...RULES, seeded: true, ...rules }));
async function inRedis(rules = {}, address = {}) {
  const frontier = new RedisFrontier(redis, { task: ++tasks, tag: `t${tasks}`, ...address });
  await frontier.create({ ...RULES, seeded: true, ...rules });
  return runner(frontier);
}
const FRONTIERS = [
  ['memory', inMemory],
  ['Redis', inRedis],
] as const;

describe.each([...FRONTIERS, ['partitioned', (rules?) => inRedis(rules, { partitions: 4 })] as const])(
  'the %s frontier',
  (_, open) => {
    test('counts pages that are done, and the new among them, by run, day, week and month', async () => {
      const { run, rows } = await open();
      const category = 'world news';
      const site = (...pages: string[]) => ({
        start: { entries: [head('world', category), list('home')] },
        world: links(pages, { category }),
        home: links(['about']),
        broken: FAILED,
        alias: { landedOn: hashToId('a') },
        moved: { landedOn: hashToId('elsewhere') },
      });
      await setClock('2026-01-31T23:59:59Z');
      await run(site('a', 'b', 'broken'));
      await setClock('2026-02-01');
      await run(site('a', 'alias', 'moved'));
      await setClock('2026-02-02');
      await run(site('a'));
      const of = async (by) =>
        (await rows({ by, category })).map(([period, , ...counts]) => [period, ...counts].join(' '));
      expect(await of('run')).toEqual(['1 3 2', '2 3 1', '3 1 0']);
      expect(await of('day')).toEqual(['2026-01-31 3 2', '2026-02-01 3 1', '2026-02-02 1 0']);
      expect(await of('week')).toEqual(['2026-01-26 6 3', '2026-02-02 1 0']);
      expect(await rows({ by: 'month' })).toEqual([
        ['2026-01', null, 2, 1],
        ['2026-01', category, 3, 2],
        ['2026-02', null, 2, 0],
        ['2026-02', category, 4, 1],
      ]);
    });

    test('fetches a page again when its time has come, linked or not, until it is gone for good', async () => {
      const { run, rows, itemIds } = await open();
      const revisited = Object.fromEntries(many(250).map((page) => [page, { revisitMs: HOUR }]));
      const site = { ...revisited, p0: { revisitMs: HOUR, items: [item('p0')] } };
      const linked = { ...site, start: links([...many(250), 'once'], { category: 'c' }) };
      await run(linked);
      expect(await run(linked)).toEqual([]);
      await setClock(Date.now() + HOUR);
      expect(await run({ ...linked, p1: { ...FAILED, permanent: true }, p2: FAILED })).toEqual(many(250));
      expect(await itemIds()).toEqual(['p0', 'p0']);
      expect(await run(site)).toEqual(['p2']);
      await setClock(Date.now() + HOUR);
      expect(await run(site)).toEqual(many(250).filter((page) => page !== 'p1'));
      expect((await rows()).at(-1)).toEqual([5, 'c', 249, 0]);
      await setClock(Date.now() + HOUR);
      expect(await run(site, { fresh: true })).toEqual([]);
    });

    test('a page is fetched again when its sitemap gives a later date, or one that is not past', async () => {
      const { run } = await open();
      const dated = (dates: Record<string, number>) => ({
        start: { entries: Object.entries(dates).map(([page, lastmod]) => link(page, { lastmod })) },
      });
      const later = async (site, command = {}) => {
        await setClock(Date.now() + HOUR);
        return run(site, command);
      };
      const dayEnd = Date.now() + 2.5 * HOUR;
      expect(await later(dated({ a: 5, b: 5, c: dayEnd }))).toEqual(['a', 'b', 'c']);
      expect(await later({ ...dated({ a: 5, b: 6, c: dayEnd }), b: FAILED })).toEqual(['b', 'c']);
      expect(await later(dated({ a: 4, b: 6, c: dayEnd }))).toEqual(['b', 'c']);
      expect(await later(dated({ a: 5, b: 6, c: dayEnd }))).toEqual([]);
      expect(await later(dated({ a: 5 }), { fresh: true })).toEqual(['a']);
    });

    test('a page that a link leads to before its sitemap does is fetched once, and then follows its date', async () => {
      const { run } = await open();
      const site = (lastmod: number) => ({
        start: { entries: [link('a', { lastmod: 0 })] },
        a: { entries: [list('map')] },
        map: { entries: [link('a', { lastmod })] },
      });
      expect(await run(site(5))).toEqual(['a', 'map']);
      await setClock(Date.now() + HOUR);
      expect(await run({ ...site(5), start: { entries: [list('map')] } })).toEqual(['map']);
      await setClock(Date.now() + HOUR);
      expect(await run({ ...site(6), start: { entries: [list('map')] } })).toEqual(['a', 'map']);
    });

    /** Starts a run at each of these hours, whose page is done `takes` hours later, and marks those that fetch it. */
    async function revisits(hours: number[], { after = 24, takes = 0, dueHours = [] as number[] }) {
      const { run, frontier } = await open();
      const first = Date.now();
      let marks = '';
      for (const [index, hour] of hours.entries()) {
        await setClock(first + hour * HOUR);
        await frontier.control({
          action: 'start',
          idempotencyKey: dueHours.length ? first + dueHours[index] * HOUR : undefined,
        });
        await setClock(Date.now() + takes * HOUR);
        marks += (await run({ start: links(['a']), a: { revisitMs: after * HOUR } })).length ? 'x' : '.';
      }
      return marks;
    }

    test.each([
      ['a crawl takes most of the period', [0, 24, 48], { takes: 20 }, 'xxx'],
      ['runs start a little late, and a day has 23 hours', [0.5, 24, 47, 71.25, 95], {}, 'xxxxx'],
      ['a scheduled run starts very late', [0, 44, 48], { dueHours: [0, 24, 48] }, 'xxx'],
      ['runs are more frequent', [0, 6, 12, 18, 21, 23, 24, 25], {}, 'x.....x.'],
      ['it spans several runs', [0, 24, 48, 71, 95], { after: 72, takes: 20 }, 'x..x.'],
      ['the run before came after a long pause', [0, 2400, 2412, 2424], {}, 'xx.x'],
    ])('revisits keep their period when %s', async (_, hours, options, marks) => {
      expect(await revisits(hours, options)).toBe(marks);
    });

    test('a page that is due again at once is fetched once in each run, while others are still being queued', async () => {
      const { run, frontier, claim, done } = await open();
      const site = Object.fromEntries(many(900).map((page) => [page, { revisitMs: 1 }]));
      await run({ ...site, start: links(many(900)) });
      await setClock(Date.now() + HOUR);
      await frontier.control({ action: 'start' });
      const early = await claim(250);
      await Promise.all(early.map((lease) => done(lease, site[lease.data])));
      await frontier.control({ action: 'retry' });
      const pages = early.map(({ data }) => data).filter((name) => site[name]);
      expect([...pages, ...(await run(site))].sort()).toEqual(many(900));
      await setClock(Date.now() + 1000);
      expect(await run(site)).toEqual(many(900));
    });
  },
);

describe.each(FRONTIERS)('the %s frontier', (_, open) => {
  test('keeps a bounded history, and shows no month that has lost days', async () => {
    const { run, rows, frontier } = await open();
    const crowd = many(CATEGORIES_KEPT + 3).map((page) => link(page, { category: page }));
    await setClock('2026-01-10');
    await run({ start: { entries: [link('plain'), ...crowd] } });
    expect(await rows()).toHaveLength(CATEGORIES_KEPT + 2);
    expect(await rows({ category: '(other)' })).toEqual([[1, '(other)', 3, 3]]);
    const site = { start: { entries: [head('c')] } };
    await setClock('2026-01-20');
    await run(site);
    await setClock(Date.parse('2026-01-10') + PERIODS_KEPT.day * DAY_MS);
    await run(site);
    expect(await frontier.history('day')).toHaveLength(2);
    expect(await rows({ by: 'month' })).toEqual([['2027-02', 'c', 1, 0]]);
  });

  /** A list of two pages at each of its `pages`, newest first. */
  function paged(category: string, pages: string[]) {
    const site = { start: { entries: [head(`${category}1`, category)] } };
    for (let page = 1; 2 * page - 2 < pages.length; page++) {
      const held = pages.slice(2 * page - 2, 2 * page);
      const next =
        2 * page < pages.length ? [list(`${category}${page + 1}`, { category, paging: true, depth: page })] : [];
      site[`${category}${page}`] = {
        entries: [...links(held, { category }).entries, ...next],
        listedIds: held.map(hashToId),
      };
    }
    return site;
  }

  test('stops paging at a page that holds nothing new, though the list shifts under it', async () => {
    const { run } = await open({ stopEarly: true });
    expect(await run(paged('L', [...'fedcba']))).toHaveLength(9);
    expect(await run(paged('L', [...'fedcba']))).toEqual(['L1']);
    expect(await run(paged('L', [...'gfedcba']))).toEqual(['L1', 'L2', 'g']);
    const shifted = { ...paged('L', [...'lkjihgfedcba']), L1: paged('L', [...'jihgfedcba']).L1 };
    expect(await run(shifted)).toEqual(['L1', 'L2', 'L3', 'L4', 'h', 'i', 'j']);
    expect(await run(paged('L', [...'fedcba']), { fresh: true })).toHaveLength(9);
  });

  test.each([
    ['a failure', { L2: FAILED }],
    ['a permanent failure', { L2: { ...FAILED, permanent: true } }],
  ])('pages a category to its end after %s, and only that category', async (_, mishap) => {
    const { run } = await open({ stopEarly: true });
    const site = { ...paged('L', [...'fedcba']), ...paged('M', [...'zyxw']) };
    site.start = { entries: [head('L1', 'L'), head('M1', 'M')] };
    await run({ ...site, ...mishap });
    expect(await run(site)).toEqual(['L1', 'L2', 'L3', 'M1', ...'abcd']);
    expect(await run(site)).toEqual(['L1', 'M1']);
  });

  test('never stops early after a run that was aborted, or that a limit cut off', async () => {
    const site = paged('L', [...'fedcba']);
    const { run, frontier, one, done } = await open({ stopEarly: true });
    await run(site);
    await frontier.control({ action: 'start' });
    await done(await one(), site.start);
    await frontier.control({ action: 'abort', reason: 'asked' });
    expect(await run(site)).toEqual(['L1', 'L2', 'L3']);
    expect(await run(site)).toEqual(['L1']);
    for (const limit of [{ maxDepth: 1 }, { maxPages: 3 }]) {
      const limited = await open({ stopEarly: true, ...limit });
      await limited.run(site);
      await limited.run(site);
      expect(await limited.frontier.stats()).not.toHaveProperty('paging/stopped');
    }
  });

  test('visits a quiet category ever less often, and in every run again once it is busy', async () => {
    const { run } = await open({ adaptive: { maxRuns: 4 } });
    const start = { entries: [head('b'), head('k'), head('q'), list('home')] };
    const visits = { b: '', k: '', q: '', home: '' };
    for (let turn = 1; turn <= 15; turn++) {
      const q = links(turn < 10 ? [] : ['x', 'y', 'z'].map((page) => page + turn), { category: 'q' });
      const k = { items: [{ ...item('price'), key: 'price', content: `${turn}` }] };
      const fetched = await run({ start, b: links([`b${turn}`], { category: 'b' }), k, q });
      for (const name of Object.keys(visits)) visits[name] += fetched.includes(name) ? 'x' : '.';
    }
    const always = 'x'.repeat(15);
    expect(visits).toEqual({ b: always, k: always, home: always, q: 'x.x...x...xxxxx' });
  });

  test.each([
    { minMs: 24 * HOUR, maxRuns: 1 },
    { maxMs: 24 * HOUR, maxRuns: 100 },
  ])('visits a category in every daily run with %j, on a day of 23 hours too', async (adaptive) => {
    const { run } = await open({ adaptive });
    for (const hours of [0, 24, 23]) {
      await setClock(Date.now() + hours * HOUR);
      expect(await run({ start: { entries: [head('q')] } })).toEqual(['q']);
    }
  });

  test('keeps to the bounds in time, but not after a failure, for a push or in a fresh run', async () => {
    const { run, push, crawl } = await open({ adaptive: { maxRuns: 100, minMs: HOUR, maxMs: 3 * HOUR } });
    const start = { entries: [head('q')] };
    await run({ start, q: FAILED });
    expect(await run({ start, q: links(['a'], { category: 'q' }) })).toEqual(['a', 'q']);
    expect(await run({ start })).toEqual([]);
    await setClock(Date.now() + HOUR);
    expect(await run({ start })).toEqual(['q']);
    await setClock(Date.now() + 3 * HOUR);
    expect(await run({ start })).toEqual(['q']);
    expect(await run({ start }, { fresh: true })).toEqual(['q']);
    await push(pushed('more', { filter: 'run', category: 'q' }));
    expect(await crawl({ start })).toEqual(['more', 'q']);
  });
});

describe.each([
  ['exact', {}, 1],
  ['Bloom', { task: { capacity: 1e4, errorRate: 1e-9 } }, 3],
])('a shared %s filter', (tag, blooms, partitions) => {
  const join = (settings = 'these') => inRedis({ blooms, shared: { name: 'web', settings } }, { tag, partitions });

  test('gives each page to one task, outlives all but the last, and is emptied only by its only task', async () => {
    const [first, second] = [await join(), await join()];
    await expect(join('those')).rejects.toThrow(/share the filter "web" have these, and this spider has those/);
    const site = (count: number) => ({ start: { entries: [list('home')] }, home: links(many(count)) });
    expect(await first.run(site(400))).toHaveLength(401);
    expect(await second.run(site(402))).toEqual(['home', 'p400', 'p401']);
    await expect(second.run({}, { fresh: true })).rejects.toThrow(/tasks \d+, \d+ share the filter "web"/);
    await first.frontier.destroy();
    await first.frontier.destroy();
    expect(await second.run(site(402))).toEqual(['home']);
    expect(await second.run(site(2), { fresh: true })).toEqual(['home', 'p0', 'p1']);
    expect(await redis.keys(`cc:{${tag}.*}:shared:*:0:*`)).toEqual([]);
    const third = await join();
    expect(await third.run(site(3))).toEqual(['home', 'p2']);
    for (const { frontier } of [second, third]) await frontier.destroy();
    expect(await redis.keys(`cc:{${tag}.*`)).toEqual([]);
  });
});

test('a page that two tasks of one filter fetch at once gives its items once', async () => {
  const join = () => inRedis({ shared: { name: 'race', settings: '' } }, { tag: 'race' });
  const both = [await join(), await join()];
  for (const { frontier, one, done } of both) {
    await frontier.control({ action: 'start' });
    await done(await one(), links(['a']));
  }
  for (const { crawl } of both) expect(await crawl({ a: { items: [item('a')] } })).toEqual(['a']);
  expect(await Promise.all(both.map(({ itemIds }) => itemIds()))).toEqual([['a'], []]);
});
