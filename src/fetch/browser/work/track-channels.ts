// This function runs inside the page, from its source text, so it must stand alone.
import type { Job, Tracker } from './activity.js';
import type { callKind } from './call-log.js';

/** Reports what sends a page messages: sockets, streams and workers. Also what the browser answers by itself. */
export function trackChannels(tracker: Tracker, nameKind: typeof callKind): void {
  /** How long a kind that is not known is listened to, and how long a needed one has for its first message. */
  const [PATIENCE_MS, NEEDED_MS] = [2500, 10_000];
  const { start, end, hear, later, wrap, plan } = tracker;
  const now = performance.now.bind(performance);

  /** Gives what is to be called for each message. */
  const open = (kind: string): { job: Job; onMessage(target?: EventTarget): void } => {
    const silenceMs = plan.known.needed?.[kind];
    const job = start('channel', kind, silenceMs === undefined ? PATIENCE_MS : NEEDED_MS);
    const openedAt = now();
    let [firstAt, lastAt] = [0, 0];
    const onMessage = (target?: EventTarget): void => {
      const sighting = tracker.sighting(job);
      sighting.gapMs = Math.max(sighting.gapMs ?? 0, lastAt && now() - lastAt);
      [firstAt, lastAt] = [firstAt || now(), now()];
      sighting.lastMs = lastAt - openedAt;
      if (silenceMs !== undefined) job.until = Math.min(lastAt + silenceMs, firstAt + Math.max(silenceMs, PATIENCE_MS));
      hear(job, target);
      // The wait must look again, since this may have been the last.
      end(start('task', 'message', 0));
    };
    return { job, onMessage };
  };

  for (const name of ['WebSocket', 'EventSource', 'Worker', 'SharedWorker']) {
    const construct: ProxyHandler<new (url: string) => EventTarget>['construct'] = (...args) => {
      const made: EventTarget = Reflect.construct(...args);
      const source: EventTarget = Reflect.get(made, 'port') ?? made;
      const url = URL.parse(args[1][0], document.baseURI);
      const { job, onMessage } = open(nameKind(name, url?.host ? url : null, location.href).toLowerCase());
      const listen = source.addEventListener.bind(source);
      const listener = (): void => onMessage(source);
      tracker.page().report.hasOtherSources = true;
      listen('message', listener, true);
      for (const type of ['close', 'error']) listen(type, () => end(job), true);
      // A stream's events have names of the site's own.
      if (name === 'EventSource')
        wrap<unknown, [string], void>(source, 'addEventListener', (add, given) => {
          if (!/^(open|error)$/.test(given[0])) listen(given[0], listener, true);
          add(...given);
        });
      wrap<unknown, [], void>(source, name === 'Worker' ? 'terminate' : 'close', (close, given) => {
        end(job);
        close(...given);
      });
      return made;
    };
    Reflect.set(window, name, new Proxy(Reflect.get(window, name), { construct }));
  }

  const streams = new WeakMap<object, ReturnType<typeof open>>();
  const readFrom = async (reader: object, reading: Promise<{ done?: boolean }>): Promise<unknown> => {
    const call = [...(tracker.current()?.causes.keys() ?? [])].at(-1) ?? '';
    const { job, onMessage } = streams.get(reader) ?? open(`stream ${call}`);
    streams.set(reader, { job, onMessage });
    Object.assign(tracker.page().report.work[call] ?? {}, { isRead: true });
    let isDone = true;
    try {
      const part = await reading;
      isDone = !!part.done;
      return part;
    } finally {
      onMessage();
      if (isDone) end(job);
    }
  };
  wrap<object, [], Promise<unknown>>(ReadableStreamDefaultReader.prototype, 'read', (read, _, reader) =>
    readFrom(reader, read() as Promise<object>),
  );
  wrap<object, [], AsyncIterator<unknown>>(ReadableStream.prototype, Symbol.asyncIterator, (iterate, args) => {
    const parts = iterate(...args);
    wrap<object, [], Promise<unknown>>(parts, 'next', (next) => readFrom(parts, next() as Promise<object>));
    return parts;
  });

  for (const [owner, name, ...endings] of [
    [IDBFactory, 'open', 'success', 'error', 'blocked'],
    [IDBDatabase, 'transaction', 'complete', 'abort'],
    [FileReader, 'readAsText', 'loadend'],
  ] as const) {
    wrap<EventTarget, [], EventTarget | undefined>(owner.prototype, name, (begin, args, self) => {
      const [result, job] = [begin(...args), start('task', name, PATIENCE_MS)];
      tracker.page().report.hasOtherSources ||= name === 'open';
      // The page's own listeners come after this one.
      for (const type of endings) (result ?? self).addEventListener(type, () => later(() => end(job)));
      return result;
    });
  }
  // Only until it is granted, since a page may hold a lock for as long as it lives.
  if (navigator.locks)
    wrap<unknown, unknown[], Promise<unknown>>(navigator.locks, 'request', (_, args) => {
      const [use, kind] = [args.at(-1) as (lock: unknown) => unknown, tracker.nameCode('lock', args.at(-1))];
      const job = start('listener', kind, plan.known.needed?.[kind] === undefined ? PATIENCE_MS : 2 * NEEDED_MS);
      const granted = (lock: unknown): unknown => {
        hear(job);
        end(job);
        return use(lock);
      };
      // Looked up only now, since a login's storage replaces it.
      const requesting = Reflect.apply(LockManager.prototype.request, navigator.locks, [...args.slice(0, -1), granted]);
      return requesting.finally(() => end(job));
    });
  for (const [owner, ...names] of [
    [window.SubtleCrypto?.prototype, 'digest', 'decrypt', 'importKey', 'sign'],
    [WebAssembly, 'instantiate', 'instantiateStreaming'],
  ] as const) {
    for (const name of owner ? names : []) {
      wrap<unknown, [], Promise<unknown>>(owner, name, async (begin, args) => {
        const job = start('task', name, PATIENCE_MS);
        try {
          return await begin(...args);
        } finally {
          hear(job);
          end(job);
        }
      });
    }
  }
}
