import { describe, expect, test } from 'vitest';
import { RedisFrontier } from '../../../src/frontier/redis/redis-frontier.js';
import { TaskGone } from '../../../src/store/task-gone.js';
import { sharedRedis } from '../../support/redis.js';
import { drive, item, pushed, pushedList } from '../driver.js';
import { bothFrontiers, FAILED, inRedis, links, many } from './frontiers.js';

describe.each(bothFrontiers())('the %s frontier', (_, open) => {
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
  const redis = sharedRedis();
  let tasks = 0;
  const keysOfLastTask = (pattern = '*') => redis.keys(`cc:{shared.0}:${tasks}:${pattern}`);

  test('destroy leaves no key, even when a worker calls afterwards', async () => {
    const before = (await redis.keys('*')).sort();
    const { push, claim, done, frontier } = await inRedis(redis, ++tasks, { hostConcurrency: 3 });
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
    const { push, crawl, maintain, frontier } = await inRedis(redis, ++tasks);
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
    const first = await inRedis(redis, ++tasks);
    const second = drive(new RedisFrontier(redis, { task: tasks, tag: 'shared' }));
    await first.push(...many(200).map((page) => pushed(page)));
    const fetched = await Promise.all([first.crawl({}, 7), second.crawl({}, 7)]);
    expect(fetched.flat().sort()).toEqual(many(200).sort());
  });
});
