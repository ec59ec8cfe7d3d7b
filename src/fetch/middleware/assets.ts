import { getOrCreate } from '../../util/maps.js';
import { AssetCache } from '../browser/assets/asset-cache.js';
import { type OwnCache, PageAssets } from '../browser/assets/page-assets.js';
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
  const ownCaches = new WeakMap<BrowserContextState, OwnCache>();
  return (request, next, { task, attempt, route, login, tabs }) => {
    const tab = tabs.current as Tab;
    const { contextState, navigation } = tab;
    if (!route.isolate && getOrCreate(firstContexts, task, () => contextState) === contextState) return next(request);
    const own = getOrCreate(ownCaches, contextState, () => ({ urls: new Set<string>(), hasOthers: false }));
    own.hasOthers ||= navigation !== undefined;
    if (navigation) return next(request);
    const user = [request.account, login?.id, request.headers.cookie].join(' ');
    const assets = new PageAssets(tab, cache, own, {
      scope: `${task.id} ${attempt.info.run}`,
      user,
      isRetry: request.attempt > 1,
    });
    return next(request, { assets }).finally(() => assets.loaded());
  };
}
