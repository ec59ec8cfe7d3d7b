import { setTimeout as sleep } from 'node:timers/promises';
import type { ChainContext } from '../../fetch/chain.js';
import { PageGone, Postponed } from '../../fetch/errors.js';
import type { Done } from '../../frontier/frontier.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import { getOrCreate } from '../../util/maps.js';
import { redacted } from '../../util/redaction.js';
import type { Attempt } from '../attempt.js';
import { OutputCollector } from '../page/output-collector.js';
import type { SourcePage } from '../page/source.js';
import { Postponements } from '../postponements.js';
import { findRevisitMs } from '../stored-request.js';
import { logSkip } from '../task.js';
import { RouteLandings } from './landings.js';
import { findStray, type Stray } from './stray.js';

/** How many pages must be known before one is judged by them, unless the run has no more. */
const ENOUGH_PAGES = 10;
/** How long a page waits in its slot for the pages that are being fetched beside it. */
const IN_SLOT = { ms: 500, pollMs: 50 };
const POSTPONE = { firstMs: 500, growth: 3, limitMs: 8000 };

type Verdict =
  /** The route's handler gets the page. */
  | { is: 'own' }
  /** The page has moved out of its route. If that is what the route's pages do, it is `usual`. */
  | { is: 'moved'; stray: Stray; usual: boolean }
  | { is: 'gone'; stray: Stray }
  /** More of the route's pages must be seen first. */
  | { is: 'unclear'; waitedMs: number };

const OWN: Verdict = { is: 'own' };

/** Decides whose page a request has ended on. A verdict lasts for the lease, since auto mode may fetch a page twice. */
export class RedirectJudge {
  static readonly #verdicts = new WeakMap<Attempt['lease'], { url: string; verdict: Promise<Verdict> }>();
  /** Where the page was before its route's `interact` or `paginate` could move it. */
  #arrivedAt: string | undefined;
  /** A spider's middleware may have sent the request elsewhere, which is no redirect. */
  #asked: string;

  constructor(
    private readonly attempt: Attempt,
    private readonly route: ResolvedRoute,
    /** Whether a browser, which the server may treat otherwise, is to have any page that is not the route's own. */
    private readonly isShortcut = false,
  ) {
    this.#asked = attempt.stored.url;
  }

  /** For the fetch, which asks while a tab waits for its page. */
  readonly isElsewhere = async (url: string, sentUrl = this.#asked): Promise<boolean> => {
    this.#arrivedAt = url;
    this.#asked = sentUrl;
    return this.#isRedirect(url) && (await this.#verdictOn(url)).is !== 'own';
  };

  /** Gives the result of a page that is not for its route's handler. Throws if that page is gone, or must wait. */
  async judge({ response, sentUrl }: SourcePage, { tabs }: ChainContext): Promise<Done | undefined> {
    const { attempt, route } = this;
    this.#asked = sentUrl ?? this.#asked;
    const url = tabs.current && (route.interact || route.paginate) ? (this.#arrivedAt ?? response.url) : response.url;
    if (!this.#isRedirect(url)) {
      await this.#noteStay();
      return undefined;
    }
    const verdict = await this.#verdictOn(url);
    if (verdict.is === 'own') return undefined;
    if (this.isShortcut) throw new Error('it redirects out of its route');
    if (verdict.is === 'unclear') {
      const afterMs = Math.max(POSTPONE.firstMs, POSTPONE.growth * verdict.waitedMs);
      await new Postponements(attempt, 'redirect').record(verdict.waitedMs + afterMs);
      throw new Postponed(afterMs);
    }
    const { stray } = verdict;
    const landing = redacted(stray.landing);
    if (verdict.is === 'gone') {
      const advice = `if the page has only moved, widen the "match" of route "${route.name}"`;
      throw new PageGone(`it redirects to ${landing}; ${advice}`, attempt.stored.url, landing);
    }
    attempt.count('response_received_count');
    attempt.count(stray.kind === 'offsite' ? 'offsite/filtered' : 'redirect/other_route');
    if (stray.kind === 'offsite') attempt.note('offsiteRedirects', `${attempt.stored.url} to ${landing}`);
    const place = stray.route ? `to a page of route "${stray.route.name}",` : 'outside the allowed domains, to';
    logSkip(attempt.task.log, attempt.stored.url, `it redirects ${place} ${landing}`);
    // A product that leads to a list is sold out more often than it has moved.
    const mayReturn = !verdict.usual && (stray.kind === 'unmatched' || stray.route?.list);
    const done = await this.#handOver(stray, !!mayReturn);
    return verdict.usual ? done : { ...done, moved: { landing, mayReturn: mayReturn || undefined } };
  }

  /**
   * The result of a page that has left its route: no items, and a request for the other route if there is one. That is
   * fetched anew, since the other route may load and wait in its own way.
   */
  async #handOver(stray: Stray, mayReturn: boolean): Promise<Done> {
    const { attempt, route: own } = this;
    const { stored, lease } = attempt;
    const revisitMs = findRevisitMs(own);
    if (!stray.route) return { result: 'done', revisitMs };
    const { proxy, userAgent } = stored;
    const headers = stray.url.origin === new URL(stored.url).origin ? stored.headers : undefined;
    // A request with a key of its own is not to be merged with others for the same page.
    const key = stored.keyed && `${stored.nonce ?? ''} ${stored.movedFrom ?? lease.id} ${stray.url.href}`;
    const options = { headers, proxy, userAgent, key, movedFrom: key && (stored.movedFrom ?? lease.id) };
    const collector = new OutputCollector(attempt, own, stored.url, lease.depth - 1);
    collector.link(stray.url.href, stored.url, !!stored.scoped, () => options);
    const { entries = [], rejects } = await collector.output();
    const isStart = stored.referer === undefined;
    for (const entry of entries) {
      if (isStart) entry.origin = 'start';
      else if (mayReturn) entry.root = undefined;
    }
    return { result: 'done', revisitMs, entries, rejects };
  }

