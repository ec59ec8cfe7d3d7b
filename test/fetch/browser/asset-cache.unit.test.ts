import { expect, test } from 'vitest';
import { AssetCache, MAX_ASSET_BYTES } from '../../../src/fetch/browser/assets/asset-cache.js';
import { readCacheTerms } from '../../../src/fetch/browser/assets/cache-rules.js';

const NOW = Date.UTC(2030, 0);
const at = (seconds: number): string => new Date(NOW + 1000 * seconds).toUTCString();

test.each([
  [{ 'cache-control': 'Max-Age=60' }, 60],
  [{ 'cache-control': 'max-age=60', age: '45' }, 15],
  [{ 'cache-control': 'max-age=60', date: at(-20) }, 40],
  [{ 'cache-control': 'max-age=60, s-maxage=600' }, 60],
  [{ 'cache-control': 'max-age=60, s-maxage=6' }, 6],
  [{ expires: at(30) }, 30],
  [{ 'last-modified': at(-1000) }, 100],
  [{ 'last-modified': at(-1000), expires: '0' }, 'stale'],
  [{ 'cache-control': 'no-cache, max-age=60', etag: '"a"' }, 'stale'],
  [{ 'cache-control': 'max-age=soon', etag: '"a"' }, 'stale'],
  [{}, undefined],
  [{ 'cache-control': 'max-age=60, private="x-user"' }, undefined],
  [{ 'cache-control': 'max-age=60', vary: '*' }, undefined],
])('a response with %j is fresh for %s', (headers, seconds) => {
  const terms = readCacheTerms(headers, NOW);
  expect(terms && (terms.freshUntil > NOW ? (terms.freshUntil - NOW) / 1000 : 'stale')).toBe(seconds);
});

const asking = (headers = {}, user = '', key = 'app.js') => ({ key, user, headers });

test.each([
  ['another account', asking({}, 'bob'), true],
  ['other cookies', asking({ cookie: 'a=1' }), true],
  ['a password', asking({ authorization: 'Basic x' }), true],
  ['a key in any header', asking({ 'x-key': '1' }), false],
  ['another origin', asking({ origin: 'https://other.test' }), false],
])('a request with %s gets no copy that is not marked public', (_, request, getsPublic) => {
  const cache = new AssetCache();
  cache.replace(asking(), { 'cache-control': 'max-age=60' }, 'body');
  expect(cache.find(request)).toBeUndefined();
  cache.replace(asking(), { 'cache-control': 'public, max-age=60' }, 'body');
  expect(cache.find(request) !== undefined).toBe(getsPublic);
});

test('cookies that are seen to make no difference are ignored, but only for that account', () => {
  const cache = new AssetCache();
  for (const cookie of ['a=1', 'a=2'])
    cache.replace(asking({ cookie }, 'ann'), { 'cache-control': 'max-age=60' }, 'body');
  expect(['ann', 'bob'].map((user) => cache.find(asking({ cookie: 'a=3' }, user))?.body)).toEqual(['body', undefined]);
});

test('the oldest copies make room for new ones', () => {
  const cache = new AssetCache();
  const requests = [...'abcde'].map((key) => asking({}, '', key));
  const body = 'x'.repeat(MAX_ASSET_BYTES);
  for (const request of requests) cache.replace(request, { 'cache-control': 'max-age=60' }, body);
  expect(requests.map((request) => cache.find(request) !== undefined)).toEqual([false, false, true, true, true]);
});
