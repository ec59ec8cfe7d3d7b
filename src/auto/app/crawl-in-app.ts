import { PageRefused } from '../../fetch/errors.js';
import { filledIn } from '../../frontier/output-comparison.js';
import { type AutoPage, decide, type WayResult } from '../auto-page.js';
import type { ModeDecision } from '../decision.js';
import { loadAfresh } from '../fresh-load.js';
import { agrees, giveUp, submitComparison } from '../judge.js';
import { APP, noteAgreement } from './app-way.js';

/**
 * Crawls a page by navigating inside a booted app. The result is used only if the app plainly arrived, and the page
 * has no risk that is still untested. Otherwise the page is loaded afresh, and that result is used.
 */
export async function crawlInApp(page: AutoPage): Promise<WayResult> {
  const { attempt, decision, local } = page;
  const place = decision.way === 'app' && local.batcher.takePlace('app', attempt.lease.host);
  const trial = await APP.try(page);
  const { transport, untested } = trial;
  if (!transport.inApp && 'output' in trial) {
    if (transport.boot && !attempt.repeat) await charge(page, local.budget.loadMs / 4, 'no tab has the app booted');
    return { way: 'browser', done: trial.output };
  }

  const inAppMs = transport.inApp?.ms ?? 0;
  const doubt = 'failure' in trial ? trial.failure : untested[0]?.what;
  if ('output' in trial && place && !doubt) {
    await charge(page, inAppMs - local.budget.loadMs, 'the app is slow to finish a page');
    return { way: 'app', done: trial.output, place };
  }

  attempt.discardStats();
  if (doubt) attempt.log.debug(`is loaded afresh, because ${doubt}`);
  if (doubt && decision.way === 'app') attempt.count('auto/fallback');
  const began = performance.now();
  const { proxy } = attempt.identity;
  if (transport.inApp?.arrival?.skipTeardown) await decide(page, withoutTeardown);
  const done = await loadAfresh(page).catch(async (error) => {
    // Such as a 404 from the server, for a URL at which the app showed a page.
    if (error instanceof PageRefused) await submitComparison(page, { way: APP, trial, fresh: undefined });
    throw error;
  });
  // The proxy was dead or banned, which says nothing of the app.
  if (attempt.identity.proxy !== proxy) return { way: 'browser', done };

  if (agrees(trial, done)) noteAgreement(page, trial);
  await submitComparison(page, { way: APP, trial, fresh: done });
  // Samples that yield nothing would never end the learning.
  if (doubt && (decision.way === 'app' || !filledIn(done).length)) {
    const lostMs = inAppMs + performance.now() - began - local.budget.loadMs;
    await charge(page, lostMs, `pages have to be loaded afresh, the last because ${doubt}`);
  }
  return { way: 'browser', done };
}

function withoutTeardown(decision: ModeDecision): ModeDecision {
  const { way, app } = decision;
  return way === 'learning' && app?.teardown ? { ...decision, app: { ...app, teardown: false } } : decision;
}

async function charge(page: AutoPage, lostMs: number, cause: string): Promise<void> {
  page.local.budget.lose(lostMs);
  if (!page.local.budget.isSpent) return;
  const reason = `navigating inside the app saves no time: ${cause}`;
  await decide(page, (now) => (now.app ? giveUp(now, { reason }) : now));
}
