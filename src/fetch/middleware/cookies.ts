import type { Tab } from '../browser/tab.js';
import type { FetchMiddleware } from '../chain.js';
import { jarKey } from '../network/identity.js';
import { type Cookie, cookieId, forBrowser, fromBrowser, Jar, pairsFor, parseCookies } from '../session/jar.js';
import { registrableDomain } from '../session/site.js';

/** Sends and keeps cookies, in a jar that every worker and both transports share. */
export const httpCookies: FetchMiddleware = async (request, next, context) => {
  if (!context.route.cookies) return next(request);
  const url = new URL(request.url);
  const jar = new Jar(context.task, jarKey(request, context), url.hostname);
  const existing = await jar.read();
  const cookie = existing.length ? [request.headers.cookie ?? [], pairsFor(url, existing)].flat().join('; ') : '';
  const fetched = await next(cookie ? { ...request, headers: { ...request.headers, cookie } } : request);
  const lines = fetched.response.headers['set-cookie']?.split('\n');
  if (lines) await jar.write(parseCookies(request.url, lines), existing);
  return fetched;
};

/** Copies the jar to the tab's browser context before the page loads, and back afterwards. */
export const browserCookies: FetchMiddleware = async (request, next, context) => {
  const tab = context.tabs.current as Tab;
  if (!context.route.cookies) {
    await tab.page.context().clearCookies();
    return next(request);
  }
  const jar = new Jar(context.task, jarKey(request, context), new URL(request.url).hostname);
  await copyToContext(jar, tab);
  const fetched = await next(request);
  await copyFromContext(jar, tab);
  return fetched;
};

/**
 * A browser can't turn cookies off, and tabs of one context share theirs. So with `cookies: false` each page that
 * is loading has a context to itself, which `browserCookies` empties first.
 */
export function contextWithoutCookies(): FetchMiddleware {
  const inUse = new Set<number>();
  return async (request, next, context) => {
    if (context.route.cookies) return next(request);
    let number = 0;
    while (inUse.has(number)) number++;
    inUse.add(number);
    try {
      return await next(request, { sessionKey: `${context.sessionKey ?? ''} apart ${number}` });
    } finally {
      inUse.delete(number);
    }
  };
}

/** Gives a tab's browser context what others have changed in the jar since the two last agreed. */
async function copyToContext(jar: Jar, tab: Tab): Promise<void> {
  const changed = agree(tab, jar.site, (await jar.read()).map(forBrowser));
  // One cookie that Chromium refuses must not keep the others out.
  await Promise.allSettled(changed.map((cookie) => tab.page.context().addCookies([cookie])));
}

/** Gives the jar what pages have changed in a context since the two last agreed. */
async function copyFromContext(jar: Jar, tab: Tab): Promise<void> {
  const own = (await tab.cookies()).filter(({ domain }) => registrableDomain(domain) === jar.site);
  await jar.write(agree(tab, jar.site, own).map(fromBrowser));
}

/** Notes `cookies` as agreed and returns how they differ from the last agreement, with those that went as expired. */
function agree({ contextState }: Tab, site: string, cookies: Cookie[]): Cookie[] {
  const before = contextState.agreedCookies.get(site) ?? new Map<string, Cookie>();
  const now = new Map(cookies.map((cookie) => [cookieId(cookie), cookie]));
  contextState.agreedCookies.set(site, now);
  const differs = ({ value, expires }: Cookie, old?: Cookie): boolean =>
    value !== old?.value || Math.abs(expires - old.expires) > 1;
  return [
    ...cookies.filter((cookie) => differs(cookie, before.get(cookieId(cookie)))),
    ...[...before].filter(([id]) => !now.has(id)).map(([, cookie]) => ({ ...cookie, expires: 1 })),
  ];
}
