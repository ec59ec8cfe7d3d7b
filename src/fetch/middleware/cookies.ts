import type { FetchMiddleware } from '../fetch-context.js';
import { copyFromContext, copyToContext } from '../session/context-cookies.js';
import { Jar, pairsFor, parseCookies } from '../session/jar.js';

/** Sends and keeps cookies, in a jar that every worker and both transports share. */
export const cookies: FetchMiddleware = async (request, next, { route, kv, session, tab }) => {
  const browserContext = tab?.page.context();
  if (!route.cookies) {
    await browserContext?.clearCookies();
    return next(request);
  }
  const url = new URL(request.url);
  const jar = new Jar(kv, session, url.hostname);
  if (browserContext) {
    await copyToContext(jar, browserContext);
    const response = await next(request);
    await copyFromContext(jar, browserContext);
    return response;
  }
  const held = await jar.read();
  const cookie = held.length ? [request.headers.cookie ?? [], pairsFor(url, held)].flat().join('; ') : '';
  const response = await next(cookie ? { ...request, headers: { ...request.headers, cookie } } : request);
  const lines = response.headers['set-cookie']?.split('\n');
  if (lines) await jar.write(parseCookies(request.url, lines), held);
  return response;
};

/**
 * A browser can't turn cookies off, and tabs of one context share theirs. So with `cookies: false` each page that
 * is loading has a context to itself, which `cookies` empties first.
 */
export function apartWithoutCookies(): FetchMiddleware {
  const inUse = new Set<number>();
  return async (request, next, context) => {
    if (context.route.cookies) return next(request);
    let number = 0;
    while (inUse.has(number)) number++;
    inUse.add(number);
    const { session } = context;
    context.session = `${session ?? ''} apart ${number}`;
    try {
      return await next(request);
    } finally {
      inUse.delete(number);
      context.session = session;
    }
  };
}
