import { Attempt } from '../engine/attempt.js';
import { LocalShortage } from '../fetch/errors.js';
import type { Fetcher } from '../fetch/fetcher.js';
import type { Done } from '../frontier/frontier.js';
import type { ResolvedRoute } from '../spider/spider.js';
import { type CallPlan, planFor } from './api/plan.js';
import type { Place } from './batcher.js';
import type { ModeDecision, Way } from './decision.js';
import type { LocalState, ModeDecisions } from './mode-decisions.js';

/** One attempt at a page of an auto route. */
export interface AutoPage {
  attempt: Attempt;
  route: ResolvedRoute;
  fetcher: Fetcher;
  decisions: ModeDecisions;
  /** The route and the host. */
  subject: string;
  /** As it was when the attempt began. */
  decision: ModeDecision;
  local: LocalState;
  /** The calls that the api way would send for it, if it is like the samples. */
  plan?: CallPlan;
}

export type GivenPage = Pick<AutoPage, 'attempt' | 'route' | 'fetcher' | 'decisions'>;

export async function openAutoPage(given: GivenPage): Promise<AutoPage> {
  const { attempt, route, decisions } = given;
  const subject = `${route.name} ${attempt.lease.host}`;
  const decision = await decisions.get(subject);
  const plan = planFor(decision.api, attempt.stored.url);
  return { ...given, subject, decision, local: decisions.local(subject), plan };
}

/** A page's result, and the way that gave it. */
export interface WayResult {
  way: Way;
  done: Done;
  /** Absent for a fresh load, which needs no check. */
  place?: Place;
}

/** Changes the decision for the whole cluster. */
export async function decide(page: AutoPage, next: (decision: ModeDecision) => ModeDecision): Promise<void> {
  const [before, after] = await page.decisions.update(page.subject, next);
  const { way, reason } = after;
  if (way !== before.way) {
    const where = { route: page.route.name, host: page.attempt.lease.host };
    page.attempt.task.log[after.wasWrong ? 'warn' : 'info'](where, `auto: ${way}${reason ? `, since ${reason}` : ''}`);
  }
  if (after.wasWrong && !before.wasWrong) page.attempt.count('auto/mismatch');
}

/**
 * Runs a trial beside a result that is in hand, and gives nothing if it throws. Nothing that it does may cost that
 * result: not its time, its stats or its files.
 */
export async function tryAlso<Tried>(
  attempt: Attempt,
  run: (extra: Attempt) => Promise<Tried>,
): Promise<Tried | undefined> {
  const extra = new Attempt(attempt.task, attempt.lease, attempt.stored);
  extra.underway = true;
  extra.isComparison = true;
  const trial = await extra
    .withTimeout((attempt.deadline - Date.now()) / 2, () => run(extra))
    .catch((error) => {
      // A shortage on this machine says nothing of the way that was tried, and must not decide against it.
      if (error instanceof LocalShortage) attempt.abort(error);
      return undefined;
    });
  extra.cancel();
  countDownloads(attempt, extra);
  return trial;
}

/** Counts for an attempt what another, which is not committed, has sent and received. */
export function countDownloads(attempt: Attempt, { stats }: Attempt): void {
  for (const [stat, amount] of Object.entries(stats)) if (stat.startsWith('downloader/')) attempt.count(stat, amount);
}
