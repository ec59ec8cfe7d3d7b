import type { AttemptResult } from '../../frontier/frontier.js';
import { isPage } from '../../frontier/queue-names.js';
import type { Attempt } from '../attempt.js';

/**
 * Whether an attempt has given its run something. A first or fresh run in which none has, fails. An item counts even if
 * it is then dropped or found to be a duplicate, and so does any page of a spider that may rightly have no item.
 */
export function hasGiven(attempt: Attempt, result: AttemptResult): boolean {
  if (result.result !== 'done') return false;
  const { task, lease, stats, info } = attempt;
  if (result.items?.length || stats.item_dropped_count || stats.file_count || stats.task_submitted_count) return true;
  if (!isPage(lease)) return false;
  if (!task.spider.owesItems) return true;
  if (!result.entries?.length && !attempt.incidents) attempt.note('emptyPages', info.url);
  return false;
}
