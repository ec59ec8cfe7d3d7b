import { setImmediate as nextTurn } from 'node:timers/promises';
import { type ChainContext, closeFetch } from '../fetch/chain.js';
import { spoolFor } from '../fetch/files/spool.js';
import { hasAwaited, requireAwaited } from '../fetch/wait-for.js';
import { holdSecretsFor } from '../util/redaction.js';
import type { Attempt } from './attempt.js';
import { AutoFlatten } from './page/auto-flatten.js';
import { handleFinished } from './page/handle-finished.js';
import type { PageResult } from './page/handled-page.js';
import { snapshotOfFailure } from './page/snapshots.js';
import { type FullSource, hasBody, type Need, type PageSource, type SourcePage } from './page/source.js';
import { RedirectJudge } from './redirects/redirect-judge.js';

const MAX_LOADS = 6;

/**
 * Gets a page from its source, runs its handler, and releases its tab. It gives what is to be committed, or else what
 * the handler needs that the source and its fallback lack.
 */
export function runPage(attempt: Attempt, source: FullSource): Promise<PageResult>;
export function runPage(attempt: Attempt, source: PageSource): Promise<PageResult | Need>;
export async function runPage(attempt: Attempt, source: PageSource): Promise<PageResult | Need> {
  const result = await runUntilWhole(attempt, source);
  if (typeof result !== 'string' || !source.fallback) return result;
  // Or the page would count twice.
  attempt.stats.response_received_count = 0;
  return runUntilWhole(attempt, source.fallback(attempt));
}

function runUntilWhole(attempt: Attempt, source: PageSource): Promise<PageResult | Need> {
  const { mode, flatten } = source.route;
  return mode === 'static' || flatten !== undefined ? runOnce(attempt, source) : runLearningFlatten(attempt, source);
}

/** Loads the page again for as long as a selector that missed would match in a shadow root or a frame. */
async function runLearningFlatten(attempt: Attempt, source: PageSource): Promise<PageResult | Need> {
  const autoFlatten = new AutoFlatten(attempt, source);
  for (let loads = 0; loads < MAX_LOADS; loads++) {
    const result = await runOnce(attempt, { ...source, route: await autoFlatten.begin(), autoFlatten });
    if (result !== 'flatten' || !source.fallback) return result;
    attempt.discardStats();
    attempt.distrustsCopy = true;
  }
  throw new Error(`a selector matched in other frames on each of ${MAX_LOADS} loads; set flatten on the route`);
}

async function runOnce(attempt: Attempt, source: PageSource): Promise<PageResult | Need> {
  const { route, fetcher, transport, onTab, autoFlatten } = source;
  holdSecretsFor(attempt.stored.passwords, route.timeoutMs);
  const redirects = new RedirectJudge(attempt, route, source.isShortcut);
  const spool = spoolFor(attempt.task.spider.settings, attempt.lease.id);
  const context: ChainContext = fetcher.createContext(attempt, route, {
    transport,
    onTab,
    spool,
    isElsewhere: redirects.isElsewhere,
    isWaitForHidden: autoFlatten && ((response) => autoFlatten.checkWaitFor(response, context)),
  });
  try {
    return await attempt.withTimeout(route.timeoutMs, async () => {
      const page = await source.open(attempt.createRequest(), context);
      if (autoFlatten?.isOutdated) return 'flatten';
      const moved = page.isFromServer && (await redirects.judge(page, context));
      if (moved) return moved;
      // Responses arrive in groups. A turn for each lets one page's DOM be collected before the next is built.
      if (!context.tabs.current) await nextTurn();
      attempt.signal.throwIfAborted();
      attempt.count('response_received_count');
      checkWaitFor(page, source);
      const result = await handleFinished(attempt, page, context, source);
      if (typeof result === 'string') return result;
      await source.afterHandler?.(result, page, context);
      const observing = attempt.task.observers.notify('pageHandled', { result, context });
      if (observing) await observing;
      return result;
    });
  } catch (error) {
    const cause = await context.tabs.explainFailure(error);
    attempt.snapshot = await snapshotOfFailure(attempt, context, cause);
    throw cause;
  } finally {
    if (source.beforeRelease && !autoFlatten?.isOutdated) await source.beforeRelease();
    await closeFetch(context);
  }
}

/** A tab has waited for `waitFor`. HTML that came without one must have it already. */
function checkWaitFor({ response }: SourcePage, { route: { mode, waitFor }, isShortcut }: PageSource): void {
  if (!waitFor || !hasBody(response)) return;
  if (mode === 'static') requireAwaited(response, waitFor);
  else if (isShortcut && !hasAwaited(response, waitFor)) throw new Error(`the HTML lacks waitFor "${waitFor}"`);
}
