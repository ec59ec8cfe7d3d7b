import { InputError } from '../util/errors.js';
import { suggest } from '../util/validate.js';
import type { Mode, SpiderDefinition } from './define.js';

/** The settings that the `set` command overrides in a spider. This is a stored format: only add to it. */
export interface Overrides {
  politeness?: { concurrency?: number; delayMs?: number; robots?: boolean };
  proxy?: string[];
  /** The name of one of the cluster's proxy lists, in place of `proxy`. */
  proxyList?: string;
  userAgent?: string[];
  /** By route. A route that the spider no longer has is ignored. */
  modes?: Record<string, Mode>;
}

/** Empty lists take the spider's own proxies or user agents away. */
export function overridden(definition: SpiderDefinition, { politeness, proxy, userAgent, modes }: Overrides): object {
  const routes = Object.entries(definition.routes ?? {}).map(([name, route]) => [
    name,
    modes && Object.hasOwn(modes, name) ? { ...route, mode: modes[name] } : route,
  ]);
  return {
    ...definition,
    ...(politeness && { politeness: { ...definition.politeness, ...politeness } }),
    ...(proxy && { proxy: proxy.length ? proxy : undefined }),
    ...(userAgent && { userAgent: userAgent.length ? userAgent : undefined }),
    ...(modes && { routes: Object.fromEntries(routes) }),
  };
}

type ProxyLists = Readonly<Record<string, string[]>>;

export function listNamed(lists: ProxyLists, name: string): string[] {
  if (Object.hasOwn(lists, name)) return [...(lists[name] as string[])];
  const known = Object.keys(lists);
  const fix = known.length ? suggest(name, known) : `make it with "crawl-cluster set --proxy-list ${name} --proxy URL"`;
  throw new InputError(`the cluster has no proxy list "${name}"; ${fix}`);
}

/** One of the cluster's named proxy lists, for a spider's `proxy`. The spider follows changes to it. */
export function proxyList(name: string): string[] {
  throw new InputError(`proxy list "${name}" is the cluster's; submit the spider, or give its proxies as a list`);
}