  get #landings(): RouteLandings {
    const { task, lease } = this.attempt;
    const subject = `${this.route.name} ${lease.host}`;
    return getOrCreate(task.landings, subject, () => new RouteLandings(task.kv, subject));
  }

  #isRedirect(url: string): boolean {
    return url !== this.#asked && url !== this.attempt.stored.url;
  }

  /** A route with no `match` can't be left unmatched, so later runs need not know of its pages. */
  #noteStay(): Promise<void> | undefined {
    const { id, run } = this.attempt.lease;
    const landings = this.#landings;
    return landings.note(id, run) && this.route.match ? landings.sync() : undefined;
  }

  #verdictOn(url: string): Promise<Verdict> {
    let known = RedirectJudge.#verdicts.get(this.attempt.lease);
    if (known?.url !== url) {
      known = { url, verdict: this.#decide(new URL(url)) };
      RedirectJudge.#verdicts.set(this.attempt.lease, known);
    }
    return known.verdict;
  }

  async #decide(url: URL): Promise<Verdict> {
    const { attempt } = this;
    const { id, run } = attempt.lease;
    const stray = await findStray(attempt, this.route, new URL(this.#asked), url);
    if (!stray) {
      await this.#noteStay();
      return OWN;
    }
    const [landings, { landing }] = [this.#landings, stray];
    const isSurprise = landings.isRepeat(landing) || !landings.isFamiliar(landing) || !!stray.isFallback;
    const waitedMs =
      isSurprise && stray.kind === 'unmatched' ? await new Postponements(attempt, 'redirect').totalMs() : undefined;
    if ((waitedMs === undefined && landings.note(id, run, landing)) || isSurprise) await landings.sync();
    if (stray.kind !== 'unmatched') return { is: 'moved', stray, usual: !isSurprise };
    if (!isSurprise) return OWN;
    if (!(await this.#hasEvidence(landing, waitedMs))) return { is: 'unclear', waitedMs: waitedMs ?? 0 };
    if (landings.isUsual(landing) && (!stray.isFallback || landings.isOnlyShape(landing))) return OWN;
    return stray.route ? { is: 'moved', stray, usual: false } : { is: 'gone', stray };
  }

  /** A first surprise waits even if many pages are known, since it may be the start of a move of the whole site. */
  async #hasEvidence(landing: string, waitedMs: number | undefined): Promise<boolean> {
    const { task, lease } = this.attempt;
    const landings = this.#landings;
    if (waitedMs !== undefined && (landings.size >= ENOUGH_PAGES || waitedMs >= POSTPONE.limitMs)) return true;
    if (landings.isKnown(lease.id, lease.run, landing)) return true;
    for (const limit = Date.now() + IN_SLOT.ms; ; await landings.sync()) {
      if (landings.isFamiliar(landing) && !landings.isShared(landing)) return true;
      const { queued, inFlight } = await task.frontier.status();
      if (queued + inFlight <= landings.newStrays(lease.run)) return true;
      if (landings.size >= ENOUGH_PAGES || Date.now() > limit) return false;
      await sleep(IN_SLOT.pollMs);
    }
  }
}
