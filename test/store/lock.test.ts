import { expect, onTestFinished, test, vi } from 'vitest';
import { ifUnlocked, tryLock } from '../../src/store/ttl-store/lock.js';
import { MemoryShelf } from '../../src/store/ttl-store/memory-ttl-store.js';

test('a lock outlasts its time while held, and a holder that has lost it leaves the next one alone', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const shelf = new MemoryShelf();
  const lock = await tryLock(shelf, 'key', 1000);
  await vi.advanceTimersByTimeAsync(5000);
  expect(await ifUnlocked(shelf, 'key', 1000, async () => 'ran')).toBeUndefined();
  await shelf.set('key', 'next', 1000);
  await vi.advanceTimersByTimeAsync(500);
  await lock.release();
  expect(await shelf.get('key')).toBe('next');
  await vi.advanceTimersByTimeAsync(500);
  expect([await ifUnlocked(shelf, 'key', 1000, async () => 'ran'), await shelf.get('key')]).toEqual(['ran', undefined]);
});
