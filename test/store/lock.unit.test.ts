import { expect, onTestFinished, test, vi } from 'vitest';
import { ifUnlocked, tryLock } from '../../src/store/ttl-store/lock.js';
import { MemoryTtlStore } from '../../src/store/ttl-store/memory-ttl-store.js';

test('a lock outlasts its time while held, and a holder that has lost it leaves the next one alone', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const ttlStore = new MemoryTtlStore();
  const lock = await tryLock(ttlStore, 'key', 1000);
  await vi.advanceTimersByTimeAsync(5000);
  expect(await ifUnlocked(ttlStore, 'key', 1000, async () => 'ran')).toBeUndefined();
  await ttlStore.set('key', 'next', 1000);
  await vi.advanceTimersByTimeAsync(500);
  await lock.release();
  expect(await ttlStore.get('key')).toBe('next');
  await vi.advanceTimersByTimeAsync(500);
  expect([await ifUnlocked(ttlStore, 'key', 1000, async () => 'ran'), await ttlStore.get('key')]).toEqual([
    'ran',
    undefined,
  ]);
});
