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
import { checkSinksOf, confirm, dryLoad, type SubmissionServices } from './dry-load.js';
import { type SubmitOptions, submitSchema } from './options.js';
import { keepParentsItems } from './revision.js';
import { signatureOf, verify } from './signing.js';
import { tagOf } from './tag.js';
import { layoutOf, routeModesOf, rulesFor } from './task-spider.js';

/** A submission that has passed every check, and has left no trace yet. */
export interface Draft {
  bundle: Bundle;
  spider: Spider;
  options: z.output<typeof submitSchema>;
  schedule?: Schedule;
}

export async function draft(desk: SubmissionServices, bundle: Bundle, given: SubmitOptions): Promise<Draft> {
  const options = check(submitSchema, given, 'submit');
  const schedule = scheduleOf(options);
  for (const parent of options.after ?? []) await desk.registry.get(parent);
  const spider = await dryLoad(desk, bundle, { params: options.params ?? {} });
  if (options.shards !== undefined && !spider.job) {
    throw new InputError(`only a job takes shards; the pages of "${spider.name}" are spread over the fleet as it is`);
  }
  await checkSinksOf(desk, spider);
  return { bundle, spider, options, schedule };
}

export async function takeId({ registry }: SubmissionServices): Promise<number> {
  const id = await registry.nextId();
  // Or a failover could give this id out again, while its keys live on in another shard.
  await confirm(() => registry.replicated(), 'nothing was submitted');
  return id;
}

/** Makes the task. Doing so twice with one id is harmless. */
export async function enter(
  desk: SubmissionServices,
  id: number,
  given: Draft,
  keepItems?: boolean,
): Promise<TaskRecord> {
  const { registry } = desk;
  const { bundle, spider, schedule } = given;
  const record = recordOf(id, given, keepItems);
  const frontier = registry.frontierOf(record);
  await keepParentsItems(registry, record, bundle);
  await frontier.create(rulesFor(record, spider));
  if (!record.after) await frontier.control({ action: 'start', idempotencyKey: 1 });
  await confirm(() => frontier.replicated(), 'nothing was submitted').catch(async (error) => {
    await frontier.destroy();
    throw error;
  });
  const dueAt = schedule && nextTrigger(schedule, await registry.scheduleStore.now());
  await registry.register(record, bundle, { blocked: !!record.after, schedule, dueAt });
  await confirm(() => registry.replicated(), `task ${id} may be lost in a failover; see if "stat" lists it`);
  return record;
}

function recordOf(id: number, { bundle, spider, options }: Draft, keepItems?: boolean): TaskRecord {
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

/** A handler's `submit`. The id is noted with the caller before the task is made, so a repeat makes the same one. */
export async function submitKnown(
  desk: SubmissionServices,
  kv: TaskKv,
  name: string,
  params: Params,
  token: string,
): Promise<void> {
  const { registry } = desk;
  const noted = async (): Promise<number> => Number((await kv.get('submitted', [token]))[0] ?? 0);
  const earlier = await noted();
  if (earlier && (await registry.find(earlier))) return;
  const known = await registry.newestNamed(name);
  if (!known) throw new InputError(`the cluster knows no spider "${name}"; submit it once, then retry this task`);
  const bundle = await registry.bundle(known.bundle);
  // This worker is about to sign that code.
  verify(known, bundle);
  const checked = await draft(desk, bundle, { params });
  if (!earlier) await kv.swap('submitted', token, undefined, String(await takeId(desk)));
  await enter(desk, await noted(), checked);
}
