import type * as z from 'zod';
import { listQueues } from '../../engine/extension.js';
import * as extensions from '../../extensions.js';
import { hashVersion, rebindSinks, type SinkBindings } from '../../items/delivery/bindings.js';
import { inferTaskBindings } from '../../migrations/sink-bindings.js';
import type { Bundle } from '../../spider/bundle.js';
import type { Overrides } from '../../spider/overrides.js';
import { UnknownParams, withoutNames } from '../../spider/settings/params.js';
import type { Sink } from '../../spider/sink.js';
import { InputError } from '../../util/errors.js';
import { check } from '../../util/validate.js';
import type { Registry } from '../registry/registry.js';
import type { TaskRecord } from '../registry/task-record.js';
import { checkSinks, dryLoad, type SubmissionServices } from './dry-load.js';
import { type Changes, changesSchema } from './options.js';
import { signChange, signedWebhooks, storeWebhooks, verify } from './signing.js';
import { decideKeeping, describeLayout, layoutChange, listRouteModes, rulesFor } from './task-spider.js';

/**
 * Changes a task's settings, and with a `replacement` its code. The spider must load with them, or nothing changes.
 * The task loses the params in `dropped`, and those that the replacement does not declare.
 */
export async function revise(
  services: SubmissionServices,
  id: number,
  given: Changes,
  replacement?: Bundle,
  dropped: string[] = [],
): Promise<TaskRecord> {
  const { registry } = services;
  const changes = check(changesSchema, given, 'set');
  const old = await registry.get(id);
  const bundle = replacement ?? (await registry.bundle(old.bundle));
  const changed = signChange(old, {
    ...applyChanges({ ...old, params: withoutNames(old.params, dropped) }, changes),
    bundle: bundle.hash,
  });
  // Code from Redis is about to run here.
  verify(changed, bundle);
  const spider = await dryLoad(services, bundle, changed).catch((error) => {
    if (error instanceof UnknownParams && !error.names.some((name) => changes.params?.[name] !== undefined))
      return error;
    throw error;
  });
  if (spider instanceof UnknownParams) return revise(services, id, given, replacement, spider.names);
  for (const route of Object.keys(changes.modes ?? {})) spider.route(route);
  const change = layoutChange(old.layout, describeLayout(spider), old.trackingParams);
  if (change) throw new InputError(`task ${id} can't change its ${change}; submit a new task instead`);
  if (replacement || changes.params) {
    await checkSinks(services, spider);
    changed.sinks = await reviseSinks(services, old, changed, spider.settings.sinks);
    changed.notify = signedWebhooks(storeWebhooks(spider, bundle, changed.params));
  }
  const queues = [...new Set([...old.queues, ...listQueues(spider, extensions)])];
  const record = {
    ...changed,
    ...decideKeeping(old, spider),
    revision: old.revision + 1,
    queues,
    routeModes: listRouteModes(spider),
  };
  if (spider.readsParents) await keepParentsItems(registry, record);
  const isStored = await registry.durably('the change may be lost in a failover', async () => {
    if (!(await registry.revise(record, bundle))) return false;
    await registry.openFrontier(record).configure(rulesFor(record, spider), record.revision);
    return true;
  });
  return isStored ? record : revise(services, id, given, replacement);
}

/** Matches each of the changed task's `sinks` to its delivery cursor in the old task. */
async function reviseSinks(
  services: SubmissionServices,
  old: TaskRecord,
  changed: TaskRecord,
  sinks: readonly Sink[],
): Promise<SinkBindings> {
  const version = hashVersion(changed.bundle, changed.params);
  if (old.sinks) return rebindSinks(old.sinks, sinks, version);
  const { registry } = services;
  const loadSinks = async (): Promise<Sink[]> => {
    const bundle = await registry.bundle(old.bundle);
    verify(old, bundle);
    return (await dryLoad(services, bundle, old)).settings.sinks;
  };
  const names = Object.keys((await registry.openFrontier(old).status()).sinks);
  const former = { version: hashVersion(old.bundle, old.params), names, loadSinks };
  return rebindSinks(await inferTaskBindings(former, sinks, version), sinks, version);
}

/** Items normally leave Redis once the sinks have them. From now on this task's parents keep theirs. */
export async function keepParentsItems(registry: Registry, { after = [] }: TaskRecord): Promise<void> {
  for (const id of after) {
    for (let parent = await registry.find(id); parent && parent.keepItems !== true; parent = await registry.find(id)) {
      const next = { ...parent, keepItems: true, revision: parent.revision + 1 };
      await registry.revise(next, await registry.bundle(parent.bundle));
    }
  }
}

function applyChanges(old: TaskRecord, changes: z.output<typeof changesSchema>): TaskRecord {
  const { reset, politeness, proxy, proxyList, userAgent, modes } = changes;
  const kept = reset ? undefined : old.overrides;
  const given = Object.entries(politeness ?? {}).filter(([, value]) => value !== undefined);
  const overrides: Overrides = {
    ...kept,
    ...(given.length && { politeness: { ...kept?.politeness, ...Object.fromEntries(given) } }),
    ...((proxy || proxyList) && { proxy, proxyList }),
    ...(userAgent && { userAgent }),
    ...(modes && { modes: { ...kept?.modes, ...modes } }),
  };
  const { weight = old.weight, priority = old.priority } = changes;
  const params = { ...old.params, ...changes.params };
  return { ...old, weight, priority, params, overrides: Object.keys(overrides).length ? overrides : undefined };
}
