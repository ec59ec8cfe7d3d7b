import type * as z from 'zod';
import { queuesOf } from '../../engine/auto/queues.js';
import { bindSinks, versionOf } from '../../items/delivery/bindings.js';
import type { Bundle } from '../../spider/bundle.js';
import type { Params } from '../../spider/context.js';
import type { Spider } from '../../spider/spider.js';
import type { TaskKv } from '../../store/task-kv.js';
import { InputError } from '../../util/errors.js';
import { check } from '../../util/validate.js';
import type { TaskRecord } from '../registry/task-record.js';
import { nextTrigger, type Schedule, scheduleOf } from '../scheduling/schedule.js';
import { checkSinksOf, confirmReplicated, dryLoad, type SubmissionServices } from './dry-load.js';
import { type SubmitOptions, submitSchema } from './options.js';
import { keepParentsItems } from './revision.js';
import { signatureOf, verify } from './signing.js';
import { tagOf } from './tag.js';
import { layoutOf, routeModesOf, rulesFor } from './task-spider.js';

/** A submission that has passed every check. Nothing has been written to Redis yet. */
export interface ValidSubmission {
  bundle: Bundle;
  spider: Spider;
  options: z.output<typeof submitSchema>;
  schedule?: Schedule;
}

export async function validateSubmission(
  services: SubmissionServices,
  bundle: Bundle,
  given: SubmitOptions,
): Promise<ValidSubmission> {
  const options = check(submitSchema, given, 'submit');
  const schedule = scheduleOf(options);
  for (const parent of options.after ?? []) await services.registry.get(parent);
  const spider = await dryLoad(services, bundle, { params: options.params ?? {} });
  if (options.shards !== undefined && !spider.job) {
    throw new InputError(
      `only a job takes shards; the pages of "${spider.name}" are already spread over all workers, so leave shards out`,
    );
  }
  await checkSinksOf(services, spider);
  return { bundle, spider, options, schedule };
}

export async function allocateId({ registry }: SubmissionServices): Promise<number> {
  const id = await registry.nextId();
  // Otherwise a failover could issue this id again, while the first task's keys still exist in another shard.
  await confirmReplicated(() => registry.replicated(), 'nothing was submitted');
  return id;
}

/** Creates the task. It is idempotent: a second call with the same id changes nothing. */
export async function createTask(
  services: SubmissionServices,
  id: number,
  given: ValidSubmission,
  keepItems?: boolean,
): Promise<TaskRecord> {
  const { registry } = services;
  const { bundle, spider, schedule } = given;
  const record = recordOf(id, given, keepItems);
  const frontier = registry.frontierOf(record);
  await keepParentsItems(registry, record, bundle);
  await frontier.create(rulesFor(record, spider));
  if (!record.after) await frontier.control({ action: 'start', idempotencyKey: 1 });
  await confirmReplicated(() => frontier.replicated(), 'nothing was submitted').catch(async (error) => {
    await frontier.destroy();
    throw error;
  });
  const dueAt = schedule && nextTrigger(schedule, await registry.scheduleStore.now());
  await registry.register(record, bundle, { blocked: !!record.after, schedule, dueAt });
  await confirmReplicated(() => registry.replicated(), `task ${id} may be lost in a failover; see if "stat" lists it`);
  return record;
}

function recordOf(id: number, { bundle, spider, options }: ValidSubmission, keepItems?: boolean): TaskRecord {
  const { weight = 1, priority = 0, on, onOne, onEach, shards, after = [], keepMs } = options;
  const record: TaskRecord = {
    id,
    name: spider.name,
    bundle: bundle.hash,
    params: spider.params,
    startKey: spider.startKey,
    tag: tagOf(id, spider),
    partitions: spider.settings.partitions,
    submittedAt: Date.now(),
    revision: 0,
    layout: layoutOf(spider),
    queues: queuesOf(spider),
    routeModes: routeModesOf(spider),
    sinks: bindSinks(spider.settings.sinks, versionOf(bundle.hash, spider.params)),
    weight,
    priority,
    on,
    spread: onEach ? 'each' : onOne ? 'one' : undefined,
    shards,
    after: after.length ? [...new Set(after)] : undefined,
    keepItems,
    keepMs,
  };
  return { ...record, signature: signatureOf(record) };
}

/**
 * A handler's `submit`. The new id is saved in the calling task first, so a retried page creates the same task again
 * and not a second one.
 */
export async function submitKnown(
  services: SubmissionServices,
  kv: TaskKv,
  name: string,
  params: Params,
  token: string,
): Promise<void> {
  const { registry } = services;
  const savedId = async (): Promise<number> => Number((await kv.get('submitted', [token]))[0] ?? 0);
  const earlier = await savedId();
  if (earlier && (await registry.find(earlier))) return;
  const known = await registry.newestNamed(name);
  if (!known)
    throw new InputError(
      `no spider named "${name}" has been submitted to this cluster; submit it once, then retry this task`,
    );
  const bundle = await registry.bundle(known.bundle);
  // This worker is about to sign that code.
  verify(known, bundle);
  const checked = await validateSubmission(services, bundle, { params });
  if (!earlier) await kv.swap('submitted', token, undefined, String(await allocateId(services)));
  await createTask(services, await savedId(), checked);
}
