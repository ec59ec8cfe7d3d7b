import { expect, onTestFinished, test } from 'vitest';
import { makeSystemRequest } from '../../../src/frontier/frontier.js';
import { MemoryFrontier } from '../../../src/frontier/memory/memory-frontier.js';
import { ClaimDealer } from '../../../src/local/threads/claim-dealer.js';

const CLAIM = { queues: ['page'], limit: 32, leaseMs: 60_000 };

async function dealToTwo(hostConcurrency: number, capacity: number) {
  const frontier = new MemoryFrontier({ order: 'fifo', hostConcurrency, seeded: false });
  const entries = Array.from({ length: 20 }, (_, id) => ({ ...makeSystemRequest('page', `${id}`), host: 'a' }));
  await frontier.add({ entries: entries.map((entry) => ({ ...entry, origin: 'push' })) });
  const dealer = new ClaimDealer(frontier, () => capacity);
  onTestFinished(() => dealer.close());
  const [first, second] = [dealer.addSeat(), dealer.addSeat()];
  const claimed = await Promise.all([first.claim(CLAIM), second.claim(CLAIM)]);
  return { dealer, first, leases: claimed.map(({ leases }) => leases) };
}

test.for([
  [8, 32, 4],
  [32, 6, 3],
] as const)("a host's %i leases, within %i in all, are %i for each of two threads", async ([host, capacity, each]) => {
  const { leases } = await dealToTwo(host, capacity);
  expect(leases.map(({ length }) => length)).toEqual([each, each]);
});

test('a claim waits for a commit to make room, or for the dealer to close', async () => {
  const { dealer, first, leases } = await dealToTwo(8, 32);
  const waiting = first.claim(CLAIM);
  for (const lease of leases[0] ?? []) void first.commit({ result: 'done', lease });
  expect((await waiting).leases).toHaveLength(4);
  const last = first.claim(CLAIM);
  dealer.close();
  expect(await last).toEqual({ leases: [] });
});
