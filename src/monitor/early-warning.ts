import type { Task } from '../engine/task.js';
import type { Warning } from '../frontier/review.js';
import { hashToId } from '../store/fingerprint.js';
import { redacted } from '../util/redaction.js';
import type { RunEvents } from './webhooks/run-events.js';

/** Gives a run a warning ahead of its review, once for each subject. */
export type WarnEarly = (run: number, subject: string, warning: Warning) => Promise<void>;

/** Only the process that is first to give a warning logs it, and tells the webhooks. */
export function createWarnEarly({ frontier, log }: Task, events: RunEvents): WarnEarly {
  return async (run, subject, { message, ...about }) => {
    const warning = { ...about, message: redacted(message) };
    if (!(await frontier.review.warn(run, hashToId(`${about.check} ${subject}`), warning))) return;
    log.warn(about, warning.message);
    await events.warn(run, warning);
  };
}
