// This function runs inside the page, from its source text, so it must stand alone.
import type { Job, Tracker } from './activity.js';

/** Reports the scripts that wait for the document or an image to load, or for the pointer to move. */
export function trackListeners(tracker: Tracker): void {
  const [PATIENCE_MS, MAX_LISTENERS, MAX_MOVES] = [2600, 500, 3];
  /** A script is compiled off the main thread, so it runs a moment after it has arrived. */
  const COMPILE_MS = 40;
  const POINTER_EVENTS = ['mousemove', 'pointermove', 'mouseover'];
  const { start, end, wrap, plan } = tracker;
  const listen = EventTarget.prototype.addEventListener;
  const noted = new WeakMap<EventTarget, Set<string>>();
  const images = new Set<HTMLImageElement>();
  let [count, moves] = [0, 0];

  const note = (target: EventTarget, type: string, listener: unknown): void => {
    const isImage = target instanceof HTMLImageElement && type === 'load';
    const isPage = target === window || target === document;
    const isPointer = POINTER_EVENTS.includes(type) && (isPage || target === document.body);
    const isLoad = isPage && /^(load|readystatechange)$/.test(type) && document.readyState !== 'complete';
    if (!listener || !(isImage || isPointer || isLoad) || count >= MAX_LISTENERS || tracker.page().number) return;
    const kind = tracker.nameCode(isImage ? 'image' : type, listener);
    const kinds = noted.get(target) ?? new Set();
    // A script that has had its move may wait for another, once a call or a timer has ended.
    const waitsAgain = isPointer && kinds.has(kind) && !!tracker.current() && ++moves < MAX_MOVES;
    if (kinds.has(kind) && !waitsAgain) return;
    noted.set(target, kinds.add(kind));
    count++;
    const isFaked = isImage && !plan.loadsImages;
    const job = start(isPointer ? 'pointer' : 'listener', kind, isPointer || isFaked ? 0 : PATIENCE_MS);
    // A made-up move costs nothing, so one is sent even where a real one has changed nothing.
    if (isPointer) {
      const sighting = tracker.sighting(job);
      sighting.listeners = (sighting.listeners ?? 0) + 1;
      listen.call(target, type, (event) => event.isTrusted && tracker.hear(job, event), {
        capture: true,
        passive: true,
      });
      job.hurry = () => document.body?.dispatchEvent(new PointerEvent(type, { bubbles: true, clientX: 1, clientY: 1 }));
      return;
    }
    const source = type === 'load' && isPage ? window : target;
    const onEnd = ({ isTrusted }: Event): void => {
      if (!isImage && document.readyState !== 'complete') return;
      // A promise that a made-up event settles goes on only after that event is over.
      tracker.hear(job, isTrusted ? source : undefined);
      end(job);
    };
    for (const ending of isImage ? ['load', 'error'] : [type]) listen.call(source, ending, onEnd, true);
    if (isFaked) job.hurry = () => (target.src || target.srcset) && target.dispatchEvent(new Event('load'));
  };

  wrap<EventTarget | undefined, [string, unknown], void>(
    EventTarget.prototype,
    'addEventListener',
    (add, args, target) => {
      note(target ?? window, args[0], args[1]);
      add(...args);
    },
  );
  window.Image = new Proxy(Image, {
    construct(...args) {
      const image: HTMLImageElement = Reflect.construct(...args);
      if (images.size < MAX_LISTENERS) images.add(image);
      return image;
    },
  });

  // `import()` holds up no event, and a cached module shows no call. Importing it too tells when it has run.
  const imported = new Set<string>();
  tracker.beforeFinish(() => {
    for (const { text } of document.scripts) {
      for (const [, path = ''] of text.matchAll(/\bimport\(\s*["']([./][^"']+)["']\s*\)/g)) {
        const url = new URL(path, document.baseURI).href;
        if (imported.has(url) || !performance.getEntriesByName(url).length) continue;
        imported.add(url);
        const job = start('task', 'script', PATIENCE_MS);
        const done = (): void => {
          start('task', 'script', COMPILE_MS);
          end(job);
        };
        import(url).then(done, done);
      }
    }
  });

  // An element says when its script has run, which on a busy machine is long after it has arrived.
  const [ran, compiling] = [new Set<string>(), new WeakMap<EventTarget, Job>()];
  const noteRun = ({ target }: Event): void => {
    if (!(target instanceof HTMLScriptElement)) return;
    ran.add(target.src);
    end(compiling.get(target));
  };
  for (const type of ['load', 'error']) listen.call(document, type, noteRun, true);

  /** An imported module has no element. Asking it for an export that it lacks fails once it is compiled, and runs nothing. */
  const awaitModule = (url: string): void => {
    const job = start('task', 'script', PATIENCE_MS);
    const source = encodeURIComponent(`import { 'no such export' as none } from ${JSON.stringify(url)}`);
    import(`data:text/javascript,${source}`).catch(() => end(job));
  };

  const seen = new Set<string>();
  tracker.beforeFinish(() => {
    note(window, 'load', window.onload);
    for (const target of [window, document]) note(target, 'mousemove', target.onmousemove);
    for (const image of [...images, ...document.images])
      if (!(plan.loadsImages && image.complete)) note(image, 'load', image.onload);
    const [page] = performance.getEntriesByType('navigation') as PerformanceNavigationTiming[];
    const parsedAt = page?.domContentLoadedEventStart ?? 0;
    for (const { name, initiatorType, responseEnd } of performance.getEntriesByType(
      'resource',
    ) as PerformanceResourceTiming[]) {
      if (initiatorType !== 'script' || responseEnd <= parsedAt || seen.has(name)) continue;
      seen.add(name);
      const element = [...document.scripts].find(({ src }) => src === name);
      if (!element) start('task', 'script', responseEnd + COMPILE_MS - performance.now());
      if (ran.has(name)) continue;
      if (element) compiling.set(element, start('task', 'script', PATIENCE_MS));
      else awaitModule(name);
    }
  });
}
