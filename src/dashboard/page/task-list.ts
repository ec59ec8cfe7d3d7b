import type { Status } from '../../api/schemas.js';
import type { TaskInfo } from '../../cluster/client/task-view.js';
import { read } from './api.js';
import { sparkline } from './charts.js';
import { buttonGroup, mainButton } from './commands.js';
import { type Child, h } from './dom.js';
import { count, counted, sentence } from './format.js';
import { button, empty, emptyPanel, note, numbers, panel, searchBox, table } from './parts.js';
import { pointedAt } from './steady.js';
import {
  describeFailing,
  itemsOfAllRuns,
  paramsLine,
  progressBar,
  stateBadges,
  taskLink,
  timing,
} from './task-parts.js';
import type { Screen } from './view.js';

const TASKS_PER_PAGE = 50;
const MAX_TASKS = 1000;
const IDS_PER_REQUEST = 500;
const TYPING_MS = 250;

interface TaskList {
  /** What it was read for. The box may hold more by now. */
  search: string;
  tasks: TaskInfo[];
  hasOlder: boolean;
}

type Page = { tasks: TaskInfo[]; next: number | null };

let drawn: Pick<TaskList, 'search' | 'tasks'> | undefined;
let typing: ReturnType<typeof setTimeout> | undefined;

const taskLimit = ({ filters }: Screen): number => filters.taskLimit ?? TASKS_PER_PAGE;

/** While a row is pointed at, none comes or goes, or a click would land on another task's button. */
const frozenRows = (search: string): TaskInfo[] | undefined =>
  drawn?.search === search && pointedAt('[aria-label="Tasks"] tbody') ? drawn.tasks : undefined;

export async function readByIds(ids: number[]): Promise<TaskInfo[]> {
  const tasks: TaskInfo[] = [];
  for (let at = 0; at < Math.min(ids.length, MAX_TASKS); at += IDS_PER_REQUEST) {
    const query = `limit=${IDS_PER_REQUEST}&ids=${ids.slice(at, at + IDS_PER_REQUEST)}`;
    tasks.push(...(await read<Page>(`v1/tasks?${query}`)).tasks);
  }
  return tasks;
}

/** The newest tasks that match the search. With no search, the tasks in `notable` are listed too, however old. */
export async function readTaskList(screen: Screen, notable: number[]): Promise<TaskList> {
  const { taskSearch, keptTasks } = screen.filters;
  const search = taskSearch.trim();
  const tasks: TaskInfo[] = [];
  let after: number | null | undefined;
  while (after !== null && tasks.length < taskLimit(screen)) {
    const query = { search, limit: `${taskLimit(screen) - tasks.length}`, ...(after && { after: `${after}` }) };
    const page: Page = await read(`v1/tasks?${new URLSearchParams(query)}`);
    tasks.push(...page.tasks);
    after = page.next;
  }
  const isMissing = (id: number): boolean => !tasks.some(({ taskid }) => taskid === id);
  // One that ends would otherwise vanish before its outcome was seen.
  if (!search && search === screen.filters.taskSearch.trim())
    for (const id of notable.filter(isMissing)) keptTasks.add(id);
  const wanted = new Set([...(frozenRows(search) ?? []).map(({ taskid }) => taskid), ...[...keptTasks].reverse()]);
  tasks.push(...(await readByIds([...wanted].filter(isMissing))));
  return { search, tasks: tasks.sort((a, b) => b.taskid - a.taskid), hasOlder: after !== null };
}

/** The one thing that its row has room to say. */
function describeTask(task: TaskInfo): string {
  const { state, reason, waitReason, causes, complete } = task;
  const cause = complete === false && causes.find(({ incomplete }) => incomplete)?.message;
  const failure = state === 'failed' && [reason, cause].filter(Boolean).join(': ');
  const trouble =
    describeFailing(task) || (state !== 'paused' && waitReason) || failure || (state !== 'cancelled' && cause);
  return trouble ? sentence(trouble) : timing(task);
}

function listing(tasks: TaskInfo[], { active }: Status, screen: Screen): Child {
  const account = (task: TaskInfo): Child => {
    const text = describeTask(task);
    return [progressBar(task), h('div', { class: 'note account', title: text }, text)];
  };
  const findRates = (id: number): number[] => active.find(({ taskid }) => taskid === id)?.pageRates ?? [];
  return table(tasks, ({ taskid }) => taskid, [
    {
      title: 'Task',
      cell: (task) => [
        taskLink(task.taskid, task.name),
        paramsLine(task),
        h('div', { class: 'narrow' }, account(task)),
      ],
      style: 'name',
    },
    { title: 'State', cell: stateBadges, style: 'badges' },
    { title: 'Latest run', cell: account, style: 'fill progress wide' },
    { title: 'Rate', cell: ({ taskid }) => sparkline(findRates(taskid)), style: 'rate wider' },
    numbers('Pages, latest run', ({ progress }) => progress.pages, 'wider'),
    numbers('Items, all runs', itemsOfAllRuns, 'wide'),
    numbers('Queued', ({ queued }) => queued, 'wide'),
    numbers('Failed', ({ failed }) => failed, 'alarm'),
    { title: '', cell: (task) => buttonGroup(task, mainButton(task, screen)), style: 'action' },
  ]);
}

export function tasksPanel({ search, tasks, hasOlder }: TaskList, status: Status, screen: Screen): Child {
  const { filters } = screen;
  if (!tasks.length && !search && !filters.taskSearch)
    return emptyPanel('Tasks', 'No tasks yet. Submit a spider, and it appears here.', 'crawl-cluster submit spider.ts');
  const rows = frozenRows(search)?.map((old) => tasks.find(({ taskid }) => taskid === old.taskid) ?? old) ?? tasks;
  drawn = { search, tasks: rows };
  const unseen = tasks.filter((task) => !rows.includes(task)).length;
  const box = searchBox('Name, #id, param, state, failures, held', filters.taskSearch, (text) => {
    filters.taskSearch = text;
    filters.keptTasks.clear();
    clearTimeout(typing);
    typing = setTimeout(screen.refresh, TYPING_MS);
  });
  const total = `${rows.length < status.taskCount ? `${count(rows.length)} of ` : ''}${counted(status.taskCount, 'task')}`;
  const showOlder = (): Promise<void> => {
    filters.taskLimit = taskLimit(screen) + TASKS_PER_PAGE;
    return screen.refresh();
  };
  const more =
    taskLimit(screen) < MAX_TASKS
      ? button('Show older tasks', showOlder)
      : note('There are older tasks; find them with the filter.');
  return panel(
    'Tasks',
    [unseen > 0 && note(`${counted(unseen, 'more task')} when the pointer leaves the list`), note(total), box],
    rows.length ? listing(rows, status, screen) : empty('No task matches the filter.'),
    hasOlder && h('footer', {}, more),
  );
}
