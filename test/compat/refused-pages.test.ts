import { expect, test } from 'vitest';
import { range } from '../../fixtures/released/shop.js';
import { sharedRedis } from '../support/redis.js';
import { firstOf } from '../support/size.js';
import { KINDS, restoreShopCrawl } from './restore.js';

const redis = sharedRedis();

test.each(
  firstOf(KINDS, 1).flatMap((kind) => [['forbidden', kind, 3] as const, ['forbidden-earlier', kind, 4] as const]),
)('a monitor that 0.2.0 stopped for a 403 gets its revisits back: %s, %s', async (name, kind, run) => {
  const crawl = await restoreShopCrawl('0.2.0', name, kind, { redis });
  for (const later of [0, 1]) {
    crawl.shop.basePrice += 100;
    await crawl.nextRun();
    const changed = (await crawl.changes()).filter((change) => change.startsWith(`${run + later} changed`));
    expect(changed).toHaveLength(8);
  }
});

test('a pushed list that 0.2.0 dropped for a 403 is read in every run again, and the store takes the new format', async () => {
  const crawl = await restoreShopCrawl('0.2.0', 'pushed', 'cluster', { redis });
  for (const count of [9, 10]) {
    crawl.shop.products = range(1, count);
    await crawl.nextRun();
  }
  expect(crawl.shop.fetched().map((path) => path.replace(/\?.*/, ''))).toEqual([
    '/item/10',
    '/item/9',
    '/list',
    '/list',
  ]);
  expect(await redis.get('cc:{cluster}:format')).toBe('2');
});
