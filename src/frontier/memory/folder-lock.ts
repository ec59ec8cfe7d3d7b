// Written here because proper-lockfile handles a dozen signals from the moment that it is loaded, which a library must
// not do in its caller's program. The lock is the same as that one's, so a run of an earlier release respects it.
import { mkdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { errorCode, unlessThrown } from '../../util/errors.js';

/** A lock that has not been refreshed for this long is that of a process that was killed. */
export const STALE_MS = 3000;

const refreshedAt = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.mtimeMs;
const remove = (path: string): void => rmSync(path, { recursive: true, force: true });

/** Takes the lock, which is an empty folder at `path`. Gives the function that releases it, or nothing if it is held. */
export function tryLock(path: string): (() => void) | undefined {
  if ((refreshedAt(path) ?? Date.now()) < Date.now() - STALE_MS) remove(path);
  try {
    mkdirSync(path);
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return undefined;
    throw error;
  }
  let ours = refreshedAt(path);
  // Another run takes the lock over if this process is frozen for too long.
  const isOurs = (): boolean => refreshedAt(path) === ours;
  function refresh(): void {
    if (!isOurs()) return;
    utimesSync(path, new Date(), new Date());
    ours = refreshedAt(path);
  }
  const refreshing = setInterval(unlessThrown, STALE_MS / 3, refresh).unref();
  return () => {
    clearInterval(refreshing);
    if (isOurs()) remove(path);
  };
}
