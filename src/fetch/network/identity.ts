import { crc32 } from 'node:zlib';
import type { Request } from '../../spider/request.js';
import type { FetchContext } from '../fetch-context.js';
import { type Choice, pinned } from './choice.js';
import { ProxyCooldowns } from './proxy-cooldowns.js';
import { proxyId } from './proxy-server.js';

const STICKY_SESSION = 'proxy:';
/** How often a function is asked for a proxy that is not resting. */
const ASKS = 5;

/** What the settings gave an attempt, as opposed to what its request named. Only that may be replaced. */
interface Chosen {
  proxy?: string;
  userAgent?: string;
}

// An attempt's trips share one signal, so a handler's `fetch` keeps the identity of its page.
const chosenByAttempt = new WeakMap<AbortSignal, Chosen>();
const turns = new WeakMap<readonly string[], number>();

export function chosenFor({ signal }: FetchContext): Chosen {
  const chosen = chosenByAttempt.get(signal) ?? {};
  chosenByAttempt.set(signal, chosen);
  return chosen;
}

/** The next proxy that is not resting. If all are, the one whose rest ends first, unless this is a second pick. */
export async function pickProxy(
  request: Request,
  context: FetchContext,
  tried: string[] = [],
): Promise<string | undefined> {
  const { proxy: choice, stickyProxy } = context.route;
  const rests = ProxyCooldowns.of(context.kv);
  await rests.refresh();
  const { host } = new URL(request.url);
  const first = stickyProxy ? crc32(`${context.taskId} ${context.site}`) : undefined;
  let best: { proxy: string; end: number } | undefined;
  for (let step = 0; step < (Array.isArray(choice) ? choice.length : ASKS); step++) {
    const proxy = pinned(choice, first === undefined ? nextTurn(choice) : first + step, request);
    if (proxy === undefined) break;
    if (tried.includes(proxy)) continue;
    const end = rests.endOf(proxy, host);
    if (!end) return proxy;
    if (!best || end < best.end) best = { proxy, end };
  }
  return tried.length ? undefined : best?.proxy;
}

export function pickUserAgent(request: Request, { route, site }: FetchContext): string | undefined {
  const index = route.stickyProxy ? crc32(request.proxy ?? site) : nextTurn(route.userAgent);
  return pinned(route.userAgent, index, request);
}

/** With `stickyProxy`, each proxy has a cookie jar and browser contexts of its own. A login keeps its session. */
export function joinSession(proxy: string, context: FetchContext): void {
  if (!context.route.stickyProxy || (context.session !== undefined && !context.session.startsWith(STICKY_SESSION)))
    return;
  context.session = STICKY_SESSION + proxyId(proxy);
}

function nextTurn(choice: Choice): number {
  if (typeof choice !== 'object') return 0;
  const turn = turns.get(choice) ?? 0;
  turns.set(choice, turn + 1);
  return turn;
}
