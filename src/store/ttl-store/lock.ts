import { randomUUID } from 'node:crypto';
import type { Shelf } from './ttl-store.js';

export interface Lock {
  release(): Promise<void>;
  /** Stops renewing it, so that it keeps others out until it expires. */
  abandon(): void;
}

/**
 * Takes a lock if it is free. It is renewed while it is held, and so is free `ms` after its process dies.
 * A holder that stalls for that long loses it unawares, so it can save work but can't make work happen once.
 */
export async function tryLock(shelf: Shelf, key: string, ms: number): Promise<Lock | undefined> {
  const holder = randomUUID();
  if (!(await shelf.take(key, holder, ms))) return undefined;
  const ifStillHeld = async (change: () => Promise<void>): Promise<void> => {
    if ((await shelf.get(key)) === holder) await change();
  };
  let renewing: Promise<void> | undefined;
  const renewal = setInterval(() => {
    renewing = ifStillHeld(() => shelf.set(key, holder, ms)).catch(() => {});
  }, ms / 4);
  return {
    async release() {
      clearInterval(renewal);
      await renewing;
      await ifStillHeld(() => shelf.delete(key));
    },
    abandon: () => clearInterval(renewal),
  };
}

/** Does `work` under the lock, or nothing if another holds it. */
export async function ifUnlocked<Result>(
  shelf: Shelf,
  key: string,
  ms: number,
  work: () => Promise<Result>,
): Promise<Result | undefined> {
  const lock = await tryLock(shelf, key, ms);
  return lock && work().finally(lock.release);
}
