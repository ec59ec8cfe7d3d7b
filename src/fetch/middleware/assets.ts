import { abortable } from '../../util/async.js';
import { getOrCreate } from '../../util/maps.js';
import { AssetCache } from '../browser/assets/asset-cache.js';
import { LoadWatch } from '../browser/assets/load-watch.js';
import { PageAssets } from '../browser/assets/page-assets.js';
import type { BrowserContextState, Tab } from '../browser/tab.js';
import type { FetchMiddleware } from '../chain.js';
import type { FetchTask } from '../task-caches.js';

/**
 * Spares a new browser context the scripts, stylesheets and fonts that another has downloaded. Chromium's caches end
 * with their context, and the relay can't see into TLS, so requests are paused. That costs time, so it is done only
 * for a tab's first page, after which its renderer remembers them, and not in a task's first context, which may be its last.
 */
export function shareAssets(): FetchMiddleware {
  const cache = new AssetCache();
  const firstContexts = new WeakMap<FetchTask, BrowserContextState>();
  const urlsByContext = new WeakMap<BrowserContextState, Set<string>>();
  return async (request, next, { task, attempt, route, login, tabs }) => {
    const { cdp, openSession, contextState, navigation } = tabs.current as Tab;
    const isFirstContext = !route.isolate && getOrCreate(firstContexts, task, () => contextState) === contextState;
    if (isFirstContext || navigation) return next(request);
    const loads = await abortable([attempt.signal], openSession().then(LoadWatch.open));
    const ownUrls = getOrCreate(urlsByContext, contextState, () => new Set<string>());
    const user = [request.account, request.session, login?.id, request.headers.cookie].join(' ');
    const assets = new PageAssets(cdp, loads, cache, ownUrls, {
      scope: `${task.id} ${attempt.info.run}`,
      user,
      isRetry: request.attempt > 1,
    });
    return next(request, { assets }).finally(() => assets.loaded());
  };
}
