import { fromSite } from '../../engine/page/source.js';
import { describeCause } from '../../engine/retry-policy.js';
import { runPage } from '../../engine/run-page.js';
import { AppTransport } from '../../fetch/browser/app/app-transport.js';
import { BrowserLost, Requeue } from '../../fetch/errors.js';
import type { Done } from '../../frontier/frontier.js';
import { filledIn } from '../../frontier/output-comparison.js';
import { findObstacle } from '../../spider/conflicts.js';
import type { AutoPage } from '../auto-page.js';
import type { Trial } from '../decision.js';
import { afterBoot } from '../fresh-load.js';
import type { FasterWay } from '../way.js';
import { gatherFacts, parseReplies } from './page-facts.js';
import { listRisks, type Risk } from './risks.js';

/** A page as it was reached inside the app. The transport tells how. */
export type AppTrial = Trial<Done> & { transport: AppTransport; untested: Risk[] };

export const APP: FasterWay<AutoPage, AppTrial> = {
  name: 'app',
  title: 'navigating inside the app',
  needsBrowser: true,
  isFor: () => true,
  obstacle: (route, spider) => findObstacle('app', spider, route),
  try: tryInApp,
};

/** Notes that a fresh load gave the same, so that the page's risks are tested and its app may go on. */
export function noteAgreement(page: AutoPage, { transport, untested }: AppTrial): void {
  page.local.evidence.noteAgreement(untested, describeStyle(page, transport));
  // An app that had no such risk has gone on already, and may now show another page.
  if (untested.length && transport.inApp) transport.inApp.app.state = 'right';
}

/** A risk that was tested in one style of navigation is untested in another. */
function describeStyle({ decision }: AutoPage, { inApp }: AppTransport): string {
  return `${decision.app?.hidden} ${inApp?.arrival?.tornDown}`;
}

/** If no tab has the app booted, this loads the page afresh, and fails as a fresh load does. */
async function tryInApp(page: AutoPage): Promise<AppTrial> {
  const { attempt, route, fetcher, decision } = page;
  // A retry must not meet the state that the first attempt failed in.
  const style = attempt.repeat ? undefined : decision.app;
  const transport = new AppTransport(fetcher.browser, style);
  let untested: Risk[] = [];
  const afterHandler = async (done: Done): Promise<void> => {
    if (transport.inApp) untested = assess(page, transport, done);
    else await afterBoot(page, transport, done);
  };
  try {
    const output = await runPage(attempt, fromSite(route, fetcher, { transport, afterHandler }));
    const provesNothing = transport.inApp && decision.way === 'app' && !filledIn(output).length;
    return { ...(provesNothing ? { failure: 'it yields nothing' } : { output }), transport, untested };
  } catch (error) {
    if (!transport.inApp || attempt.signal.aborted || error instanceof Requeue || error instanceof BrowserLost)
      throw error;
    return { failure: describeCause(error).split('\n')[0] ?? '', transport, untested };
  }
}

/** Gives the page's untested risks. If it has none, the tab's app may go on to another page. */
function assess(page: AutoPage, transport: AppTransport, done: Done): Risk[] {
  const { attempt, route, decision, local } = page;
  const { app, arrival, sentAs } = transport.inApp as Required<NonNullable<AppTransport['inApp']>>;
  const replies = parseReplies(arrival.activity.replies);
  const facts = gatherFacts(done, replies);
  const filled = filledIn(done);
  const risks = listRisks({
    url: attempt.stored.url,
    fromRoute: app.route,
    facts,
    before: app.lastPages.get(route.name),
    sources: [replies, attempt.stored.meta],
    observed: arrival.activity.observed,
    stored: arrival.stored,
    identities: { bootedAs: app.bootedAs, sentAs },
    emptyFields: decision.always?.filter((field) => !filled.includes(field)) ?? [],
  });
  const untested = local.evidence.untested(risks, describeStyle(page, transport));
  if (filled.length) app.notePage(route.name, facts, untested.length ? 'unchecked' : 'right');
  return untested;
}
