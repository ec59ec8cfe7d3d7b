import { fromCopy, fromSite, type SourcePage } from '../engine/page/source.js';
import { runPage } from '../engine/run-page.js';
import type { Task } from '../engine/task.js';
import { AppTransport, type Boot } from '../fetch/browser/app/app-transport.js';
import type { Exchange } from '../fetch/browser/page/capture.js';
import type { Done } from '../frontier/frontier.js';
import { sameResult } from '../frontier/output-comparison.js';
import { findObstacle } from '../spider/conflicts.js';
import type { ResolvedRoute } from '../spider/spider.js';
import { gatherFacts, parseReplies } from './app/page-facts.js';
import { type AutoPage, decide, tryAlso } from './auto-page.js';
import { type ModeDecision, type Obstacle, USES_PAGE } from './decision.js';
import { giveUp } from './judge.js';
import { listReadCalls } from './page-scripts.js';

interface LoadOptions {
  /** Other results are judged by a sample, so it must also have stood still for a moment. */
  isSample?: boolean;
  /** Sees the result while the tab still shows the page. */
  compare?(done: Done, exchanges: Exchange[] | undefined, listCalls: () => Promise<string[]>): Promise<void>;
}

/** Loads a page afresh, and reads it once its calls and timers have ended. */
export function loadSettled(page: AutoPage, { isSample, compare }: LoadOptions = {}): Promise<Done> {
  const transport = new AppTransport(page.fetcher.browser, { mustStandStill: isSample || page.decision.settle });
  const source = fromSite(page.route, page.fetcher, {
    transport,
    async afterHandler(done, { exchanges }, { tabs }) {
      if (transport.boot?.early) await notePlaceholders(page, { response: transport.boot.early, exchanges }, done);
      const tab = tabs.current;
      if (tab) await compare?.(done, exchanges, () => listReadCalls(tab, transport.boot?.activity.replies ?? []));
      await afterBoot(page, transport, done);
    },
  });
  return runPage(page.attempt, source);
}

/** Keeps the app that a fresh load has booted for the next page, or else notes why that can't be done. */
export async function afterBoot(page: AutoPage, { boot }: AppTransport, done: Done): Promise<void> {
  if (!boot) return;
  const { route, decisions, subject, local } = page;
  local.budget.noteLoad(page.decision.settle || route.settle ? boot.ms : boot.firstMs);
  const obstacle = obstacleToApp(page.attempt.task, route, boot);
  if (!obstacle) return boot.app.accept(route.name, gatherFacts(done, parseReplies(boot.activity.replies)));
  // One odd page does not undo what holds for the others.
  const isOnTrial = ({ app, way }: ModeDecision): boolean => !!app && way === 'learning';
  if (isOnTrial(await decisions.get(subject)))
    await decide(page, (now) => (isOnTrial(now) ? giveUp(now, obstacle) : now));
}

export function obstacleToApp(task: Task, route: ResolvedRoute, boot: Boot): Obstacle | undefined {
  if (task.asksForPage.get(route.handle)) return USES_PAGE;
  if (!boot.hasRouter) return { reason: 'the page has no router' };
  const delayMs = Math.max(task.spider.settings.politeness.delayMs, route.politeness?.delayMs ?? 0, boot.crawlDelayMs);
  // A page in doubt is asked for twice in one attempt.
  if (delayMs > route.timeoutMs / 8) return { reason: 'the delay between requests leaves no time to check a page' };
  return findObstacle('app', task.spider.settings, route);
}

/** If the page gave something else when `waitFor` first matched, its route must always wait for it to settle. */
async function notePlaceholders(page: AutoPage, first: SourcePage, done: Done): Promise<void> {
  const { attempt, route, fetcher, decision } = page;
  if (decision.settle || attempt.task.asksForPage.get(route.handle)) return;
  const early = await tryAlso(attempt, (extra) => runPage(extra, fromCopy(route, fetcher, first)));
  const isSame = typeof early === 'object' && sameResult(done, early);
  if (!isSame) await decide(page, (now) => ({ ...now, settle: true }));
}
