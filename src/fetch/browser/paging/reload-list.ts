import type { Request } from '../../../spider/request.js';
import type { FetchContext } from '../../fetch-context.js';
import { takePermit } from '../../permit.js';
import { runInteract } from '../page/interact.js';
import type { Tab } from '../tab.js';
import { startedFromNow } from '../work/call-log.js';
import type { IsBack, Screens } from './screens.js';

const QUIET_MS = 100;
/** A call that is open for longer is taken for a long poll. */
const CALLS_MS = 5000;

/** A list as a handler was given it. */
export interface ShownList {
  tab: Tab;
  context: FetchContext;
  request: Request;
  screens: Screens | undefined;
}

/** Loads the list that was at `shownUrl`, and goes the way that led to its screen. Says whether `isBack` came to hold. */
export async function reloadList(list: ShownList, shownUrl: string, isBack: IsBack): Promise<boolean> {
  const { tab, context, request, screens } = list;
  const { attempt, route } = context;
  // A form is never sent twice.
  const interacts = route.interact && request.method === 'GET';
  const url = interacts ? request.url : shownUrl;
  const calls = startedFromNow();
  attempt.renewTimeout(route.timeoutMs);
  const { release } = await takePermit(new URL(url).host, context);
  try {
    // A URL that differs only after "#" would load nothing.
    if (url.includes('#')) await tab.navigation?.documents.load('about:blank');
    if (await tab.navigation?.documents.load(url)) return false;
    await tab.work.wait({ until: Date.now() + CALLS_MS, quietMs: QUIET_MS, calls });
  } finally {
    release();
  }
  if (interacts) await runInteract(tab, request, context);
  return screens ? screens.returnTo(isBack) : isBack(true);
}
