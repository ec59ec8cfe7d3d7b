import { type AttemptResult, type Failure, makeSystemRequest, type PageOutput } from '../../frontier/frontier.js';
import { EVENT_HOOK_QUEUE } from '../../frontier/queue-names.js';
import type { HookEvents, Hooks } from '../../spider/settings/lifecycle.js';
import { REQUEST_DEFAULTS } from '../../spider/settings.js';
import type { Entry } from '../../store/entry.js';
import type { NewItem } from '../../store/item-outbox.js';
import { abortable } from '../../util/async.js';
import { readMessage } from '../../util/errors.js';
import { parseExactly, stringifyExactly } from '../../util/large-integers.js';
import { redacted } from '../../util/redaction.js';
import type { Attempt } from '../attempt.js';
import { reportOn } from '../reports/report.js';
import { toFailedRequest } from '../retry-policy.js';
import { unsealRequest } from '../stored-request.js';

const ITEMS_PER_CALL = 100;
const ITEMS_ID = 'items:';

type Event = { failure: Failure } | { url: string; items: Pick<NewItem, 'type' | 'json'>[] };

/**
 * Adds the `item` hook's system requests, which are committed with the items: it hears of exactly those that count, even after a
 * crash. Only the commit knows whether an item with a key is a duplicate, so such an item carries a request of its own.
 * So does an item that is `held`.
 */
export function withItemHooks(all: NewItem[], url: string, held = false): { items: NewItem[]; hookRequests: Entry[] } {
  const requestFor = (id: string, items: NewItem[]): Entry =>
    makeSystemRequest(EVENT_HOOK_QUEUE, ITEMS_ID + id, {
      url: redacted(url),
      items: items.map(({ type, json }) => ({ type, json })),
    });
  const isCertain = ({ key }: NewItem): boolean => key === undefined && !held;
  const certain = all.filter(isCertain);
  return {
    items: all.map((item) => (isCertain(item) ? item : { ...item, job: requestFor(item.id, [item]) })),
    hookRequests: certain.flatMap(({ id }, at) =>
      at % ITEMS_PER_CALL ? [] : requestFor(id, certain.slice(at, at + ITEMS_PER_CALL)),
    ),
  };
}

/** For a page that an observer has held after all: the hook hears of each of its items only once that is stored. */
export function deferItemHooks({ items = [], entries = [] }: PageOutput): PageOutput {
  const calls = entries.filter(({ id }) => id.startsWith(ITEMS_ID));
  if (!calls[0]) return { items, entries };
  const { url }: { url: string } = JSON.parse(calls[0].data);
  return { items: withItemHooks(items, url, true).items, entries: entries.filter((entry) => !calls.includes(entry)) };
}

export async function startRun(attempt: Attempt): Promise<AttemptResult> {
  await call(attempt, 'runStarted', {});
  return { result: 'done' };
}

export async function finishRun(attempt: Attempt): Promise<AttemptResult> {
  const { task, lease, signal } = attempt;
  const { reason }: { reason: string } = JSON.parse(lease.data);
  await task.observers.notify('runEnded', reason);
  if (!task.spider.settings.hooks.runFinished) return { result: 'done' };
  await task.delivery.drain(signal);
  signal.throwIfAborted();
  const { stats, progress } = await reportOn(task.id, task.spider.name, task.frontier);
  await call(attempt, 'runFinished', { reason, stats, progress });
  return { result: 'done' };
}

export async function callEventHook(attempt: Attempt): Promise<AttemptResult> {
  const event: Event = JSON.parse(attempt.lease.data);
  if ('failure' in event) {
    // Like a handler, the hook gets the values of the secrets in `meta`.
    const data = stringifyExactly(unsealRequest(event.failure.data, attempt.task.spider.secrets));
    await call(attempt, 'requestFailed', toFailedRequest({ ...event.failure, data }));
  } else {
    const url = redacted(event.url);
    for (const { json, type } of event.items) await call(attempt, 'item', { item: parseExactly(json), type, url });
  }
  return { result: 'done' };
}

/** A hook that throws or outlasts the spider's `timeoutMs` is logged, and the crawl goes on. */
async function call<Name extends keyof Hooks>(attempt: Attempt, name: Name, event: HookEvents[Name]): Promise<void> {
  const { task, lease } = attempt;
  const { settings, params, trace } = task.spider;
  const { timeoutMs = REQUEST_DEFAULTS.timeoutMs } = settings;
  const hooks: Hooks = settings.hooks;
  const log = task.log.child({ hook: name });
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(new Error(`timed out after ${timeoutMs} ms (timeoutMs)`)), timeoutMs);
  const signal = AbortSignal.any([attempt.signal, timeout.signal]);
  const work = async (): Promise<unknown> =>
    hooks[name]?.({ taskid: task.id, run: lease.run, params, log, signal, ...event });
  try {
    await abortable([signal], work());
  } catch (error) {
    attempt.signal.throwIfAborted();
    attempt.count(`hook_exceptions/${name}`);
    attempt.note('failedHooks', name, readMessage(error));
    log.error({ stack: trace(error) }, `hook ${name} failed: ${redacted(readMessage(error))}`);
  } finally {
    clearTimeout(timer);
  }
}
