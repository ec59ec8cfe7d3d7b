// This function runs inside the page, from its source text and before the page's own scripts, so it must stand alone.
import type { Activity, ActivityReport, Job, Plan, Sighting, Step, Tracker } from './activity.js';

/** Keeps count of what the page has begun and not finished. `sources` report that. The result is kept under `key`. */
export function trackActivity(key: symbol, plan: Plan, sources: ((tracker: Tracker) => void)[]): void {
  if (window !== top) return;
  const [MAX_NOTED, MAX_CAUSES, MAX_STEPS, MAX_STEPS_LENGTH, MAX_HURRIED] = [1000, 12, 30, 30_000_000, 100];
  /** A promise's result reaches the code that awaits it within this many microtasks. */
  const MICROTASKS = 32;
  const { setTimeout: later, clearTimeout: cancel } = window;
  const now = performance.now.bind(performance);
  const turns = new MessageChannel();
  const jobs = new Set<Job>();
  const hurried = new Set<Job | undefined>();
  const speakers = new WeakMap<EventTarget | Event, Job>();
  const [looks, shadowRoots, steps]: [(() => void)[], ShadowRoot[], Step[]] = [[], [], []];
  const newPage = (number: number, hidden: boolean, hasOtherSources: boolean) => ({
    number,
    hidden,
    report: { calls: [], replies: [], work: {}, observed: [], interference: false, hasOtherSources } as ActivityReport,
    /** The nodes that the page changed, and those that a clock or an earlier page's timer did. */
    own: new Set<Node>(),
    foreign: new Set<Node>(),
  });
  let [page, events, changes] = [newPage(0, false, false), 0, 0];
  /** The timer whose callback is running, and the job whose promise has just settled. */
  let running: Job | undefined;
  let settled: Job | undefined;
  let wake: (() => void) | undefined;
  let setHidden: ((isHidden: boolean) => void) | undefined;

  const happened = (): void => {
    events++;
    wake?.();
  };
  const isEndless = (kind: string): boolean => plan.known.endless.includes(kind);
  const isListed = (kind: string): boolean => plan.known.harmless.includes(kind) || isEndless(kind);
  const isOwn = ({ kind, page: owner }: Job): boolean => owner === page.number && !isEndless(kind);
  const isSkipped = ({ kind, type, causes, depth }: Job): boolean => {
    if (!causes.has(kind)) return depth > 1 && isEndless(kind);
    if (plan.isCheck && type !== 'timer') return false;
    return isListed(kind) || (!!page.report.work[kind]?.times && [...causes.keys()].some(isEndless));
  };
  const isAwaited = (job: Job): boolean => job.page === page.number && now() < job.until && !isSkipped(job);
  const current = (): Job | undefined =>
    running ??
    settled ??
    (window.event && speakers.get(window.event)) ??
    speakers.get(window.event?.currentTarget ?? document.currentScript ?? turns.port1);

  const afterMicrotasks = async (then: () => void): Promise<void> => {
    for (let turn = 0; turn < MICROTASKS; turn++) await undefined;
    then();
  };
  const isBusy = (): boolean => [...jobs].some(isAwaited);
  const hideIfIdle = (): void =>
    void afterMicrotasks(() => {
      if (!setHidden || isBusy() || document.readyState !== 'complete') return;
      for (const look of looks) look();
      if (!isBusy()) setHidden(true);
    });

  const addStep = (job?: Job): void => {
    const html = document.documentElement?.getHTML({ shadowRoots }) ?? '';
    const step = { html, causes: [...(job?.causes.keys() ?? [])], gapMs: job && page.report.work[job.kind]?.gapMs };
    const last = steps.length > 1 ? steps.at(-1) : undefined;
    const isFull = steps.length >= MAX_STEPS || steps.length * html.length > MAX_STEPS_LENGTH;
    if (!last || (!isFull && `${last.causes}` !== `${step.causes}`)) steps.push(step);
    else Object.assign(last, step, { causes: [...new Set([...last.causes, ...step.causes])] });
  };
  const noteChanges = (records: MutationRecord[]): void => {
    if (!records.length) return;
    const [job, isOwnChange] = [current(), !running || isOwn(running)];
    const nodes = isOwnChange ? page.own : page.foreign;
    for (const { target } of records) if (nodes.size < MAX_NOTED) nodes.add(target);
    for (const kind of job?.causes.keys() ?? []) Object.assign(page.report.work[kind] ?? {}, { changed: true });
    if (steps.length && !page.number) {
      addStep(job);
      // What a script does follows from the work that added it.
      for (const node of records.flatMap(({ addedNodes }) => [...addedNodes]))
        if (job && node instanceof HTMLScriptElement) speakers.set(node, job);
    }
    if (!isOwnChange) return;
    changes++;
    if (setHidden) hideIfIdle();
    happened();
  };
  const observer = new MutationObserver(noteChanges);
  const observe = (root: Node): void =>
    observer.observe(root, { childList: true, subtree: true, attributes: true, characterData: true });

  const tracker: Tracker = {
    plan,
    page: () => page,
    current,
    sighting({ kind, type, causes, page: owner }) {
      const sighting: Sighting = page.report.work[kind] ?? { type, times: 0 };
      if (causes.has(kind) && owner === page.number) page.report.work[kind] = sighting;
      return sighting;
    },
    nameCode(name, callback, callers = '') {
      const code = typeof callback === 'function' ? Function.prototype.toString.call(callback).slice(0, 300) : '';
      let hash = 0;
      for (const letter of code.replace(/\d+/g, '') + callers) hash = (Math.imul(hash, 31) + letter.charCodeAt(0)) | 0;
      return `${name} ${hash}`;
    },
    start(type, kind, ms, isBrief = type === 'task') {
      const parent = current();
      const causes = new Map(parent?.page === page.number ? [...parent.causes].slice(-MAX_CAUSES) : []);
      if (!isBrief && !causes.has(kind)) causes.set(kind, now());
      const isForeign = running && running.page !== page.number;
      if (isForeign && type === 'call' && !plan.known.harmless.includes(running?.kind ?? ''))
        page.report.interference = true;
      const owner = running && type !== 'call' ? running.page : page.number;
      const job = {
        kind,
        type,
        page: owner,
        causes,
        depth: isBrief ? (parent?.depth ?? 0) + 1 : 0,
        until: ms && now() + ms,
      };
      jobs.add(job);
      if (setHidden && isAwaited(job)) setHidden(false);
      return job;
    },
    followUntil: ({ kind, causes }, ms) => (causes.get(kind) ?? now()) + (plan.known.needed?.[kind] ?? ms),
    hear(job, target) {
      noteChanges(observer.takeRecords());
      const { kind, causes } = job;
      const isInDoubt =
        causes.has(kind) && plan.known.needed?.[kind] === undefined && (plan.isCheck || !isListed(kind));
      if (isInDoubt && !steps.length && !page.number) {
        observe(document);
        addStep();
      }
      const sighting = tracker.sighting(job);
      sighting.times++;
      sighting.step ??= steps.length;
      if (target) return void speakers.set(target, job);
      settled = job;
      void afterMicrotasks(() => {
        if (settled === job) settled = undefined;
      });
    },
    end(job) {
      if (job && jobs.delete(job) && job.page === page.number && !isSkipped(job)) happened();
    },
    fire(job, callback) {
      tracker.hear(job);
      running = job;
      try {
        callback();
      } finally {
        noteChanges(observer.takeRecords());
        running = undefined;
      }
    },
    postponement(kind) {
      const job = current();
      if (!job || !hurried.has(job) || plan.isCheck) return 0;
      const isNeedless = isListed(kind) || (isEndless(job.kind) && page.report.work[kind]?.times);
      return isNeedless ? (job.dueAt ?? 0) - now() : 0;
    },
    later: (callback, ms) => later(callback, ms),
    wrap(owner, name, instead) {
      type Given = Parameters<typeof instead>;
      const apply = (target: Given[0], self: Given[2], args: Given[1]): unknown =>
        instead((...given) => Reflect.apply(target, self, given), args, self);
      Reflect.set(owner, name, new Proxy(Reflect.get(owner, name), { apply }));
    },
    beforeFinish: (look) => looks.push(look),
  };

  const nextTurn = (): Promise<unknown> =>
    new Promise((resolve) => {
      turns.port1.onmessage = resolve;
      turns.port2.postMessage(null);
    });
  const isToBeHurried = (job: Job): boolean => {
    if (!job.hurry || hurried.has(job) || hurried.size >= MAX_HURRIED) return false;
    if (job.type === 'listener') return plan.hurries || !isSkipped(job);
    return plan.hurries && isSkipped(job);
  };
  const finish = async (ms: number): Promise<boolean> => {
    for (const deadline = now() + ms; ; ) {
      if (!(await activity.idle(deadline - now()))) return false;
      for (const look of looks) look();
      if (isBusy()) continue;
      const due = [...jobs].filter(isToBeHurried).sort((a, b) => (a.dueAt ?? 0) - (b.dueAt ?? 0));
      if (!due.length) return true;
      // Timers keep their order, and each sees the work of the one before.
      for (const job of due[0]?.dueAt ? due.slice(0, 1) : due.filter(({ dueAt }) => !dueAt)) {
        hurried.add(job);
        tracker.sighting(job).isHurried = true;
        job.hurry?.();
        if (job.type === 'listener') await afterMicrotasks(() => noteChanges(observer.takeRecords()));
      }
    }
  };
  const activity: Activity = {
    changes: () => changes,
    begin(hidden) {
      page = newPage(page.number + 1, hidden, page.report.hasOtherSources);
    },
    async idle(ms, known) {
      if (known) Object.assign(plan, { known: { needed: plan.known.needed, ...known }, isCheck: false });
      for (const deadline = now() + ms; ; ) {
        const before = events;
        await nextTurn();
        const isIdle = !isBusy();
        if (!isIdle) setHidden?.(false);
        if ((isIdle && events === before) || now() > deadline) return isIdle;
        if (!isIdle) await activity.next(25);
      }
    },
    async finish(ms, given) {
      setHidden = given;
      hideIfIdle();
      const isFinished = await finish(ms);
      setHidden = undefined;
      return isFinished;
    },
    next: (ms) =>
      new Promise((resolve) => {
        const timer = later(resolve, ms);
        wake = () => {
          wake = undefined;
          cancel(timer);
          resolve();
        };
      }),
    report() {
      const { report, own, foreign } = page;
      // A clock in the header is no harm. A change to what this page drew is.
      for (const node of foreign) report.interference ||= [...own].some((it) => it.contains(node) || node.contains(it));
      return { ...report, work: activity.timeline().work };
    },
    timeline() {
      const { work } = page.report;
      for (const sighting of Object.values(work)) sighting.isOpen = sighting.isOverdue = false;
      for (const job of jobs) {
        const sighting = tracker.sighting(job);
        sighting.isOpen = true;
        sighting.isOverdue ||= job.until > 0 && !isSkipped(job);
      }
      if (page.number) return { work, steps: [] };
      const files = performance.getEntriesByType('resource') as PerformanceResourceTiming[];
      const scripts = files.flatMap(({ name, initiatorType }) =>
        /^(script|link|other)$/.test(initiatorType) ? name : [],
      );
      return { work, steps, scripts };
    },
  };

  addEventListener('pageshow', hideIfIdle);
  // Watching the parser at work would cost more than all the rest.
  document.addEventListener('readystatechange', () => observe(document), { once: true });
  tracker.wrap<Element, [], ShadowRoot>(Element.prototype, 'attachShadow', (attach, args) => {
    const root = attach(...args);
    observe(root);
    if (shadowRoots.length < MAX_NOTED) shadowRoots.push(root);
    return root;
  });
  for (const source of sources) source(tracker);
  Object.defineProperty(window, key, { value: activity });
}
