import { readChanges } from '../../engine/reports/changes.js';
import type { Frontier, Status } from '../../frontier/frontier.js';
import { REASON } from '../../frontier/messages.js';
import { describeCounts, isLossless, type Outcome } from '../../frontier/outcome.js';
import type { Warning } from '../../frontier/review.js';
import type { ItemChange } from '../../items/changes/change.js';
import { serialise } from '../../items/pipeline/serialise.js';
import { CHECK_RULES } from '../../spider/settings/monitoring.js';
import type { WebhookEvent } from '../../spider/webhook.js';

const MAX_CHANGES = 100;
const MAX_CHANGE_BYTES = 256 * 2 ** 10;

export interface RunEvent {
  /** Tells it from the task's other events, and is the same if it is made again. */
  name: string;
  event: WebhookEvent;
}

export type Sender = { taskid: number; spider: string };
type Source = Sender & { run: number };

function toEvent(source: Source, type: WebhookEvent['type'], about: unknown, message: string, data: object): RunEvent {
  return {
    name: JSON.stringify([source.run, type, about]),
    event: { type, timestamp: new Date().toISOString(), data: { ...source, ...data, message } },
  };
}

export function warningEvent(source: Source, { message, ...about }: Warning): RunEvent {
  return toEvent(source, CHECK_RULES.includes(about.check) ? 'check.failed' : 'warning', message, message, about);
}

/** For a task whose spider does not load, or whose parent has failed. */
export function abortEvent(task: Sender, { run, reason, progress, held }: Status, name: string): RunEvent {
  const message = `task ${task.taskid} failed: ${reason?.replace(/\s+/g, ' ')}`;
  return toEvent({ ...task, run }, 'run.failed', name, message, {
    reason,
    complete: false,
    causes: [],
    progress,
    held,
  });
}

/** The events of a run that is ending for `reason`, in the order in which they are sent. */
export async function listEndEvents(frontier: Frontier, task: Sender, reason: string): Promise<RunEvent[]> {
  const status = await frontier.status();
  const { run, pass, progress, warnings, changes, held, reparse } = status;
  const source = { ...task, run };
  const events = warnings.map((warning) => warningEvent(source, warning));
  if (changes) {
    const message = `${changes.added} added, ${changes.changed} changed, ${changes.removed} removed`;
    const data = { ...changes, changes: await firstChanges(frontier, run) };
    events.push(toEvent(source, 'changes', message, message, data));
  }
  const finished = reason === REASON.finished || reason === REASON.maxPages;
  const { message, ...outcome } = describeEnd(status, finished ? undefined : reason);
  const data = { reason, ...outcome, progress, held, reparse };
  return [...events, toEvent(source, finished ? 'run.finished' : 'run.failed', pass, message, data)];
}

/** `complete` is absent while a sink may yet refuse an item. */
function describeEnd(status: Status, failure?: string): Outcome & { message: string } {
  const { run, causes, sinks } = status;
  const hasLoss = failure !== undefined || !isLossless(causes);
  const complete = hasLoss ? false : Object.values(sinks).every(({ backlog }) => !backlog) || undefined;
  const ending = failure === undefined ? `finished${hasLoss ? ' (incomplete)' : ''}` : `failed (${failure})`;
  return { complete, causes, message: `run ${run} ${ending}: ${describeCounts(status)}` };
}

/** Brings the JSON of a `run.finished` up to date. It was stored before the run's last hook, and its sinks' last answers. */
export function withFinalOutcome(json: string, status: Status): string {
  const event: WebhookEvent = JSON.parse(json);
  return serialise({ ...event, data: { ...event.data, ...describeEnd(status) } });
}

async function firstChanges(frontier: Frontier, run: number): Promise<ItemChange[]> {
  const first: ItemChange[] = [];
  let bytes = 0;
  for await (const batch of readChanges(frontier.changes, run)) {
    for (const { value: change } of batch) {
      bytes += serialise(change).length;
      if (first.length === MAX_CHANGES || bytes > MAX_CHANGE_BYTES) return first;
      first.push(change);
    }
  }
  return first;
}
