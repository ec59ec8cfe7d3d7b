// This function runs inside the page, from its source text and before the page's own scripts, so it must stand alone.

/** Kinds of timer and call that need not be awaited. A kind is a timer's delay and source, or a call's method and path. */
export interface KnownWork {
  /** Timers that fire once and change nothing, such as those of analytics. */
  harmless: string[];
  /** Clocks, pollers and calls that stay open. */
  endless: string[];
}

/** What the page did since its document was loaded, or since `begin`. */
export interface ActivityReport {
  calls: { kind: string; failed: boolean }[];
  /** The answers that it read as text or JSON. */
  replies: string[];
  /** What was learned of each kind of work that was awaited. */
  work: Record<string, keyof KnownWork | 'needed'>;
  /** The elements that wait to be laid out or scrolled to. */
  observed: string[];
  /** Whether something that began before `begin` has changed the page, made a call or read an answer. */
  interference: boolean;
}

export interface Activity {
  /** How often the DOM has changed. */
  readonly changes: number;
  /** All that starts from now on belongs to a new page of the same document. */
  begin(hidden: boolean): void;
  /** Waits up to `ms` until the page has no call open and no timer due, and says whether it came to that. */
  idle(ms: number, known: KnownWork): Promise<boolean>;
  /** Waits up to `ms` for anything to happen. */
  next(ms: number): Promise<void>;
  report(): ActivityReport;
}

interface Job {
  kind: string;
  page: number;
  /** A timer's delay. A call has none. */
  delay?: number;
  /** When it is no longer awaited. */
  until: number;
}

type Method = (...args: never[]) => unknown;

