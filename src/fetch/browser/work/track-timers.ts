// This function runs inside the page, from its source text, so it must stand alone.
import type { Job, Tracker } from './activity.js';

/** Reports the ways in which a page puts work off: timers, frames, messages to itself, and waiting for layout. */
export function trackTimers(tracker: Tracker): void {
  const [BRIEF_MS, LONGEST_MS, NOTED_MS, MESSAGE_MS, MAX_MESSAGES] = [20, 2000, 10_000, 200, 100];
  /** For how long a timer that repeats is watched. One that sets itself anew is less often a clock. */
  const [INTERVAL_MS, CHAIN_MS] = [1500, 2600];
  /** After this many brief timers in a row they are a loop, such as an animation. */
  const LOOP_DEPTH = 10;
  const MAX_CALLERS = 5;
  /** On a busy machine Chromium may never find a page idle, so an idle callback gets this long at most. */
  const IDLE_MS = 250;
  const { start, end, wrap, plan } = tracker;
  const nextFrame = requestAnimationFrame;
  const now = performance.now.bind(performance);

  /** Sets when a timer is due, and whether it is awaited. */
  const arm = (job: Job, delay: number, repeatsForMs: number | undefined): void => {
    const isShort = delay <= LONGEST_MS || plan.known.needed?.[job.kind] !== undefined;
    job.dueAt = now() + delay;
    const isAwaited = isShort && (!repeatsForMs || job.dueAt <= tracker.followUntil(job, repeatsForMs));
    job.until = isAwaited ? Number.POSITIVE_INFINITY : 0;
  };
  /** One helper, such as `sleep`, may set all of a page's timers. A place in an inline script differs from page to page. */
  const findCallers = (): string =>
    `${`${new Error().stack}`.match(/\.m?js(\?[^:]*)?:\d+:\d+/g)?.slice(0, MAX_CALLERS)}`.replace(/\?[^:]*/g, '');
  const timeouts = new Map<number, Job>();
  for (const [set, clear, timers] of [
    ['setTimeout', 'clearTimeout', timeouts],
    ['setInterval', 'clearInterval', timeouts],
    ['requestAnimationFrame', 'cancelAnimationFrame', new Map<number, Job>()],
    ['requestIdleCallback', 'cancelIdleCallback', new Map<number, Job>()],
  ] as const) {
    const [isInterval, unschedule] = [set === 'setInterval', window[clear]];
    const forget = (id: number): void => {
      end(timers.get(id));
      timers.delete(id);
    };
    wrap<Window, [unknown, ...unknown[]], number>(window, set, (schedule, [callback, ...rest]) => {
      const delay = Number(rest[0]) || 0;
      if (typeof callback !== 'function' || delay > NOTED_MS) return schedule(callback, ...rest);
      // A delay may be drawn at random, so only its magnitude counts.
      const kind = tracker.nameCode(
        `${set} ${2 ** Math.ceil(Math.log2(delay))}`,
        callback,
        delay > BRIEF_MS ? findCallers() : '',
      );
      const parent = tracker.current();
      const isRepeat = !!parent?.causes.has(kind);
      const isBrief = delay <= BRIEF_MS && !isInterval && !isRepeat && (parent?.depth ?? 0) < LOOP_DEPTH;
      const job = start('timer', kind, 0, isBrief);
      arm(job, delay, isRepeat ? (delay > BRIEF_MS ? CHAIN_MS : INTERVAL_MS) : undefined);
      const tracked = (...args: unknown[]): void => {
        if (!isInterval) forget(id);
        tracker.fire(job, () => callback.apply(window, args));
        if (!isInterval) return;
        job.hurry = undefined;
        arm(job, delay, INTERVAL_MS);
      };
      const timeout = Math.min((rest[0] as IdleRequestOptions | undefined)?.timeout || IDLE_MS, IDLE_MS);
      const id = schedule(tracked, ...(set === 'requestIdleCallback' ? [{ timeout }] : rest));
      timers.set(id, job);
      const hasTicked = isRepeat && plan.known.endless.includes(kind);
      if (timers !== timeouts || isBrief || hasTicked || delay > LONGEST_MS) return id;
      job.hurry = () => {
        if (!isInterval) unschedule(id);
        // An error is the page's own, as it would be in a timer.
        queueMicrotask(() => tracked(...rest.slice(1)));
      };
      return id;
    });
    wrap<Window, [number], void>(window, clear, (original, [id]) => {
      forget(id);
      original(id);
    });
  }

  const followMessages = (from: MessagePort, to: MessagePort): void => {
    const sent: Job[] = [];
    let hasArrived = false;
    to.addEventListener('message', () => {
      hasArrived = true;
      if (sent[0]) tracker.hear(sent[0], to);
      end(sent.shift());
    });
    wrap<MessagePort, [], void>(from, 'postMessage', (post, given) => {
      // One to the page itself arrives however busy the machine is. One to a worker or a frame is never seen to.
      const ms = hasArrived || to.onmessage ? NOTED_MS : MESSAGE_MS;
      if (sent.push(start('task', 'message', ms)) > MAX_MESSAGES) end(sent.shift());
      post(...given);
    });
  };
  // React and others schedule their drawing by a message to themselves.
  window.MessageChannel = new Proxy(MessageChannel, {
    construct(target, args, newTarget) {
      const channel: MessageChannel = Reflect.construct(target, args, newTarget);
      followMessages(channel.port1, channel.port2);
      followMessages(channel.port2, channel.port1);
      return channel;
    },
  });

  for (const { prototype } of [IntersectionObserver, ResizeObserver]) {
    wrap<unknown, [Element], void>(prototype, 'observe', (observe, args) => {
      observe(...args);
      const { report, hidden } = tracker.page();
      const name = [args[0].localName, args[0].classList[0] ?? []].flat().join('.');
      if (!report.observed.includes(name)) report.observed.push(name);
      if (hidden) return;
      // An observer is called after the next frame has been laid out.
      const job = start('task', 'layout', LONGEST_MS);
      nextFrame(() => nextFrame(() => end(job)));
    });
  }
}
