import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../../fixtures/ports.js';
import { despiteTakenPorts, startRedis } from '../../../fixtures/redis.js';
import { redisList } from '../../../src/items/sinks/redis-list.js';
import { sharedFleet } from '../../support/fleet.js';
import { until } from '../../support/until.js';

const fleet = sharedFleet({ workers: 0 });
const task = (spider, uid = 'a') => ({ spider, taskid: 7, params: {}, uid, redis: async () => fleet.redis });
const item = (n, more = {}) => ({ id: `${n}`, type: 'item', run: 1, json: `{"n":${n}}`, data: { n }, ...more });
const list = (key) => fleet.redis.lrange(key, 0, -1);

test('the JSON reaches <spider>:items as it is', async () => {
  const json = `{"id":18446744073709551617,"text":${JSON.stringify(`"\\😀中${'x'.repeat(1e6)}`)}}`;
  await redisList().write([item(1, { json })], task('shop'));
  expect(await list('shop:items')).toEqual([json]);
});

test('a repeated delivery pushes nothing, though another run or task does', async () => {
  await redisList().write([item(1), item(2)], task('once'));
  await fleet.redis.lpop('once:items');
  await Promise.all([1, 2].map(() => redisList().write([item(1), item(2), item(3)], task('once'))));
  await redisList().write([item(1, { run: 2 })], task('once'));
  await redisList().write([item(2)], task('once', 'b'));
  expect((await list('once:items')).map((json) => JSON.parse(json).n)).toEqual([2, 3, 1, 2]);
});

test('the key takes placeholders, and only the item that the serialiser fails on is rejected', async () => {
  const serialise = ({ n }) => {
    if (n === 2) throw new Error('no twos');
    return n === 3 ? undefined : `#${n}`;
  };
  const sink = redisList({ key: '{spider}:{taskid}:{type}', serialise });
  const { refused } = await sink.write([item(1), item(2), item(3), item(4, { type: 'review' })], task('own'));
  expect(refused).toEqual([
    { id: '2', error: 'no twos' },
    { id: '3', error: expect.stringMatching(/return a string/) },
  ]);
  expect([await list('own:7:item'), await list('own:7:review')]).toEqual([['#1'], ['#4']]);
});

test('the record of ids is bounded and expires', async () => {
  for (let from = 0; from < 12_000; from += 1000) {
    await redisList().write(
      Array.from({ length: 1000 }, (_, n) => item(from + n)),
      task('many'),
    );
  }
  const [key] = await fleet.redis.keys('cc:{many:items}:*');
  expect(await fleet.redis.zcard(key)).toBe(11_000);
  expect(await fleet.redis.ttl(key)).toBeGreaterThan(0);
});

test('a type whose key is not a list is set aside, and the other types are pushed', async () => {
  await fleet.redis.set('typed:taken', 'x');
  const batch = [item(1, { type: 'taken' }), item(2, { type: 'free' })];
  const { refused } = await redisList({ key: 'typed:{type}' }).write(batch, task('typed'));
  expect(refused).toEqual([{ id: '1', error: expect.stringMatching(/typed:taken.*WRONGTYPE/) }]);
  expect(await list('typed:free')).toEqual(['{"n":2}']);
});

test('a write that is aborted before it has its connection pushes nothing', async () => {
  const signal = AbortSignal.abort(new Error('too slow'));
  await expect(redisList().write([item(1)], { ...task('aborted'), signal })).rejects.toThrow('too slow');
  expect(await list('aborted:items')).toEqual([]);
});

test('a key that is not a list fails the check, and loses no item', async () => {
  await fleet.redis.set('taken:items', 'x');
  await expect(redisList().check(task('taken'))).rejects.toThrow(/holds a string, not a list/);
  await expect(redisList().write([item(1)], task('taken'))).rejects.toThrow(/WRONGTYPE/);
  await fleet.redis.del('taken:items');
  await redisList().write([item(1)], task('taken'));
  expect(await list('taken:items')).toHaveLength(1);
});

test('a misspelt option is refused', () => {
  expect(() => redisList({ serialize: String })).toThrow(/"serialize"; did you mean "serialise"/);
});

test('the check passes for a url that only the workers know', async () => {
  const host = { ...task('far'), redis: (url) => Promise.invalidInput(new Error(`connected to ${url}`)) };
  await expect(redisList({ url: '<secret:URL>' }).check(host)).resolves.toBeUndefined();
});

test('it writes to a Redis Cluster at its url, with or without a hash tag', async () => {
  const server = await despiteTakenPorts(async () =>
    startRedis(['--cluster-enabled', 'yes', '--cluster-port', String(await freePort())]),
  );
  const redis = new Redis(server.url);
  onTestFinished(async () => {
    redis.disconnect();
    await server.stop();
  });
  await redis.call('CLUSTER', 'ADDSLOTSRANGE', 0, 16383);
  await until(async () => (await redis.cluster('INFO')).includes('cluster_state:ok'));
  for (const key of ['plain', 'a:{tag}:b']) {
    const host = { ...task('far'), redis: async (url) => (url === server.url ? redis : fleet.redis) };
    await redisList({ key, url: server.url }).write([item(1)], host);
    expect(await redis.llen(key)).toBe(1);
  }
});
