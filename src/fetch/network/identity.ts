import { crc32 } from 'node:zlib';
import type { Request } from '../../spider/request.js';
import { hashToId } from '../../store/fingerprint.js';
import type { FetchContext } from '../fetch-context.js';
import { pinned } from './choice.js';
import { proxyId } from './proxy-server.js';

const STICKY_SESSION = 'proxy:';
/** How often a function is asked for a proxy that is not cooling down. */
const ASKS = 5;

/** The next proxy that is not cooling down. If all are, the one whose cooldown ends first, unless this is a second pick. */
export async function pickProxy(
  request: Request,
  context: FetchContext,
  tried: string[] = [],
): Promise<string | undefined> {
  const { proxy: choice, stickyProxy } = context.route;
  const { proxyCooldowns, rotation } = context.task;
  await proxyCooldowns.refresh();
  const { host } = new URL(request.url);
  const first = stickyProxy ? crc32(`${context.task.id} ${context.attempt.info.site}`) : undefined;
  let best: { proxy: string; end: number } | undefined;
  for (let step = 0; step < (Array.isArray(choice) ? choice.length : ASKS); step++) {
    const proxy = pinned(choice, first === undefined ? rotation.next(choice) : first + step, request);
    if (proxy === undefined) break;
    if (tried.includes(proxy)) continue;
    const end = proxyCooldowns.endsAt(proxy, host);
    if (!end) return proxy;
    if (!best || end < best.end) best = { proxy, end };
  }
  return tried.length ? undefined : best?.proxy;
}

export function pickUserAgent(request: Request, { route, attempt, task }: FetchContext): string | undefined {
  const index = route.stickyProxy ? crc32(request.proxy ?? attempt.info.site) : task.rotation.next(route.userAgent);
  return pinned(route.userAgent, index, request);
}

/** With `stickyProxy`, each proxy has a cookie jar and browser contexts of its own. A login keeps its session. */
export function proxySessionKey(proxy: string, { route, sessionKey }: FetchContext): string | undefined {
  const isLogin = sessionKey !== undefined && !sessionKey.startsWith(STICKY_SESSION);
  return route.stickyProxy && !isLogin ? STICKY_SESSION + proxyId(proxy) : sessionKey;
}

/** Requests with one key share cookie jars and browser contexts. A named session's login is its own already. */
export function jarKey({ session }: Request, { sessionKey, login }: FetchContext): string | undefined {
  return session === undefined || login ? sessionKey : `${sessionKey ?? ''} session ${hashToId(session)}`;
}
