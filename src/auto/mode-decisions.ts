import { LRUCache } from 'lru-cache';
import type { AutoReport } from '../engine/reports/report.js';
import { SpiderSecrets } from '../spider/spider-secrets.js';
import type { TaskKv } from '../store/task-kv.js';
import { getOrCreate } from '../util/maps.js';
import { Samples } from './api/samples.js';
import { Evidence } from './app/risks.js';
import { TimeBudget } from './app/time-budget.js';
import { Batcher } from './batcher.js';
import { type ModeDecision, UNKNOWN, type Way } from './decision.js';

const NAMESPACE = 'auto';
/** The routes that need no browser on some host. */
const ROUTES_NAMESPACE = 'auto-routes';
const FRESH_MS = 200;
const MAX_FRESH = 1000;
const MAX_CACHED = 10_000;

/** What one process keeps for itself about a subject. */
export class LocalState {
  readonly evidence = new Evidence();
  readonly budget = new TimeBudget();
  readonly batcher = new Batcher();
}

/** A task's decisions, as one process sees them. A `subject` is a route and a host. */
export class ModeDecisions {
  readonly #cache = new LRUCache<string, ModeDecision>({ max: MAX_FRESH, ttl: FRESH_MS });
  readonly #local = new LRUCache<string, LocalState>({ max: MAX_CACHED });
  #browserlessRoutes = new Set<string>();
  #routesAt = 0;

  constructor(
    private readonly kv: TaskKv,
    /** Stands for the spider's code and params. What was learned of others says nothing of what these read. */
    private readonly version = '',
    private readonly secrets = new SpiderSecrets(),
  ) {}

  /** Answers at once, from what it last heard. */
  isBrowserlessSomewhere(route: string): boolean {
    if (Date.now() - this.#routesAt > FRESH_MS) {
      this.#routesAt = Date.now();
      this.kv.all(ROUTES_NAMESPACE).then(
        (routes) => {
          this.#browserlessRoutes = new Set(Object.keys(routes));
        },
        () => {},
      );
    }
    return this.#browserlessRoutes.has(route);
  }

  async get(subject: string): Promise<ModeDecision> {
    return this.#cache.get(subject) ?? (await this.#read(subject)).decision;
  }

  local(subject: string): LocalState {
    return getOrCreate(this.#local, subject, () => new LocalState());
  }

  async update(
    subject: string,
    change: (decision: ModeDecision) => ModeDecision,
  ): Promise<[before: ModeDecision, after: ModeDecision]> {
    for (;;) {
      const { json, decision } = await this.#read(subject);
      const changed = change(decision);
      if (changed !== decision && !(await this.kv.swap(NAMESPACE, subject, json, this.#pack(changed)))) continue;
      this.#cache.set(subject, changed);
      const [route = ''] = subject.split(' ');
      if ((changed.way === 'http' || changed.way === 'api') && !this.#browserlessRoutes.has(route)) {
        await this.kv.set(ROUTES_NAMESPACE, { [route]: '' });
        this.#browserlessRoutes.add(route);
      }
      return [decision, changed];
    }
  }

  samples(subject: string): Samples {
    return new Samples(this.kv, `${subject} ${this.version}`, this.secrets);
  }

  async report(stats: Record<string, number | string>): Promise<AutoReport[]> {
    const decisions = Object.entries(await this.kv.all(NAMESPACE)).sort();
    return decisions.map(([subject, json]) => {
      const [route = '', host = ''] = subject.split(' ');
      const { way, reason, hint }: ModeDecision = JSON.parse(json);
      const count = (by: Way): number => Number(stats[`auto/routes/${route}/${by}`] ?? 0);
      const pages = { http: count('http'), api: count('api'), app: count('app'), browser: count('browser') };
      return { route, host, way, reason, hint, pages };
    });
  }

  #pack(decision: ModeDecision): string {
    const versioned = { ...decision, version: this.version };
    return JSON.stringify(this.secrets.seal(versioned, { api: { by: 'site' }, reason: { by: 'site' } }));
  }

  async #read(subject: string): Promise<{ json: string | undefined; decision: ModeDecision }> {
    const [json] = await this.kv.get(NAMESPACE, [subject]);
    const stored: ModeDecision = json === undefined ? UNKNOWN : JSON.parse(json);
    const decision = stored.version === this.version ? this.secrets.unseal(stored) : UNKNOWN;
    this.#cache.set(subject, decision);
    return { json, decision };
  }
}
