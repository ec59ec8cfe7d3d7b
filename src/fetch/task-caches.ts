import { LRUCache } from 'lru-cache';
import type { ResolvedRoute, Spider } from '../spider/spider.js';
import type { TaskKv } from '../store/task-kv.js';
import { WarnOnce } from '../util/warn-once.js';
import type { FlattenLessons } from './browser/page/flatten/flatten-lessons.js';
import type { RouteLessons } from './browser/work/route-lessons.js';
import { Rotation } from './network/choice.js';
import { ProxyCooldowns } from './network/proxy-cooldowns.js';
import { TrafficMeter } from './network/traffic.js';
import type { AccountLogin } from './session/account-login.js';
import type { Cookie } from './session/jar.js';
import { StartOrigins } from './session/start-origins.js';
import type { TaskServices } from './task-services.js';

export type FetchTask = TaskServices & ReturnType<typeof createTaskCaches>;

/** What one process remembers of a task between its requests. */
export function createTaskCaches(kv: TaskKv, spider: Spider) {
  return {
    proxyCooldowns: new ProxyCooldowns(kv),
    /** Whose turn it is, in the lists of proxies, user agents and accounts. */
    rotation: new Rotation(),
    traffic: new TrafficMeter(),
    warnOnce: new WarnOnce(),
    /** By account and session. */
    logins: new Map<string, AccountLogin>(),
    startOrigins: new StartOrigins(spider, kv),
    cookieReads: new Map<string, Promise<Cookie[]>>(),
    /** Whether the host of a start URL has a public address. */
    publicSites: new LRUCache<string, Promise<boolean>>({ max: 1000 }),
    /** Whether a handler has ever asked for `page`. A handler is absent until it has run once. */
    asksForPage: new Map<ResolvedRoute['handle'], boolean>(),
    /** By route and host. */
    routeLessons: new LRUCache<string, RouteLessons>({ max: 1000 }),
    /** By route. */
    flattenLessons: new Map<string, FlattenLessons>(),
  };
}
