import type { TaskReport } from '../engine/reports/report.js';
import { REASON } from '../frontier/messages.js';
import { CHECK_RULES } from '../spider/settings/monitoring.js';

/** A run's reason, without the messages that `listFindings` lists. */
function shortReason({ reason, warnings }: TaskReport): string | undefined {
  if (!warnings.length) return reason;
  if (reason?.startsWith(REASON.broken)) return 'it looks broken, so it removes nothing';
  return reason?.startsWith(REASON.checksFailed) ? 'its checks failed' : reason;
}

/** A task's state, and in brackets what is wrong. */
export function describeState(report: TaskReport): string {
  const { state, complete } = report;
  const remark = state === 'finished' && complete === false ? 'incomplete' : shortReason(report);
  return remark ? `${state} (${remark})` : state;
}

/** A run's causes, which budgets it spent, what it changed, and its warnings, one line each. */
export function listFindings({ causes, changes, cutOffBy, warnings }: TaskReport): string[] {
  return [
    ...causes.map(({ incomplete, message }) => `${incomplete ? 'incomplete' : 'note'}: ${message}`),
    ...(cutOffBy ? [`cut off by: ${cutOffBy.join(', ')}`] : []),
    ...(changes ? [`changes: ${changes.added} added, ${changes.changed} changed, ${changes.removed} removed`] : []),
    ...warnings.map(({ check, message }) => `${CHECK_RULES.includes(check) ? 'check failed' : 'warning'}: ${message}`),
  ];
}

/** Nothing while a run goes on, since it may yet release them by itself. */
export function heldAdvice({ taskid, held, state }: TaskReport): string | undefined {
  if (held === undefined || state === 'running') return undefined;
  const release = `"crawl-cluster release ${taskid}"`;
  if (!held) return state === 'failed' ? `no items are held; ${release} accepts the run as it is` : undefined;
  const choice = `${release} delivers them, and "discard ${taskid}" drops them`;
  return `${held} items are held; ${choice}; "items ${taskid} --held" shows them`;
}
