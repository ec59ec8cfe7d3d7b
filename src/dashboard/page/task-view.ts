import type { Sample } from '../../api/schemas.js';
import type { TaskInfo } from '../../cluster/client/task-view.js';
import { repairAdvice } from '../../frontier/repair-advice.js';
import { taskButtons } from './actions.js';
import { read } from './api.js';
import { charts } from './charts.js';
import { type Child, h } from './dom.js';
import { count, counted, scheduleText, sentence } from './format.js';
import { dotted, notice } from './parts.js';
import { changesTab } from './tabs/changes.js';
import { failuresTab } from './tabs/failures.js';
import { itemsTab } from './tabs/items.js';
import { logTab } from './tabs/log.js';
import { overviewTab } from './tabs/overview.js';
import { statsTab } from './tabs/stats.js';
import {
  describeFailing,
  hasFailedReview,
  itemsOfAllRuns,
  paramsLine,
  progressBar,
  stateBadges,
  storeNotice,
  taskLink,
  timing,
} from './task-parts.js';
import type { Screen, Tab, View } from './view.js';

const TABS: [path: string, title: string, tab: Tab][] = [
  ['', 'Overview', overviewTab],
  ['/items', 'Items', itemsTab],
  ['/changes', 'Changes', changesTab],
  ['/failures', 'Failures', failuresTab],
  ['/log', 'Log', logTab],
  ['/stats', 'Stats', statsTab],
];

const showTabs = (): void => document.querySelector('.tabs')?.scrollIntoView();

function notices(task: TaskInfo, screen: Screen): Child {
  const { taskid, state, reason, waitReason, sinks, filters = [], causes, warnings, held, webhooks = [], store } = task;
  const failing = describeFailing(task);
  const repair = repairAdvice(task, `--task ${taskid}`);
  const whatToDo = screen.readOnly || state === 'running' ? '' : ', then release or discard them';
  return [
    failing && notice('bad', sentence(failing)),
    waitReason && notice('warn', sentence(waitReason)),
    store?.warning !== waitReason && storeNotice(store),
    reason && state === 'failed' && notice('bad', sentence(hasFailedReview(task) ? reason : `failed: ${reason}`)),
    causes.map(({ incomplete, message }) => notice(incomplete ? 'warn' : 'plain', sentence(message))),
    // The reason has the messages of the checks that failed.
    warnings.map(({ message }) => !reason?.includes(message) && notice('warn', sentence(message))),
    repair && notice('plain', sentence(repair)),
    !!held &&
      notice(
        'warn',
        `${counted(held, 'item')} held. `,
        h('a', { href: `#/tasks/${taskid}/items`, onclick: showTabs }, 'Look at them'),
        `${whatToDo}.`,
      ),
    webhooks.map(
      ({ origin, pending, error }) =>
        pending > 0 &&
        error &&
        notice('bad', `The webhook at ${origin} is ${counted(pending, 'event')} behind: ${error}`),
    ),
    sinks.map(
      ({ name, backlog, error }) =>
        error && !waitReason?.includes(error) && notice('bad', `Sink "${name}" is ${count(backlog)} behind: ${error}`),
    ),
    filters.map(({ warning }) => warning && notice('warn', sentence(warning))),
  ];
}

function heading(task: TaskInfo, screen: Screen): Child {
  const { taskid, name, schedule, after, pushesGoTo } = task;
  const summary = [
    timing(task),
    schedule && scheduleText(schedule),
    after && ['after', after.map((id) => [' ', taskLink(id)])],
    pushesGoTo && ['pushes go to ', taskLink(pushesGoTo)],
  ];
  return h(
    'div',
    { class: 'heading' },
    h(
      'div',
      {},
      h('h1', {}, h('span', { class: 'id' }, `#${taskid}`), h('span', {}, name), stateBadges(task)),
      paramsLine(task),
      h('p', {}, dotted(summary)),
    ),
    taskButtons(task, screen),
  );
}

function progress(task: TaskInfo): Child {
  const { run, progress, queued, inFlight, failed, gone, cutOff, held } = task;
  const inRun = run > 1 ? ` in run ${run}` : '';
  const figures = {
    [`Pages${inRun}`]: progress.pages,
    [`Items${inRun}`]: progress.items,
    ...(run > 1 && { 'Items in all runs': itemsOfAllRuns(task) }),
    ...(held && { Held: held }),
    Queued: queued,
    'In flight': inFlight,
    'Failed now': failed,
    ...(gone && { Gone: gone }),
    ...(cutOff && { 'Cut off': cutOff }),
  };
  const cells = Object.entries(figures).map(([name, value]) =>
    h(
      'div',
      { class: name === 'Failed now' && value > 0 && 'alarm' },
      h('dt', { class: 'label' }, name),
      h('dd', { class: 'figure' }, count(value)),
    ),
  );
  return h(
    'section',
    { class: 'panel run', 'aria-label': 'Latest run', 'data-key': 'run' },
    h('dl', { 'data-freeze': true }, cells),
    progressBar(task),
  );
}

export async function taskView(id: number, place: string, screen: Screen): Promise<View> {
  const [current, , tab] = TABS.find(([path]) => path === place) ?? (TABS[0] as (typeof TABS)[number]);
  const [task, { rates }] = await Promise.all([
    read<TaskInfo>(`v1/tasks/${id}`),
    read<{ rates: Sample[] }>(`v1/tasks/${id}/rates`),
  ]);
  const drawTab = await tab(task, screen);
  const { name, failed } = task;
  const link = ([path, title]: (typeof TABS)[number]): Child =>
    h(
      'a',
      { href: `#/tasks/${id}${path}`, 'aria-current': path === current && 'page' },
      title,
      path === '/failures' && failed > 0 && h('span', { class: 'count' }, count(failed)),
    );
  return {
    title: `#${id} ${name}`,
    draw: () => [
      heading(task, screen),
      notices(task, screen),
      progress(task),
      charts(rates),
      h('nav', { class: 'tabs', 'aria-label': 'Parts of the task' }, TABS.map(link)),
      h('div', { class: 'tab', 'data-key': `tab ${current}` }, drawTab()),
    ],
  };
}
