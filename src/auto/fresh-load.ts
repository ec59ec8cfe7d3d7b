import { fromSite } from '../engine/page/source.js';
import { runPage } from '../engine/run-page.js';
import type { Task } from '../engine/task.js';
import { AppTransport, type Boot } from '../fetch/browser/app/app-transport.js';
import type { Exchange } from '../fetch/browser/page/capture.js';
import type { Done } from '../frontier/frontier.js';
import { findObstacle } from '../spider/conflicts.js';
import type { ResolvedRoute } from '../spider/spider.js';
import { gatherFacts, parseReplies } from './app/page-facts.js';
import { type AutoPage, decide } from './auto-page.js';
import { type ModeDecision, type Obstacle, USES_PAGE } from './decision.js';
import { giveUp } from './judge.js';
import { listReadCalls } from './page-scripts.js';

/** Sees the result while the tab still shows the page. */
type Compare = (done: Done, exchanges: Exchange[] | undefined, listCalls: () => Promise<string[]>) => Promise<void>;

/** Loads a page afresh, which boots its app if it has one. */
export function loadAfresh(page: AutoPage, compare?: Compare): Promise<Done> {
  const transport = new AppTransport(page.fetcher.browser);
  const source = fromSite(page.route, page.fetcher, {
    transport,
    async afterHandler(done, { exchanges }, { tabs }) {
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
  local.budget.noteLoad(boot.ms);
  const obstacle = obstacleToApp(page.attempt.task, route, boot);
  if (!obstacle) return boot.app.notePage(route.name, gatherFacts(done, parseReplies(boot.activity.replies)), 'right');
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
