import { describe, expect, test } from 'vitest';
import { MemoryFrontier } from '../../src/frontier/memory/memory-frontier.js';
import { Tables } from '../../src/frontier/memory/tables.js';
import { RedisFrontier } from '../../src/frontier/redis/redis-frontier.js';
import { sharedRedis } from '../support/redis.js';
import { drive, item, pushed, RULES } from './driver.js';

const redis = sharedRedis();
const FIRST = { ...RULES, sinks: ['one', 'two', 'three'] };
let tasks = 0;

async function inMemory() {
  const tables = new Tables();
  const revise = async (rules) => new MemoryFrontier({ ...FIRST, ...rules }, tables).items;
  return { frontier: new MemoryFrontier(FIRST, tables), revise };
}

async function inRedis(partitions: number) {
  const frontier = new RedisFrontier(redis, { task: ++tasks, tag: `t${tasks}`, partitions });
  await frontier.create(FIRST);
  return { frontier, revise: (rules) => frontier.configure({ ...FIRST, ...rules }, 1).then(() => frontier.items) };
}

describe.each([
  ['memory', inMemory],
  ['Redis', () => inRedis(1)],
  ['partitioned', () => inRedis(2)],
])('when the sinks of the %s outbox change', (_, open) => {
  /** Of three items, sink one has two, and refused the first; two has one; three has none. */
  async function uneven() {
    const { frontier, revise } = await open();
    const { push, deliver } = drive(frontier);
    await push(pushed('a'));
    await frontier.add({ items: ['a', 'b', 'c'].map((id) => item(id)) });
    const rejectedItem = { sink: 'one', error: 'no', item: { ...item('a'), run: 1 } };
    await deliver('one', 2, { rejected: [rejectedItem] });
    await deliver('two', 1);
    const batch = await frontier.items.read(undefined, 1);
    return { revise, rejectedItem, unacknowledged: { sink: 'three', from: undefined, batch, rejected: [], stats: {} } };
  }

  test('a new sink gets all that is left, and one in doubt goes on from the furthest behind', async () => {
    const { revise } = await uneven();
    const outbox = await revise({ sinkStarts: { one: { epoch: 1, after: ['one', 'two'] }, two: { epoch: 1 } } });
    expect(await outbox.sinks()).toMatchObject({ one: { backlog: 2 }, two: { backlog: 3 }, three: { backlog: 3 } });
  });

  test('a sink that was replaced cannot move the cursor of the one that has its name', async () => {
    const { revise, unacknowledged } = await uneven();
    const outbox = await revise({ sinkStarts: { three: { epoch: 1 } } });
    await outbox.acknowledge(unacknowledged);
    expect((await outbox.sinks()).three).toMatchObject({ epoch: 1, backlog: 3 });
    await outbox.acknowledge({ ...unacknowledged, epoch: 1 });
    expect((await outbox.sinks()).three).toMatchObject({ epoch: 1, backlog: 2 });
  });

  test('an item that a removed sink refused stays listed through a retry', async () => {
    const { revise, rejectedItem } = await uneven();
    const outbox = await revise({ sinks: ['two'] });
    await outbox.redeliver(rejectedItem);
    const listed = [];
    for await (const each of outbox.rejectedItems()) listed.push(each);
    expect(listed).toEqual([rejectedItem]);
  });
});
