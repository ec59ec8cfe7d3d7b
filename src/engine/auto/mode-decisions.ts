import { LRUCache } from 'lru-cache';
import type { Lease } from '../../frontier/frontier.js';
import type { Entry } from '../../store/entry.js';
import { idOf } from '../../store/fingerprint.js';
import type { TaskKv } from '../../store/task-kv.js';
import { unpackRequest } from '../stored-request.js';
import { Samples } from './api/samples.js';
import { isCheap, type ModeDecision, UNKNOWN } from './decision.js';

const NAMESPACE = 'auto';
/** The routes that are cheap on some host. */
const ROUTES_NAMESPACE = 'auto-routes';
const FRESH_MS = 200;
const MAX_CACHED = 10_000;
const FIRST_GAP = 20;
const MAX_GAP = 200;

export interface AutoReport {
  way: 'learning' | 'http' | 'api' | 'browser';
  reason?: string;
  route: string;
  host: string;
}

/** A task's decisions, as one process sees them. A `subject` is a route and a host. */
export class ModeDecisions {
  readonly #cache = new LRUCache<string, ModeDecision>({ max: MAX_CACHED, ttl: FRESH_MS });
  readonly #checks = new Map<string, { left: number; gap: number }>();
  #cheapRoutes = new Set<string>();
  #routesAt = 0;

  constructor(private readonly kv: TaskKv) {}

  /** Answers at once, from what it last heard. */
  isCheapSomewhere(route: string): boolean {
    if (Date.now() - this.#routesAt > FRESH_MS) {
      this.#routesAt = Date.now();
      this.kv.all(ROUTES_NAMESPACE).then(
        (routes) => {
          this.#cheapRoutes = new Set(Object.keys(routes));
        },
        () => {},
      );
    }
    return this.#cheapRoutes.has(route);
  }

  async get(subject: string): Promise<ModeDecision> {
    return this.#cache.get(subject) ?? (await this.#read(subject)).decision;
  }

  async update(
    subject: string,
    change: (decision: ModeDecision) => ModeDecision,
  ): Promise<[before: ModeDecision, after: ModeDecision]> {
    for (;;) {
      const { json, decision } = await this.#read(subject);
      const changed = change(decision);
      if (changed !== decision && !(await this.kv.swap(NAMESPACE, subject, json, JSON.stringify(changed)))) continue;
      this.#cache.set(subject, changed);
      const [route = ''] = subject.split(' ');
      if (isCheap(changed) && !this.#cheapRoutes.has(route)) {
        await this.kv.set(ROUTES_NAMESPACE, { [route]: '' });
        this.#cheapRoutes.add(route);
      }
      return [decision, changed];
    }
  }

  /** Counts a page, and says whether it is to be rendered as a check. Checks thin out as trust grows. */
  dueForCheck(subject: string): boolean {
    const { left, gap } = this.#checks.get(subject) ?? { left: FIRST_GAP, gap: FIRST_GAP };
    const wider = Math.min(MAX_GAP, Math.round(1.5 * gap));
    this.#checks.set(subject, left > 0 ? { left: left - 1, gap } : { left: wider, gap: wider });
    return left === 0;
  }

  /** Marks a page as a spot check, to tell it from those that wait in the check queue for their shape to be learnt. */
  markCheck(subject: string, { id }: Lease): Promise<void> {
    return this.kv.set(`checks:${subject}`, { [id]: '' });
  }

  /** Whether a page was marked as a spot check. The mark is removed. */
  async takeCheck(subject: string, { id }: Lease): Promise<boolean> {
    const [mark] = await this.kv.get(`checks:${subject}`, [id]);
    if (mark !== undefined) await this.kv.set(`checks:${subject}`, { [id]: null });
    return mark !== undefined;
  }

  /**
   * Notes a page that was done cheaply, so that it can be redone, and says whether the cheap way still stands.
   * A failed check first changes the decision and then reads these, so no page slips between.
   */
  async noteUnchecked(subject: string, { id, depth, data }: Lease): Promise<boolean> {
    await this.kv.set(`unchecked:${subject}`, { [id]: JSON.stringify({ depth, data }) });
    return isCheap((await this.#read(subject)).decision);
  }

  /** The pages done cheaply since the last good check, as requests for `queue`, and a way to forget them. */
  async unchecked(subject: string, queue: string): Promise<{ entries: Entry[]; forget(): Promise<void> }> {
    const namespace = `unchecked:${subject}`;
    const noted = Object.entries(await this.kv.all(namespace));
    const entries = noted.map(([id, json]): Entry => {
      const { depth, data }: Pick<Lease, 'depth' | 'data'> = JSON.parse(json);
      const request = { ...unpackRequest(data), keyed: true, nonce: 'redo' };
      const place = { queue, host: new URL(request.url).host, priority: 0, depth, category: request.category };
      // As start requests they are added once a run, however often this is repeated.
      return { id: idOf(`redo ${id}`), ...place, filter: 'none', origin: 'start', data: JSON.stringify(request) };
    });
    return { entries, forget: () => this.kv.set(namespace, Object.fromEntries(noted.map(([id]) => [id, null]))) };
  }

  samples(subject: string): Samples {
    return new Samples(this.kv, subject);
  }

  async report(): Promise<AutoReport[]> {
    return Object.entries(await this.kv.all(NAMESPACE))
      .sort()
      .map(([subject, json]) => {
        const [route = '', host = ''] = subject.split(' ');
        const { way, reason }: ModeDecision = JSON.parse(json);
        return { route, host, way, reason };
      });
  }

  async #read(subject: string): Promise<{ json: string | undefined; decision: ModeDecision }> {
    const [json] = await this.kv.get(NAMESPACE, [subject]);
    const decision: ModeDecision = json === undefined ? UNKNOWN : JSON.parse(json);
    this.#cache.set(subject, decision);
    return { json, decision };
  }
}
