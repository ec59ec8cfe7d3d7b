// These functions run inside the page, from their source text, so each must stand alone.

interface Probed {
  __crawlClusterMayReload?(withinMs: number): boolean;
}

/** Runs before an error page's own scripts, and notes what they start that could end in a reload. */
export function installReloadProbe(): void {
  document.currentScript?.remove();
  const navigates = /\.(reload|submit|requestSubmit)\(|location\.(replace|assign)\(|location(\.href)?\s*=[^=]/;
  const timers = new Map<unknown, { dueAt: number; source: string }>();
  let hasWorker = false;
  for (const name of ['setTimeout', 'setInterval'] as const) {
    const set = window[name].bind(window) as (handler: TimerHandler, ms?: number, ...args: unknown[]) => number;
    const noting: typeof set = (handler, ms, ...args) => {
      const id = set(handler, ms, ...args);
      const dueAt = performance.now() + (Number(ms) || 0);
      timers.set(id, { dueAt, source: String(handler) });
      if (name === 'setTimeout') set(() => timers.delete(id), ms);
      return id;
    };
    Object.assign(window, { [name]: noting });
  }
  for (const name of ['clearTimeout', 'clearInterval'] as const) {
    const clear = window[name].bind(window);
    const forgetting = (id: number): void => {
      timers.delete(id);
      clear(id);
    };
    Object.assign(window, { [name]: forgetting });
  }
  window.Worker = new Proxy(Worker, {
    construct(target, args, newTarget) {
      hasWorker = true;
      return Reflect.construct(target, args, newTarget);
    },
  });
  (window as Probed).__crawlClusterMayReload = (withinMs) => {
    // An ordinary page has timers too, for its menus and analytics. A native callback is that of an awaited delay.
    const inlineNavigates = [...document.scripts].some(({ text }) => navigates.test(text));
    const counts = (source: string): boolean =>
      inlineNavigates || navigates.test(source) || /\[native code]/.test(source);
    const limit = performance.now() + withinMs;
    return hasWorker || [...timers.values()].some(({ dueAt, source }) => dueAt <= limit && counts(source));
  };
}

/** Whether the page is still loading, or has a timer or a worker that may reload it in time. */
export function mayStillReload(withinMs: number): boolean {
  return document.readyState !== 'complete' || (window as Probed).__crawlClusterMayReload?.(withinMs) === true;
}
