// The dashboard's page imports this file too, so it may import only types.
import type { TaskInfo } from './task-view.js';

/** Fewer failed attempts in a row than this are a sound site's hiccup. */
const FAILING_ATTEMPTS = 3;

export type Trouble = 'failing' | 'incomplete' | 'held' | 'sink error' | 'warning';

/** What is wrong with a task that its state does not say. The list marks it, and the search finds it, by these words. */
export function listTroubles({ state, errorStreak, complete, held, sinks, warnings }: TaskInfo): Trouble[] {
  const found: Record<Trouble, boolean> = {
    failing: (errorStreak?.attempts ?? 0) >= FAILING_ATTEMPTS,
    incomplete: complete === false && (state === 'finished' || state === 'paused'),
    held: held !== undefined,
    'sink error': sinks.some(({ error }) => error),
    warning: warnings.length > 0,
  };
  return (Object.keys(found) as Trouble[]).filter((trouble) => found[trouble]);
}
