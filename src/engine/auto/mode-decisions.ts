import type { Lease } from '../../frontier/frontier.js';
import type { Entry } from '../../store/entry.js';
import { idOf } from '../../store/fingerprint.js';
import type { Notes } from '../../store/task-kv.js';
import { unpackRequest } from '../stored-request.js';
import type { Sample } from './api-template.js';
import { type Finding, isCheap, UNKNOWN } from './decision.js';

const BOOK = 'auto';
/** The routes that are cheap on some host. */
const ROUTES_BOOK = 'auto-routes';
const FRESH_MS = 200;
const MAX_CACHED = 10_000;
const FIRST_GAP = 20;
const MAX_GAP = 200;

const ofTask = new WeakMap<Notes, Findings>();

export interface AutoReport {
  way: 'learning' | 'http' | 'api' | 'browser';
  reason?: string;
  route: string;
  host: string;
}

/** A task's findings, as one process sees them. A `subject` is a route and a host. */
export class Findings {
  readonly #cache = new Map<string, { finding: Finding; at: number }>();
  readonly #checks = new Map<string, { left: number; gap: number }>();
  #cheapRoutes = new Set<string>();
  #routesAt = 0;

  static of(notes: Notes): Findings {
    const findings = ofTask.get(notes) ?? new Findings(notes);
    ofTask.set(notes, findings);
    return findings;
  }

  private constructor(private readonly notes: Notes) {}

  /** Answers at once, from what it last heard. */
  isCheapSomewhere(route: string): boolean {
    if (Date.now() - this.#routesAt > FRESH_MS) {
      this.#routesAt = Date.now();
      this.notes.all(ROUTES_BOOK).then(
        (routes) => {
          this.#cheapRoutes = new Set(Object.keys(routes));
        },
        () => {},
      );
    }
    return this.#cheapRoutes.has(route);
  }

  async get(subject: string): Promise<Finding> {
    const cached = this.#cache.get(subject);
    return cached && Date.now() - cached.at < FRESH_MS ? cached.finding : (await this.#read(subject)).finding;
  }

  async update(subject: string, change: (finding: Finding) => Finding): Promise<[before: Finding, after: Finding]> {
    for (;;) {
      const { json, finding } = await this.#read(subject);
      const changed = change(finding);
      if (changed !== finding && !(await this.notes.swap(BOOK, subject, json, JSON.stringify(changed)))) continue;
      this.#cache.set(subject, { finding: changed, at: Date.now() });
      const [route = ''] = subject.split(' ');
      if (isCheap(changed) && !this.#cheapRoutes.has(route)) {
        await this.notes.set(ROUTES_BOOK, { [route]: '' });
        this.#cheapRoutes.add(route);
      }
      return [finding, changed];
    }
  }

  /** Counts a page, and says whether it is to be rendered as a check. Checks thin out as trust grows. */
  dueForCheck(subject: string): boolean {
    const { left, gap } = this.#checks.get(subject) ?? { left: FIRST_GAP, gap: FIRST_GAP };
    const wider = Math.min(MAX_GAP, Math.round(1.5 * gap));
    this.#checks.set(subject, left > 0 ? { left: left - 1, gap } : { left: wider, gap: wider });
    return left === 0;
  }

  /**
   * Notes a page that was done cheaply, so that it can be redone, and says whether the cheap way still stands.
   * A failed check first changes the finding and then reads these, so no page slips between.
   */
  async noteUnchecked(subject: string, { id, depth, data }: Lease): Promise<boolean> {
    await this.notes.set(`unchecked:${subject}`, { [id]: JSON.stringify({ depth, data }) });
    return isCheap((await this.#read(subject)).finding);
  }

  /** The pages done cheaply since the last good check, as requests for `queue`, and a way to forget them. */
  async unchecked(subject: string, queue: string): Promise<{ entries: Entry[]; forget(): Promise<void> }> {
    const book = `unchecked:${subject}`;
    const noted = Object.entries(await this.notes.all(book));
    const entries = noted.map(([id, json]): Entry => {
      const { depth, data }: Pick<Lease, 'depth' | 'data'> = JSON.parse(json);
      const request = { ...unpackRequest(data), keyed: true, nonce: 'redo' };
      const place = { queue, host: new URL(request.url).host, priority: 0, depth, category: request.category };
      // As start requests they are added once a run, however often this is repeated.
      return { id: idOf(`redo ${id}`), ...place, filter: 'none', origin: 'start', data: JSON.stringify(request) };
    });
    return { entries, forget: () => this.notes.set(book, Object.fromEntries(noted.map(([id]) => [id, null]))) };
  }

  async samples(subject: string): Promise<Sample[]> {
    const noted = await this.notes.all(`samples:${subject}`);
    return Object.entries(noted).map(([url, calls]) => ({ url, calls: JSON.parse(calls) }));
  }

  /** A sample without calls is forgotten. */
  keepSamples(subject: string, samples: { url: string; calls?: Sample['calls'] }[]): Promise<void> {
    const values = samples.map(({ url, calls }) => [url, calls ? JSON.stringify(calls) : null]);
    return this.notes.set(`samples:${subject}`, Object.fromEntries(values));
  }

  async report(): Promise<AutoReport[]> {
    return Object.entries(await this.notes.all(BOOK))
      .sort()
      .map(([subject, json]) => {
        const [route = '', host = ''] = subject.split(' ');
        const { way, reason }: Finding = JSON.parse(json);
        return { route, host, way, reason };
      });
  }

  async #read(subject: string): Promise<{ json: string | undefined; finding: Finding }> {
    const [json] = await this.notes.get(BOOK, [subject]);
    const finding: Finding = json === undefined ? UNKNOWN : JSON.parse(json);
    if (this.#cache.size >= MAX_CACHED) this.#cache.clear();
    this.#cache.set(subject, { finding, at: Date.now() });
    return { json, finding };
  }
}
