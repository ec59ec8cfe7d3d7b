import { redacted } from '../../../util/redaction.js';
import type { TaskServices } from '../../task-services.js';
import type { KnownWork } from './activity.js';

/** Past this nothing more is taken for harmless, so further pages are slower, and as right as before. */
const MAX_KINDS = 200;
const REFRESH_MS = 5000;
const CHECK_EVERY_PAGES = 200;

/** A number is that of a needed kind. See `KnownWork`. */
type Lesson = 'harmless' | 'endless' | number;

/** Which kinds of work the pages of one route on one host must wait for. All workers share it, and later runs. */
export class RouteLessons {
  known: Required<KnownWork> = { harmless: [], endless: [], needed: {} };
  /** The kinds of call that this process has seen to be answered. */
  readonly answered = new Set<string>();
  readonly #lessons = new Map<string, Lesson>();
  /** On how many pages each kind that has no lesson yet has changed nothing. */
  readonly #evidence = new Map<string, number>();
  #loading: Promise<void> | undefined;
  #loadedAt = 0;
  #lastCheck = { run: -1, pagesSince: 0 };

  constructor(
    private readonly task: Pick<TaskServices, 'kv' | 'spider'>,
    private readonly subject: string,
  ) {}

  /** Only the first page waits for the store. Later ones take up what other workers have learned in passing. */
  load(): Promise<void> | undefined {
    if (Date.now() - this.#loadedAt < REFRESH_MS) return this.#loading;
    const isFirst = !this.#loadedAt;
    this.#loadedAt = Date.now();
    // With no lessons, every kind is awaited.
    const reading = this.#read().catch(() => {});
    if (isFirst) this.#loading = reading.then(() => (this.#loading = undefined));
    return this.#loading;
  }

  isKnown(kind: string): boolean {
    return this.#lessons.has(kind);
  }

  isNeeded(kind: string): boolean {
    return typeof this.#lessons.get(kind) === 'number';
  }

  /** Whether pages are read without it. */
  isSkipped(kind: string): boolean {
    return this.isKnown(kind) && !this.isNeeded(kind);
  }

  /** On how many pages it has changed nothing, if that is no lesson yet. */
  countHarmless(kind: string): number {
    return this.#evidence.get(kind) ?? 0;
  }

  /** Counts a page, and says whether it is to check the lessons. A run's pages are, until one of them has. */
  startPage(run: number): boolean {
    return this.#lastCheck.run !== run || ++this.#lastCheck.pagesSince % CHECK_EVERY_PAGES === 0;
  }

  noteCheck(run: number): void {
    if (this.#lastCheck.run !== run) this.#lastCheck = { run, pagesSince: 0 };
  }

  need(kind: string, ms: number): void {
    if (this.#lessons.get(kind) !== ms) this.#learn(kind, ms);
  }

  /** Notes that a kind has changed nothing on one more page. That is a lesson once it has on `pages` of them. */
  trust(kind: string, lesson: 'harmless' | 'endless', pages: number): void {
    if (this.isKnown(kind) || (this.#evidence.size >= MAX_KINDS && !this.#evidence.has(kind))) return;
    const seen = (this.#evidence.get(kind) ?? 0) + 1;
    this.#evidence.set(kind, seen);
    if (seen >= pages && this.#lessons.size < MAX_KINDS) this.#learn(kind, lesson);
  }

  /** A needed kind has a key of its own, so that another worker's trust can't overwrite it. */
  #learn(kind: string, lesson: Lesson): void {
    this.#take(kind, lesson);
    if (this.#lessons.size > 2 * MAX_KINDS || redacted(kind) !== kind) return;
    const row = { [`${typeof lesson} ${kind}`]: JSON.stringify([this.task.spider.codeHash, kind, lesson]) };
    // A lesson that is lost is learned again.
    this.task.kv.set(this.#namespace, row).catch(() => {});
  }

  /** Other code may read other parts of the page, so only its own lessons hold for it. */
  async #read(): Promise<void> {
    for (const json of Object.values(await this.task.kv.all(this.#namespace))) {
      const [codeHash, kind, lesson]: [string | null, string, Lesson] = JSON.parse(json);
      const isNews = typeof lesson === 'number' ? !this.isNeeded(kind) : !this.isKnown(kind);
      if (isNews && codeHash === (this.task.spider.codeHash ?? null)) this.#take(kind, lesson);
    }
  }

  #take(kind: string, lesson: Lesson): void {
    this.#lessons.set(kind, lesson);
    const all = [...this.#lessons];
    const listed = (wanted: Lesson): string[] => all.flatMap(([name, each]) => (each === wanted ? name : []));
    const needed = all.flatMap(([name, each]) => (typeof each === 'number' ? [[name, each] as const] : []));
    this.known = { harmless: listed('harmless'), endless: listed('endless'), needed: Object.fromEntries(needed) };
  }

  get #namespace(): string {
    return `lessons:${this.subject}`;
  }
}
