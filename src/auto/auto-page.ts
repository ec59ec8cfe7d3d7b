import { Attempt } from '../engine/attempt.js';
import { LocalShortage } from '../fetch/errors.js';
import type { Fetcher } from '../fetch/fetcher.js';
import type { Done } from '../frontier/frontier.js';
import { renderQueue } from '../frontier/queue-names.js';
import type { ResolvedRoute } from '../spider/spider.js';
import type { CallPlan } from './api/plan.js';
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

/** A page's result, and the way that gave it. */
export interface WayResult {
  way: Way;
  done: Done;
}

/** Changes the decision for the whole cluster. */
export async function decide(page: AutoPage, next: (decision: ModeDecision) => ModeDecision): Promise<void> {
  const [before, after] = await page.decisions.update(page.subject, next);
  const { way, reason } = after;
  if (way !== before.way) {
    const where = { route: page.route.name, host: page.attempt.lease.host };
    page.attempt.task.log[after.redo ? 'warn' : 'info'](where, `auto: ${way}${reason ? `, since ${reason}` : ''}`);
  }
  if (after.redo) await redo(page);
}

/** Queues the pages since the last good check again, for the browser. Whoever sees that it is due does it. */
export async function redo({ attempt: { task, lease, stats }, route, decisions, subject }: AutoPage): Promise<void> {
  const { entries, forget } = await decisions.unchecked(subject, renderQueue(route.name));
  await task.frontier.add({ entries });
  await forget();
  const [before] = await decisions.update(subject, (decision) =>
    decision.redo ? { ...decision, redo: undefined, redoneBy: lease.id } : decision,
  );
  if (before.redo) Object.assign(stats, { 'auto/mismatch': 1, 'auto/redone': entries.length });
}

/** Forgets what was counted for a result that is not used. What went over the network stays counted. */
export function discardStats(attempt: Attempt): void {
  const { stats } = attempt;
  attempt.incidents = undefined;
  for (const stat of Object.keys(stats)) if (!/^(downloader|auto)\//.test(stat)) delete stats[stat];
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
  for (const [stat, amount] of Object.entries(extra.stats))
    if (stat.startsWith('downloader/')) attempt.count(stat, amount);
  return trial;
}
