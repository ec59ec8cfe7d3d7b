import type * as z from 'zod';
import { listQueues } from '../../engine/extension.js';
import * as extensions from '../../extensions.js';
import type { Frontier, FrontierRules } from '../../frontier/frontier.js';
import { bindSinks, hashVersion } from '../../items/delivery/bindings.js';
import { refuseEviction } from '../../redis/durability.js';
import type { Bundle } from '../../spider/bundle.js';
import { ignoresAlike, TRACKING_PARAMS } from '../../spider/settings/dedupe.js';
import type { Spider } from '../../spider/spider.js';
import { InputError, Unavailable, WrongState } from '../../util/errors.js';
import { check } from '../../util/validate.js';
import type { Registry } from '../registry/registry.js';
import type { TaskRecord } from '../registry/task-record.js';
import { nextTrigger, parseSchedule, type Schedule } from '../scheduling/schedule.js';
import { checkSinks, dryLoad, type SubmissionServices } from './dry-load.js';
import { type SubmitOptions, submitSchema } from './options.js';
import { keepParentsItems } from './revision.js';
import { signedWebhooks, signTask, storeWebhooks } from './signing.js';
import { decideKeeping, describeLayout, listRouteModes, rulesFor, settingsIn } from './task-spider.js';

/** What a task's record takes from its spider. */
type SpiderPart = Pick<
  TaskRecord,
  'params' | 'layout' | 'queues' | 'routeModes' | 'sinks' | 'provisional' | 'keepItems' | 'keptAll' | 'notify'
>;

/** A submission that has passed every check. Nothing has been written to Redis yet. */
export interface ValidSubmission {
  bundle: Bundle;
  spider: SpiderPart;
  rules: FrontierRules;
  readsParents: boolean;
  options: z.output<typeof submitSchema>;
  schedule?: Schedule;
  folder: TaskRecord['folder'];
  /** A later step of its workflow reads its items. */
  keepItems?: true;
  /** Other calls may be creating the same task, so one that fails must remove nothing. */
  shared?: true;
}

export async function validateOptions(
  registry: Registry,
  given: SubmitOptions,
): Promise<Pick<ValidSubmission, 'options' | 'schedule'>> {
  const options = check(submitSchema, given, 'submit');
  const schedule = parseSchedule(options);
  for (const parent of options.after ?? []) await registry.get(parent);
  return { options, schedule };
}

export function checkShards({ shards }: SubmitOptions, layout: TaskRecord['layout']): void {
  const { name, kind } = settingsIn(layout);
  if (shards === undefined || kind === 'job') return;
  throw new InputError(
    `only a job takes shards; the pages of "${name}" are already spread over all workers, so leave shards out`,
  );
}

export function describeSpider(spider: Spider, bundle: Bundle): SpiderPart {
  return {
    params: spider.givenParams,
    layout: describeLayout(spider),
    queues: listQueues(spider, extensions),
    routeModes: listRouteModes(spider),
    ...decideKeeping({ keptAll: true }, spider),
    sinks: bindSinks(spider.settings.sinks, hashVersion(bundle.hash, spider.givenParams)),
    notify: signedWebhooks(storeWebhooks(spider, bundle, spider.givenParams)),
  };
}

export async function validateSubmission(
  services: SubmissionServices,
  bundle: Bundle,
  given: SubmitOptions,
): Promise<ValidSubmission> {
  const { options, schedule } = await validateOptions(services.registry, given);
  const spider = await dryLoad(services, bundle, { params: options.params ?? {} });
  checkShards(options, describeLayout(spider));
  await checkSinks(services, spider);
  const part = describeSpider(spider, bundle);
  const rules = rulesFor(part, spider);
  return { bundle, spider: part, rules, readsParents: spider.readsParents, options, schedule, folder: process.cwd() };
}

export async function allocateId(registry: Registry): Promise<number> {
  await refuseEviction(registry.redis);
  // A failover must not issue this id again, while the first task's keys still exist in another shard.
  return registry.durably('nothing was submitted', () => registry.nextId());
}

