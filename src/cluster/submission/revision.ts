import type * as z from 'zod';
import { queuesOf } from '../../engine/auto/queues.js';
import type { Bundle } from '../../spider/bundle.js';
import type { Overrides } from '../../spider/overrides.js';
import { InputError } from '../../util/errors.js';
import { check } from '../../util/validate.js';
import type { Registry } from '../registry/registry.js';
import type { TaskRecord } from '../registry/task-record.js';
import { checkSinksOf, confirmReplicated, dryLoad, type SubmissionServices } from './dry-load.js';
import { type Changes, changesSchema } from './options.js';
import { signChange, verify } from './signing.js';
import { reviseSinks } from './sink-revision.js';
import { layoutOf, routeModesOf, rulesFor } from './task-spider.js';

type ValidChanges = z.output<typeof changesSchema>;

/** Changes a task's settings, and with a `replacement` its code. The spider must load with them, or nothing changes. */
export async function revise(
  services: SubmissionServices,
  id: number,
  given: Changes,
  replacement?: Bundle,
): Promise<TaskRecord> {
  const { registry } = services;
  const changes = check(changesSchema, given, 'set');
  const old = await registry.get(id);
  const bundle = replacement ?? (await registry.bundle(old.bundle));
  const changed = signChange(old, { ...applyChanges(old, changes), bundle: bundle.hash });
  // Code from Redis is about to run here.
  verify(changed, bundle);
  const spider = await dryLoad(services, bundle, changed);
  for (const route of Object.keys(changes.modes ?? {})) spider.route(route);
  throwIfLayoutChanged(old, layoutOf(spider));
  if (replacement || changes.params) {
    await checkSinksOf(services, spider);
    changed.sinks = await reviseSinks(services, old, changed, spider.settings.sinks);
  }
  const queues = [...new Set([...old.queues, ...queuesOf(spider)])];
  const record = { ...changed, revision: old.revision + 1, queues, routeModes: routeModesOf(spider) };
  if (!(await registry.revise(record, bundle))) return revise(services, id, given, replacement);
  await registry.frontierOf(record).configure(rulesFor(record, spider), record.revision);
  await confirmReplicated(() => registry.replicated(), 'the change may be lost in a failover');
  return record;
}

export function readsParents({ code }: Bundle): boolean {
  return /\bparents\b/.test(code);
}

/** Items normally leave Redis once the sinks have them. If this code may read its parents' items, they are kept. */
export async function keepParentsItems(registry: Registry, { after = [] }: TaskRecord, bundle: Bundle): Promise<void> {
  for (const id of readsParents(bundle) ? after : []) {
    for (let parent = await registry.find(id); parent && !parent.keepItems; parent = await registry.find(id)) {
      const next = { ...parent, keepItems: true, revision: parent.revision + 1 };
      await registry.revise(next, await registry.bundle(parent.bundle));
    }
  }
}

function applyChanges(old: TaskRecord, changes: ValidChanges): TaskRecord {
  const {
    weight = old.weight,
    priority = old.priority,
    reset,
    politeness,
    proxy,
    proxyList,
    userAgent,
    modes,
  } = changes;
  const kept = reset ? undefined : old.overrides;
  const given = Object.entries(politeness ?? {}).filter(([, value]) => value !== undefined);
  const overrides: Overrides = {
    ...kept,
    ...(given.length && { politeness: { ...kept?.politeness, ...Object.fromEntries(given) } }),
    ...((proxy || proxyList) && { proxy, proxyList }),
    ...(userAgent && { userAgent }),
    ...(modes && { modes: { ...kept?.modes, ...modes } }),
  };
  const params = { ...old.params, ...changes.params };
  return { ...old, weight, priority, params, overrides: Object.keys(overrides).length ? overrides : undefined };
}

function throwIfLayoutChanged({ id, layout }: TaskRecord, next: TaskRecord['layout']): void {
  // A task from before ignoreParams existed has none.
  for (const [setting, value] of Object.entries({ ignoreParams: 'null', ...layout })) {
    if (next[setting] === value) continue;
    throw new InputError(
      `task ${id} can't change its ${setting} from ${value} to ${next[setting]}; submit a new task instead`,
    );
  }
}
