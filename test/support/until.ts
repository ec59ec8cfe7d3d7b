import { setTimeout } from 'node:timers/promises';
import { vi } from 'vitest';

/** Polls until `condition` gives something truthy, and returns that. */
export function until<Value>(condition: () => Value | Promise<Value>, timeout = 60_000) {
  return vi.waitUntil(condition, { timeout, interval: 25 });
}

/** Gives what must not happen a chance to. Only for that: a slow machine makes such a check weaker, never wrong. */
export const grace = (ms = 500): Promise<void> => setTimeout(ms);

/** Holds a page back until the test lets it go, which puts a crawl in a known state with no timing. */
export function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open: () => open(), page: (html: string) => () => opened.then(() => html) };
}
