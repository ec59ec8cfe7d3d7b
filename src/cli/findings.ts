import type { TaskReport } from '../engine/reports/report.js';
import { type Bytes, readTraffic } from '../fetch/network/traffic.js';
import { REASON } from '../frontier/messages.js';
import { CHECK_RULES } from '../spider/settings/monitoring.js';
import { shownBytes } from '../util/bytes.js';

const MAX_PROXIES_LISTED = 20;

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

/** A task's bytes on the wire, and then each proxy's part. */
export function listTraffic({ stats, run }: TaskReport): string[] {
  const { proxies, ...total } = readTraffic(stats);
  if (!total.sent) return [];
  const shown = ({ received, sent }: Bytes): string => `${shownBytes(received)} received, ${shownBytes(sent)} sent`;
  const others = proxies.length - MAX_PROXIES_LISTED;
  return [
    `bytes on the wire${run > 1 ? ', in all runs' : ''}: ${shown(total)}`,
    ...proxies.slice(0, MAX_PROXIES_LISTED).map((each) => `  through ${each.proxy}: ${shown(each)}`),
    ...(others > 0 ? [`  and less through each of ${others} more`] : []),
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
