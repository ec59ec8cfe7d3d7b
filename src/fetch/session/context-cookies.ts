import type { BrowserContext } from 'playwright';
import { type Cookie, cookieId, forBrowser, fromBrowser, type Jar } from './jar.js';
import { siteOf } from './site.js';

type Cookies = Map<string, Cookie>;

/** For each context and site, the cookies on which the context and the jar last agreed. */
const agreements = new WeakMap<BrowserContext, Map<string, Cookies>>();

/** Gives a browser context what others have changed in the jar since the two last agreed. */
export async function copyToContext(jar: Jar, context: BrowserContext): Promise<void> {
  const changed = agree(context, jar.site, (await jar.read()).map(forBrowser));
  // One cookie that Chromium refuses must not keep the others out.
  await Promise.allSettled(changed.map((cookie) => context.addCookies([cookie])));
}

/** Gives the jar what pages have changed in a context since the two last agreed. */
export async function copyFromContext(jar: Jar, context: BrowserContext): Promise<void> {
  const own = (await context.cookies()).filter(({ domain }) => siteOf(domain) === jar.site);
  await jar.write(agree(context, jar.site, own).map(fromBrowser));
}

/** Notes `cookies` as agreed and returns how they differ from the last agreement, with those that went as expired. */
function agree(context: BrowserContext, site: string, cookies: Cookie[]): Cookie[] {
  const sites = agreements.get(context) ?? new Map<string, Cookies>();
  const before: Cookies = sites.get(site) ?? new Map();
  const now: Cookies = new Map(cookies.map((cookie) => [cookieId(cookie), cookie]));
  agreements.set(context, sites.set(site, now));
  const differs = ({ value, expires }: Cookie, old?: Cookie): boolean =>
    value !== old?.value || Math.abs(expires - old.expires) > 1;
  return [
    ...cookies.filter((cookie) => differs(cookie, before.get(cookieId(cookie)))),
    ...[...before].filter(([id]) => !now.has(id)).map(([, cookie]) => ({ ...cookie, expires: 1 })),
  ];
}
