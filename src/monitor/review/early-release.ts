import type { Observer } from '../../engine/observers.js';
import type { Task } from '../../engine/task.js';
import type { Status } from '../../frontier/frontier.js';
import type { WarnEarly } from '../early-warning.js';
import { readBaseline } from './baseline.js';
import { reviewRoute } from './route-review.js';
import { suspectGroup } from './suspects.js';
import { RouteTally } from './tally.js';

const CHECK_EVERY_MS = 1000;
/** A route rests when it has had no page for this long, and for this many of its usual gaps between pages. */
const REST = { ms: 15_000, gaps: 10 };
/** A run that never ends has no review to say that it is broken. */
const WARN_AFTER_MS = 60_000;

/** A route's suspects, from when this process first knew of them. */
interface Wait {
  since: number;
  /** The route's tally at that time. */
  before: RouteTally;
  pages: number;
  lastPageAt: number;
}

/** Releases a route's suspects while the run goes on, once its later pages have shown that their loss is ordinary. */
export class EarlyRelease implements Observer {
  readonly advises = true;
  /** By held group. */
  #waits = new Map<string, Wait>();
  #checkAt = 0;

  constructor(
    private readonly task: Task,
    private readonly warn: WarnEarly,
  ) {}

  async statusRead(status: Status): Promise<void> {
    if (status.held === undefined) this.#waits.clear();
    if (status.held === undefined || status.ended || Date.now() < this.#checkAt) return;
    this.#checkAt = Number.POSITIVE_INFINITY;
    await this.#check(status).finally(() => (this.#checkAt = Date.now() + CHECK_EVERY_MS));
  }

  async #check(status: Status): Promise<void> {
    const { frontier } = this.task;
    const [groups, tallies] = await Promise.all([frontier.held.groups(), frontier.review.tally()]);
    const now = Date.now();
    const waits = new Map<string, Wait>();
    for (const tally of RouteTally.split(tallies)) {
      const [group, pages] = [suspectGroup(status.run, tally.route), tally.get('pages')];
      if (!groups.includes(group)) continue;
      const [wait, fresh] = [this.#waits.get(group), { since: now, before: tally, pages, lastPageAt: now }];
      if (wait && wait.pages !== pages) Object.assign(wait, { pages, lastPageAt: now });
      const isOrdinary = wait && (await this.#isOrdinary(status, tally, wait));
      if (isOrdinary) await frontier.held.decide('release', group, { olderThanMs: Date.now() - wait.since });
      waits.set(group, !wait || isOrdinary ? fresh : wait);
    }
    this.#waits = waits;
  }

  async #isOrdinary(status: Status, tally: RouteTally, wait: Wait): Promise<boolean> {
    const { run, startedAt = 0 } = status;
    const review = await reviewRoute(this.task, tally, await readBaseline(this.task.kv, run), status);
    const [collapse] = review.collapses;
    if (collapse && Date.now() - wait.since > WARN_AFTER_MS) {
      const message = `suspect items were held in mid-run, since ${collapse.message}`;
      await this.warn(run, tally.route, { check: 'held', route: tally.route, message });
    }
    if (collapse) return false;
    const gap = (wait.lastPageAt - startedAt) / wait.pages;
    const isResting = Date.now() - wait.lastPageAt > Math.max(REST.ms, REST.gaps * gap);
    return isResting || review.isConfirmedBy(tally.since(wait.before));
  }
}
