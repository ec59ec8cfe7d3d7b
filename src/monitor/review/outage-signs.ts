import { tallyName } from '../../engine/tally.js';
import type { Warning } from '../../frontier/review.js';
import type { Baseline, Ratio } from './baseline.js';
import { sentence } from './explain.js';
import { toShare } from './measures.js';
import type { RouteTally } from './tally.js';

const MIN_MORE_FAILURES = 3;
const MANY_GONE = 10;
const MIN_FAILED_SHARE_RISE = 0.2;
/** Fewer pages that say the same, or a smaller share, may be products that the site has retired. */
const MANY_ALIKE = { pages: 5, share: 0.1 };

const NOTICE_SIGNS = ['alike', 'foreign'] as const;

export interface OutageFacts {
  list: boolean;
  /** The failures of the whole run. `retry` lowers this, and not the tally. */
  failures: number;
  /** Whether the run began by forgetting its pages. */
  isFresh: boolean;
  commonestError: string | undefined;
}

/** Finds the signs that a route's site is down: more of its pages fail than usual, or show a notice. */
export class OutageSigns {
  constructor(
    private readonly tally: RouteTally,
    private readonly baseline: Baseline,
    private readonly facts: OutageFacts,
  ) {}

  /** Pages that show one notice in place of themselves, but are too few for any field to have collapsed. */
  findNotices(): Warning[] {
    const { tally, baseline, facts } = this;
    const [{ route }, pages] = [tally, tally.get('pages')];
    const [alike = 0, foreign = 0] = NOTICE_SIGNS.map((sign) => {
      const before = baseline.shares[tallyName(route, sign)];
      return tally.get(sign) - (before ? Math.ceil(toShare(before) * pages) : 0);
    });
    // The first of the pages that say the same is not counted as alike. Empty lists rightly say the same.
    const areMany = !facts.list && alike + 1 >= Math.max(MANY_ALIKE.pages, MANY_ALIKE.share * pages);
    if (!areMany && !(facts.list ? foreign > 0 : foreign > 1 && alike > 0)) return [];
    const count = areMany ? tally.get('alike') + 1 : tally.get('foreign');
    const message = `${count} of ${pages} pages of route "${route}" show a notice in place of their content, as when a site is down`;
    return [{ check: 'placeholder', route, message }];
  }

  /** A site removes a few pages every day, and keeps dead links. So those count only if most are newly gone. */
  failedRatio(): Ratio {
    const failed = Math.min(this.tally.get('failed'), this.facts.failures);
    const gone = Math.min(this.tally.get('gone'), failed);
    const total = this.tally.get('pages') + failed;
    const { route } = this.tally;
    const goneBefore = this.baseline.shares[tallyName(route, 'gone')]?.[0] ?? 0;
    const newlyGone = gone - Math.max(goneBefore, this.facts.isFresh ? 0 : this.tally.get('dead'));
    const many = Math.min(MANY_GONE, (this.baseline.mostPages[route] ?? 0) / 2);
    return [newlyGone > Math.max(many, total / 2) && route in this.baseline.mostPages ? failed : failed - gone, total];
  }

  findFailures(): Warning[] {
    const { route } = this.tally;
    const [now, before] = [this.failedRatio(), this.baseline.shares[tallyName(route, 'failed')]];
    if (!before?.[1] || !now[0]) return [];
    const isWhole = now[0] === now[1] && now[0] >= (this.baseline.mostPages[route] ?? 0);
    const hasJumped = now[0] - before[0] >= (isWhole ? 1 : MIN_MORE_FAILURES);
    if (!hasJumped || toShare(now) - toShare(before) < MIN_FAILED_SHARE_RISE) return [];
    const what = `${now[0]} of ${now[1]} pages of route "${route}" failed, and ${before[0]} of ${before[1]} did before`;
    const { commonestError } = this.facts;
    return [{ check: 'failures', route, message: sentence(what, commonestError ? [commonestError] : []) }];
  }

  learn({ shares }: Baseline): void {
    const { tally } = this;
    const [pages, failed] = [tally.get('pages'), this.failedRatio()];
    if (pages) for (const sign of NOTICE_SIGNS) shares[tallyName(tally.route, sign)] = [tally.get(sign), pages];
    if (!failed[1]) return;
    shares[tallyName(tally.route, 'failed')] = failed;
    shares[tallyName(tally.route, 'gone')] = [tally.get('gone'), failed[1]];
  }
}
