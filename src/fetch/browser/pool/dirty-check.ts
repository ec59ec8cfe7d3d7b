/** Methods of a page or a context whose effect outlasts a navigation. */
const PERSISTENT = `on once addListener prependListener removeAllListeners route routeFromHAR routeWebSocket
  addInitScript exposeBinding exposeFunction addLocatorHandler setExtraHTTPHeaders setViewportSize emulateMedia
  setDefaultTimeout setDefaultNavigationTimeout setGeolocation setOffline setHTTPCredentials grantPermissions
  newCDPSession newPage close`.split(/\s+/);

/**
 * Calls `changed` whenever one of those methods is called on `target`, by whatever path a spider reached it.
 * Returns the methods as they were, for the pool's own use.
 */
export function watchForPersistentChanges<Target extends object>(target: Target, changed: () => void): Target {
  const methods = target as Record<string, unknown>;
  const unwatched: Record<string, unknown> = {};
  for (const name of PERSISTENT) {
    const original = methods[name];
    if (typeof original !== 'function') continue;
    unwatched[name] = original.bind(target);
    methods[name] = (...args: unknown[]): unknown => {
      changed();
      return original.apply(target, args);
    };
  }
  return unwatched as Target;
}