/** Follows the page's calls, timers and changes, to tell when it has finished. The tracker is kept under `key`. */
export function trackActivity(key: string): void {
  if (window !== top) return;
  const [SHORT_MS, LONGEST_TIMER_MS, MESSAGE_MS, MAX_REPLY_LENGTH] = [20, 2000, 200, 2_000_000];
  const { setTimeout: later, clearTimeout: cancel, requestAnimationFrame: nextFrame } = window;
  const now = performance.now.bind(performance);
  const turns = new MessageChannel();
  const jobs = new Set<Job>();
  /** For each kind of timer, how often it has fired since the page last made progress. */
  const firings = new Map<string, number>();
  const emptyReport = (): ActivityReport => ({ calls: [], replies: [], work: {}, observed: [], interference: false });
  let [report, page, hidden, events, changes] = [emptyReport(), 0, false, 0, 0];
  let known: KnownWork = { harmless: [], endless: [] };
  /** The kinds of timer that have fired for this page, and whether they did so more than once. */
  const fired = new Map<string, boolean>();
  let running: Job | undefined;
  let wake: (() => void) | undefined;

  const happened = (): void => {
    events++;
    wake?.();
  };
  const changed = (): void => {
    changes++;
    firings.clear();
    happened();
  };
  const start = (kind: string, delay?: number, ms = Number.POSITIVE_INFINITY): Job => {
    const job = { kind, delay, page: delay !== undefined && running ? running.page : page, until: now() + ms };
    jobs.add(job);
    return job;
  };
  const end = (job: Job | undefined): void => {
    if (job && jobs.delete(job) && isAwaited(job)) happened();
  };
  const isAwaited = ({ kind, page: owner, delay = 0, until }: Job): boolean =>
    owner === page &&
    now() < until &&
    !known.endless.includes(kind) &&
    (delay <= SHORT_MS || !known.harmless.includes(kind));
  /** A proxy keeps the name, the length and the native look of what it wraps. */
  const wrap = <Self, Args extends unknown[], Result>(
    owner: object,
    name: string,
    instead: (original: (...args: Args) => Result, args: Args, self: Self) => Result,
  ): void => {
    const apply = (target: Method, self: Self, args: Args): Result =>
      instead((...given) => Reflect.apply(target, self, given), args, self);
    Reflect.set(owner, name, new Proxy(Reflect.get(owner, name), { apply }));
  };

  const observer = new MutationObserver(changed);
  const observe = <Root extends Node>(root: Root): Root => {
    observer.observe(root, { childList: true, subtree: true, attributes: true, characterData: true });
    return root;
  };
  const flush = (): boolean => {
    const any = observer.takeRecords().length > 0;
    if (any) changed();
    return any;
  };
  observe(document);
  wrap<Element, [], ShadowRoot>(Element.prototype, 'attachShadow', (attach, args) => observe(attach(...args)));

  const isRepeating = ({ kind, delay = 0 }: Job): boolean => (firings.get(kind) ?? 0) >= (delay > SHORT_MS ? 3 : 10);
  const fire = (job: Job, callback: () => unknown): void => {
    flush();
    if (![...jobs].some((other) => other.delay === undefined && isAwaited(other)))
      firings.set(job.kind, (firings.get(job.kind) ?? 0) + 1);
    if (fired.size < 1000) fired.set(job.kind, fired.has(job.kind));
    running = job;
    try {
      callback();
    } finally {
      running = undefined;
      if (flush() && job.page !== page) report.interference = true;
    }
  };
  const timeouts = new Map<number, Job>();
  for (const [set, clear, timers] of [
    ['setTimeout', 'clearTimeout', timeouts],
    ['setInterval', 'clearInterval', timeouts],
    ['requestAnimationFrame', 'cancelAnimationFrame', new Map<number, Job>()],
    ['requestIdleCallback', 'cancelIdleCallback', new Map<number, Job>()],
  ] as const) {
    const forget = (id: number): void => {
      end(timers.get(id));
      timers.delete(id);
    };
    wrap<Window, [unknown, ...unknown[]], number>(window, set, (schedule, [callback, ...rest]) => {
      if (typeof callback !== 'function') return schedule(callback, ...rest);
      const delay = Number(rest[0]) || 0;
      const job = start(`${set} ${delay} ${Function.prototype.toString.call(callback).slice(0, 120)}`, delay);
      if (delay > LONGEST_TIMER_MS || isRepeating(job)) job.until = 0;
      const id = schedule(
        (...args: unknown[]) => {
          if (set !== 'setInterval') forget(id);
          else if (isRepeating(job)) job.until = 0;
          fire(job, () => callback.apply(window, args));
        },
        ...rest,
      );
      timers.set(id, job);
      return id;
    });
    wrap<Window, [number], void>(window, clear, (unschedule, [id]) => {
      forget(id);
      unschedule(id);
    });
  }

  // React and others schedule their drawing by a message to themselves.
  window.MessageChannel = new Proxy(MessageChannel, {
    construct(target, args, newTarget) {
      const channel: MessageChannel = Reflect.construct(target, args, newTarget);
      const sent: Job[] = [];
      for (const port of [channel.port1, channel.port2]) {
        port.addEventListener('message', () => end(sent.shift()));
        wrap<MessagePort, [], void>(port, 'postMessage', (post, given) => {
          // A port that was handed to a worker or a frame is never heard again here.
          if (sent.push(start('message', 0, MESSAGE_MS)) > 100) end(sent.shift());
          post(...given);
        });
      }
      return channel;
    },
  });

  const kindOf = (method: string, address: string): string => {
    const { host = '', pathname = '' } = URL.parse(address, document.baseURI) ?? {};
    const own = location.href.split(/[/?&=#]/);
    const parts = pathname.split('/').map((part) => (/\d/.test(part) || part === own.at(-1) ? '*' : part));
    return `${method.toUpperCase()} ${host}${parts.join('/')}`;
  };
  /** Returns what is to be called when it ends. */
  const startCall = (kind: string): ((failed: boolean) => void) => {
    if (running && running.page !== page && !known.harmless.includes(running.kind)) report.interference = true;
    const job = start(kind);
    const call = { kind, failed: false };
    const { calls, work } = report;
    if (calls.length < 1000) calls.push(call);
    return (failed) => {
      call.failed = failed;
      work[kind] = 'needed';
      firings.clear();
      end(job);
    };
  };
  const read = (text: unknown, owner: number): void => {
    if (owner !== page) report.interference = true;
    else if (typeof text === 'string' && text.length < MAX_REPLY_LENGTH && report.replies.length < 100)
      report.replies.push(text);
  };
  const awaited = <Value>(kind: string, promise: Promise<Value>): Promise<Value> => {
    const job = start(kind);
    return promise.finally(() => end(job));
  };
  const owners = new WeakMap<object, { page: number; kind: string }>();
  wrap<Window, [RequestInfo | URL, RequestInit?], Promise<Response>>(window, 'fetch', (send, args) => {
    const [input, init] = args;
    const { method, url } = input instanceof Request ? input : { method: 'GET', url: `${input}` };
    const owner = { page, kind: kindOf(init?.method ?? method, url) };
    const ended = startCall(owner.kind);
    return send(...args).then(
      (response) => {
        owners.set(response, owner);
        ended(response.status >= 400);
        return response;
      },
      (error) => {
        ended(error?.name !== 'AbortError');
        throw error;
      },
    );
  });
  for (const name of ['text', 'arrayBuffer', 'blob']) {
    wrap<Response, [], Promise<unknown>>(Response.prototype, name, async (body, _, response) => {
      const owner = owners.get(response) ?? { page, kind: 'body' };
      const content = await awaited(owner.kind, body());
      read(content, owner.page);
      return content;
    });
  }
  wrap<Response, [], unknown>(Response.prototype, 'json', (_, __, response) => response.text().then(JSON.parse));
  wrap<unknown, [], Promise<unknown>>(ReadableStreamDefaultReader.prototype, 'read', (take) =>
    awaited('stream', take()),
  );
  wrap<XMLHttpRequest, [string, string], void>(XMLHttpRequest.prototype, 'open', (open, args, call) => {
    owners.set(call, { page, kind: kindOf(`${args[0]}`, `${args[1]}`) });
    open(...args);
  });
  wrap<XMLHttpRequest, [], void>(XMLHttpRequest.prototype, 'send', (send, args, call) => {
    send(...args);
    const owner = owners.get(call);
    // A synchronous call has ended already.
    if (!owner || call.readyState === call.DONE) return;
    const ended = startCall(owner.kind);
    let aborted = false;
    call.addEventListener('abort', () => (aborted = true), { once: true });
    const finish = (): void => {
      if (call.status) read(call.responseType === 'json' ? JSON.stringify(call.response) : call.response, owner.page);
      ended(!aborted && (call.status === 0 || call.status >= 400));
    };
    call.addEventListener('loadend', finish, { once: true });
  });

  for (const { prototype } of [IntersectionObserver, ResizeObserver]) {
    wrap<unknown, [Element], void>(prototype, 'observe', (watch, args) => {
      watch(...args);
      const name = `${args[0].localName}.${args[0].classList[0] ?? ''}`;
      if (!report.observed.includes(name)) report.observed.push(name);
      if (hidden) return;
      // An observer is called after the next frame has been laid out.
      const job = start('layout', 0);
      nextFrame(() => nextFrame(() => end(job)));
    });
  }

  const next = (ms: number): Promise<void> =>
    new Promise((resolve) => {
      const timer = later(resolve, ms);
      wake = () => {
        wake = undefined;
        cancel(timer);
        resolve();
      };
    });
  const nextTurn = (): Promise<unknown> =>
    new Promise((resolve) => {
      turns.port1.onmessage = resolve;
      turns.port2.postMessage(null);
    });
  const idle = async (ms: number, given: KnownWork): Promise<boolean> => {
    known = given;
    /** The timers that were awaited when nothing else was, with the count of changes at that moment. */
    const last = new Map<string, number>();
    let open: Job[];
    for (const deadline = now() + ms; ; ) {
      const before = events;
      await nextTurn();
      open = [...jobs].filter(isAwaited);
      if ((!open.length && events === before) || now() > deadline) break;
      if (open.every(({ delay = 0 }) => delay > SHORT_MS))
        for (const { kind } of open) last.set(kind, last.get(kind) ?? changes);
      if (open.length) await next(25);
    }
    for (const [kind, count] of last) report.work[kind] = count === changes ? 'harmless' : 'needed';
    for (const job of jobs) {
      const goesOn = job.delay === undefined ? report.work[job.kind] !== 'needed' : fired.get(job.kind);
      if (job.page === page && goesOn && (open.includes(job) || isRepeating(job))) report.work[job.kind] = 'endless';
    }
    return !open.length;
  };
  const activity: Activity = {
    get changes() {
      return changes;
    },
    begin(isHidden) {
      [report, page, hidden] = [emptyReport(), page + 1, isHidden];
      fired.clear();
      firings.clear();
    },
    idle,
    next,
    report: () => report,
  };
  Object.defineProperty(window, Symbol.for(key), { value: activity });
}