/** Creates the task. With an `allocatedId` it is idempotent: a second call with the same id changes nothing. */
export async function createTask(
  registry: Registry,
  given: ValidSubmission,
  allocatedId?: number,
): Promise<TaskRecord> {
  const { bundle, rules, schedule, keepItems } = given;
  // An id is allocated only after validation, so that an invalid submission leaves no gap in the ids.
  const id = allocatedId ?? (await allocateId(registry));
  const draft = draftRecord(id, given);
  const record = { ...draft, trackingParams: await trackingParamsFor(registry, draft) };
  const frontier = registry.openFrontier(record);
  if (given.readsParents) await keepParentsItems(registry, record);
  const create = async () => {
    await frontier.create({ ...rules, ...(keepItems && { keepItems }) });
    if (!record.provisional) await startFirstRun(record, frontier);
  };
  await registry.durably('nothing was submitted', create, frontier.stateKeys).catch(async (error) => {
    if (error instanceof Unavailable && !given.shared) await frontier.destroy();
    throw error;
  });
  const dueAt = schedule && nextTrigger(schedule, await registry.scheduleStore.now());
  await registerDurably(registry, id, () =>
    registry.register(record, bundle, { blocked: !!record.after, schedule, dueAt }),
  );
  return record;
}

export function registerDurably(registry: Registry, id: number, write: () => Promise<void>): Promise<void> {
  return registry.durably(`task ${id} may be lost in a failover; see if "stat" lists it`, write);
}

/** Safe to repeat. A task that has parents is started when they have finished. */
export async function startFirstRun({ after }: TaskRecord, frontier: Frontier): Promise<void> {
  if (!after) await frontier.control({ action: 'start', idempotencyKey: 1 });
}

function draftRecord(id: number, { bundle, spider, options, folder, keepItems }: ValidSubmission): TaskRecord {
  const { weight = 1, priority = 0, on, onOne, onEach, shards, after = [], keepMs } = options;
  const { name, startKey, partitions, sharedDedupe } = settingsIn(spider.layout);
  const record: TaskRecord = {
    id,
    name,
    bundle: bundle.hash,
    ...spider,
    startKey,
    // Tasks that share a filter share the hash tag, since one script must reach both.
    tag: sharedDedupe === null ? `t${id}` : `d-${sharedDedupe}`,
    partitions,
    submittedAt: Date.now(),
    revision: 0,
    weight,
    priority,
    on,
    spread: onEach ? 'each' : onOne ? 'one' : undefined,
    shards,
    after: after.length ? [...new Set(after)] : undefined,
    ...(keepItems && { keepItems, keptAll: true }),
    keepMs,
    folder,
  };
  return { ...record, signature: signTask(record) };
}

/**
 * The tracking parameters that a new task ignores. The tasks of one filter must make the same fingerprints, so one that
 * joins a filter takes the list of those that are there, and is refused if its `ignoreParams` differ from theirs.
 */
async function trackingParamsFor(registry: Registry, record: TaskRecord): Promise<readonly string[]> {
  const { sharedDedupe } = settingsIn(record.layout);
  if (sharedDedupe === null) return TRACKING_PARAMS;
  const own = record.layout.ignoreParams;
  let unlike: TaskRecord | undefined;
  // Earlier releases let tasks with different lists share a filter, so to agree with one is enough.
  for (const id of await registry.openFrontier(record).partitions[0].sharedFilterTasks()) {
    const member = await registry.find(id);
    if (!member) continue;
    if (ignoresAlike(member.layout.ignoreParams, own, member.trackingParams)) return member.trackingParams ?? [];
    unlike = member;
  }
  if (!unlike) return TRACKING_PARAMS;
  const shown = (json = 'null'): string => (json === 'null' ? 'no ignoreParams' : `ignoreParams: ${json}`);
  throw new WrongState(
    `the tasks that share the filter "${sharedDedupe}" have ${shown(unlike.layout.ignoreParams)}, and this spider has ` +
      `${shown(own)}; give it the same settings, or another sharedDedupe`,
  );
}
