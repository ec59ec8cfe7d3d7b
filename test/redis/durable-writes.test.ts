import { Redis } from 'ioredis';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { eventually, type RedisServer, startRedis } from '../../fixtures/redis.js';
import { redisList } from '../../src/items/sinks/redis-list.js';
import { openRedis } from '../../src/redis/connection.js';
import { writeDurably } from '../../src/redis/replication.js';
import { built } from '../support/commands.js';
import { linkSpider } from '../support/files.js';
import { grace } from '../support/until.js';

const log = pino({ level: 'silent' });
let master: RedisServer;
let replica: RedisServer;
let admin: Redis;

beforeAll(async () => {
  master = await startRedis(['--repl-diskless-sync-delay', '0']);
  replica = await startRedis(['--replicaof', '127.0.0.1', String(master.port)]);
  admin = new Redis(master.url, { protocol: 2 });
  await admin.set('synced', 1);
  await eventually('the replica', () => admin.wait(1, 1000));
});
afterAll(async () => {
  admin?.disconnect();
  await Promise.all([master?.stop(), replica?.stop()]);
});

async function open() {
  const redis = await openRedis(master.url, log);
  onTestFinished(() => redis.disconnect());
  return redis;
}

async function expectToWaitForReplica(write: () => Promise<unknown>): Promise<void> {
  replica.process.kill('SIGSTOP');
  const written = write();
  const first = await Promise.race([written.then(() => 'returned'), grace(100).then(() => 'waiting')]).finally(() =>
    replica.process.kill('SIGCONT'),
  );
  await written;
  expect(first, String(write)).toBe('waiting');
}

test('a push and each command to a task wait for a replica', async () => {
  const client = await built('index.js').connect(master.url, { log });
  onTestFinished(() => client.close());
  const { taskid } = await client.submit(linkSpider({ name: 'kept' }));
  await expectToWaitForReplica(() => client.push(taskid, ['https://shop.example/']));
  await expectToWaitForReplica(() => client.schedule(taskid, { everyMs: 60_000 }));
  for (const command of ['unschedule', 'pause', 'resume', 'cancel', 'delete']) {
    await expectToWaitForReplica(() => client[command](taskid));
  }
});

test('redisList() takes items only once a replica has them', async () => {
  const redis = await open();
  const item = { id: 'a', run: 1, type: 'item', json: '{"a":1}', data: { a: 1 } };
  const task = { uid: 'u', spider: 'shop', taskid: 1, redis: async () => redis };
  await expectToWaitForReplica(async () => redisList({ key: 'out' }).write([item], task));
  expect(await admin.lrange('out', 0, -1)).toEqual(['{"a":1}']);
});

test('a connection that is lost after a write puts it in doubt, and one that was lost before does not', async () => {
  const redis = await open();
  const write = () => redis.set('key', 1);
  const cut = async () => {
    await admin.call('CLIENT', 'KILL', 'TYPE', 'normal');
    await redis.ping();
  };
  await expect(writeDurably(redis, ['key'], 'it may be lost', () => write().then(cut))).rejects.toThrow(
    /connection was lost, so it may be lost/,
  );
  await cut();
  expect(await writeDurably(redis, ['key'], 'it may be lost', write)).toBe('OK');
});

test('a client that has reconnected can submit and change a task at its first try', async () => {
  const client = await built('index.js').connect(master.url, { log });
  onTestFinished(() => client.close());
  const file = linkSpider({ name: 'again' });
  const { taskid } = await client.submit(file);
  await admin.call('CLIENT', 'KILL', 'TYPE', 'normal');
  expect(await client.submit(file)).toMatchObject({ taskid: taskid + 1 });
  await admin.call('CLIENT', 'KILL', 'TYPE', 'normal');
  await client.set(taskid, { weight: 2 });
  expect(await client.stat(taskid)).toMatchObject({ weight: 2 });
});
