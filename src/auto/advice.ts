import type { Advice, InspectedPage } from '../engine/extension.js';
import { fromSite } from '../engine/page/source.js';
import { runPage } from '../engine/run-page.js';
import { AppTransport } from '../fetch/browser/app/app-transport.js';
import type { Done } from '../frontier/frontier.js';
import { filledIn, sameResult } from '../frontier/output-comparison.js';
import { readMessage } from '../util/errors.js';
import { planReplay } from './api/plan.js';
import { APP } from './app/app-way.js';
import { gatherFacts } from './app/page-facts.js';
import { API, HTTP } from './browserless-ways.js';
import { obstacleToApp } from './fresh-load.js';

type Suitability = NonNullable<Advice['inApp']>;

const SAME = 'gives the same items and links';
const DIFFERS: Suitability = { wouldDo: false, reason: 'it gives other items or links' };

/** The app is tried only if plain HTTP would not do. */
export async function advise(page: InspectedPage): Promise<Advice> {
  const plainHttp = await tryWithoutBrowser(page);
  return { plainHttp, inApp: plainHttp.wouldDo === false ? await tryInApp(page) : undefined };
}

async function tryWithoutBrowser({ fetcher, rendered, exchanges, again }: InspectedPage): Promise<Suitability> {
  const { attempt, route } = again();
  attempt.isComparison = true;
  const way = exchanges ? API : HTTP;
  const obstacle = way.obstacle(route, attempt.task.spider.settings);
  if (obstacle) return { wouldDo: false, reason: obstacle.reason };
  const filled = filledIn(rendered);
  if (!filled.length) return { wouldDo: null, reason: 'the page gave nothing to compare' };
  if (exchanges?.some(({ call }) => call.method !== 'GET')) {
    return { wouldDo: null, reason: 'a captured call is not a GET, so it was not sent again' };
  }
  const trial = await way
    .try({ attempt, route, fetcher, plan: exchanges && planReplay(exchanges) })
    .catch((error) => ({ failure: readMessage(error) }));
  if ('failure' in trial) return { wouldDo: false, reason: trial.failure };
  if (sameResult(rendered, trial.output)) {
    const reason = exchanges
      ? `calling its API directly ${SAME}; mode: 'auto' may learn to`
      : `it ${SAME}; set mode: 'static', or 'auto' if other pages may differ`;
    return { wouldDo: true, reason };
  }
  const got = filledIn(trial.output);
  const lacking = filled.filter((field) => !got.includes(field) && !field.endsWith(' (a number)'));
  return lacking.length ? { wouldDo: false, reason: `it gives no ${lacking.join(', ')}` } : DIFFERS;
}

/** Whether the page's app can leave the page and come back to it by its router, and then gives the same result. */
async function tryInApp({ fetcher, again }: InspectedPage): Promise<Suitability> {
  const { attempt, route } = again();
  const closed = route.interact || route.paginate ? APP.obstacle(route, attempt.task.spider.settings) : undefined;
  if (closed) return { wouldDo: false, reason: closed.reason };
  const visit = (transport: AppTransport): Promise<Done | Error> => {
    const afterHandler = async () => transport.boot?.app.notePage(route.name, gatherFacts({}, []), 'right');
    const source = fromSite(route, fetcher, { transport, afterHandler });
    return runPage(attempt, source).catch((error) => new Error(readMessage(error)));
  };

  const booting = new AppTransport(fetcher.browser);
  const fresh = await visit(booting);
  if (fresh instanceof Error) return { wouldDo: null, reason: fresh.message };
  if (!booting.boot) return { wouldDo: false, reason: 'the answer is not a page' };
  const obstacle = obstacleToApp(attempt.task, route, booting.boot);
  if (obstacle) return { wouldDo: false, reason: [obstacle.reason, obstacle.hint ?? []].flat().join('; ') };
  const navigating = new AppTransport(fetcher.browser, { teardown: true, hidden: false });
  const done = await visit(navigating);
  if (!navigating.inApp?.arrival?.tornDown)
    return { wouldDo: null, reason: "the page has a router, which mode: 'auto' would test on several pages" };
  if (done instanceof Error) return { wouldDo: false, reason: done.message };
  const reason = `it ${SAME}; mode: 'auto' would keep the app booted, and navigate inside it`;
  return sameResult(fresh, done) ? { wouldDo: true, reason } : DIFFERS;
}
