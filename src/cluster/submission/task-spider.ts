import { rulesOf } from '../../engine/task.js';
import type { FrontierRules } from '../../frontier/frontier.js';
import { sinkRulesOf } from '../../items/delivery/bindings.js';
import type { Bundle } from '../../spider/bundle.js';
import { loadSpider } from '../../spider/load.js';
import { listNamed } from '../../spider/overrides.js';
import { dedupeSettings } from '../../spider/settings/dedupe.js';
import type { Settings, Spider } from '../../spider/spider.js';
import type { Registry } from '../registry/registry.js';
import type { TaskRecord } from '../registry/task-record.js';

interface TaskSpider {
  spider: Spider;
  /** Whether the spider uses a proxy list, and the lists have changed since it was loaded. */
  isStale(): Promise<boolean>;
}

/** Loads a task's spider, with the task's params and overrides and the cluster's proxy lists. */
export async function loadTaskSpider(
  { registry: { proxyLists }, api }: { registry: Registry; api: object },
  bundle: Bundle,
  { params, overrides: set }: Pick<TaskRecord, 'params' | 'overrides'>,
  unloaded?: AbortSignal,
): Promise<TaskSpider> {
  const version = await proxyLists.version();
  const lists = await proxyLists.all();
  let usesLists = false;
  const proxyList = (name: string): string[] => {
    usesLists = true;
    return listNamed(lists, name);
  };
  const overrides = set?.proxyList ? { ...set, proxy: proxyList(set.proxyList) } : set;
  const spider = await loadSpider(bundle, params, { ...api, proxyList }, { unloaded, overrides });
  return { spider, isStale: async () => usesLists && (await proxyLists.version()) !== version };
}

export function rulesFor({ keepItems, sinks }: TaskRecord, spider: Spider): FrontierRules {
  return { ...rulesOf(spider), ...(sinks && sinkRulesOf(sinks)), keepItems };
}

export function routeModesOf({ routes, job }: Spider): TaskRecord['routeModes'] {
  return job ? undefined : Object.fromEntries([...routes.values()].map(({ name, mode }) => [name, mode]));
}

export function layoutOf({ settings, startKey, job }: Spider): TaskRecord['layout'] {
  const names = ['name', 'partitions', 'queue', ...Object.keys(dedupeSettings)] as (keyof Settings)[];
  const values = {
    ...Object.fromEntries(names.map((name) => [name, settings[name]])),
    startKey,
    kind: job ? 'job' : 'crawl',
  };
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, JSON.stringify(value ?? null)]));
}
