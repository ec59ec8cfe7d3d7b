import type { Status } from '../../api/schemas.js';
import type { TaskInfo } from '../../cluster/client/task-view.js';
import { listTroubles } from '../../cluster/client/troubles.js';
import { REASON } from '../../frontier/messages.js';
import { type Child, h } from './dom.js';
import { count, fromNow, sentence } from './format.js';
import { badge, bar, notice } from './parts.js';

export function taskLink(taskid: number, name?: string): HTMLElement {
  return h('a', { class: 'task', href: `#/tasks/${taskid}` }, h('span', { class: 'id' }, `#${taskid}`), ' ', name);
}

/** What tells the tasks of one spider apart. */
export function paramsLine({ params }: TaskInfo): Child {
  const text = Object.entries(params)
    .map(([name, value]) => `${name}=${value}`)
    .join(', ');
  return text && h('div', { class: 'note params', title: text }, text);
}

/** Its state, and its troubles. A task that has failed has its warnings for a reason. */
export function stateBadges(task: TaskInfo): Child {
  const troubles = listTroubles(task).filter((trouble) => trouble !== 'warning' || task.state !== 'failed');
  return [
    badge(task.state),
    troubles.map((trouble) => [
      ' ',
      badge(trouble, trouble === 'held' && task.held ? `${count(task.held)} held` : trouble),
    ]),
  ];
}

/** Whether its run's review has failed it, which `release` overrules. */
export const hasFailedReview = ({ reason }: TaskInfo): boolean =>
  [REASON.checksFailed, REASON.broken].some((start) => reason?.startsWith(start));

/** Why a task that runs is failing. */
export function describeFailing(task: TaskInfo): string | undefined {
  if (!task.errorStreak || !listTroubles(task).includes('failing')) return undefined;
  return `its last ${count(task.errorStreak.attempts)} attempts have failed: ${task.errorStreak.error}`;
}

/** Of the requests that this run knows so far. */
export function progressBar({ progress, queued, inFlight, state }: TaskInfo): Child {
  const { pages, failures } = progress;
  return bar({ [state]: pages, errors: failures }, pages + failures + queued + inFlight);
}

export function storeNotice(store: Status['store']): Child {
  return store?.warning && notice(store.pressure === 'full' ? 'bad' : 'warn', sentence(store.warning));
}

export const itemsOfAllRuns = ({ stats }: TaskInfo): number => Number(stats.item_scraped_count);

/** When its latest run was. */
export function timing({ run, stats }: TaskInfo): string {
  if (stats.start_time === undefined) return 'not started';
  if (stats.finish_time !== undefined) return `run ${run} ended ${fromNow(`${stats.finish_time}`)}`;
  return `run ${run} started ${fromNow(`${stats.start_time}`)}`;
}
