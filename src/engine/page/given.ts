import type { AttemptResult } from '../../frontier/frontier.js';
import { isPage, START_QUEUE } from '../../frontier/queue-names.js';
import type { Attempt } from '../attempt.js';

/**
 * Whether an attempt has given its run something. A first or fresh run in which none has, fails. An item counts even if
 * it is then dropped or found to be a duplicate, and a spider that may rightly have no item need only read a page, if it
 * has any to read.
 */
export function hasGiven(attempt: Attempt, result: AttemptResult): boolean {
  if (result.result !== 'done') return false;
  const { task, lease, stats } = attempt;
  if (result.items?.length || stats.item_dropped_count || stats.file_count || stats.task_submitted_count) return true;
  const leadsOn = !!(result.entries?.length || result.guess?.entries.length);
  if (!task.spider.owesItems) return isPage(lease) || (lease.queue === START_QUEUE && !leadsOn);
  if (isPage(lease) && !leadsOn && !attempt.incidents) attempt.note('emptyPages');
  return false;
}
