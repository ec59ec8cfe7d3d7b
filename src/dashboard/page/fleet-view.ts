import type { Status } from '../../api/schemas.js';
import type { DeployedSpider } from '../../cluster/client/deployed.js';
import type { TaskInfo } from '../../cluster/client/task-view.js';
import type { WorkerInfo } from '../../cluster/registry/fleet.js';
import { shownBytes } from '../../util/bytes.js';
import { read } from './api.js';
import { charts } from './charts.js';
import { type Child, h } from './dom.js';
import { count, counted, nextRunText, scheduleText } from './format.js';
import { bar, dotted, emptyPanel, note, notice, numbers, panel, table } from './parts.js';
import { spidersPanel } from './spiders.js';
import { readByIds, readTaskList, tasksPanel } from './task-list.js';
import { storeNotice, taskLink } from './task-parts.js';
import type { Screen, View } from './view.js';

const total = <Row>(rows: Row[], value: (row: Row) => number): number => rows.reduce((sum, row) => sum + value(row), 0);

function workersPanel(workers: WorkerInfo[]): Child {
  if (!workers.length)
    return emptyPanel(
      'Workers',
      'No worker is alive. Start one on each machine that should crawl.',
      'crawl-cluster worker',
    );
  const load = (fraction: number): Child => [
    bar({ [fraction < 0.9 ? 'running' : 'paused']: fraction }, 1),
    `${Math.round(100 * fraction)}%`,
  ];
  return panel(
    'Workers',
    null,
    table(workers, ({ name }) => name, [
      {
        title: 'Name',
        cell: ({ name, processes }) => [name, processes > 1 && note(` ${processes} processes`)],
        style: 'name fill',
      },
      { title: 'Load', cell: (worker) => h('span', { class: 'gauge' }, load(worker.load)), style: 'wide' },
      numbers('In flight', ({ inFlight }) => inFlight, 'wide'),
      {
        title: 'Browsers',
        cell: ({ openBrowsers, browsers }) => (browsers ? `${openBrowsers} of ${browsers}` : note('none')),
        style: 'number',
      },
      numbers('Tabs', ({ browserSlots }) => browserSlots, 'wide'),
      { title: 'Node', cell: ({ memoryBytes }) => shownBytes(memoryBytes), style: 'number' },
      {
        title: 'Chromium',
        cell: ({ browserMemoryBytes: used }) => (used ? shownBytes(used) : note('–')),
        style: 'number',
      },
    ]),
  );
}

function schedulesPanel(tasks: TaskInfo[]): Child {
  const title = 'Schedules and dependencies';
  const planned = tasks.filter(({ schedule, after, state }) => schedule || (after && state !== 'cancelled'));
  if (!planned.length) {
    const advice = 'No task repeats or waits for another. Submit one with --after ID, or give one a schedule.';
    return emptyPanel(title, advice, 'crawl-cluster schedule ID --every 15m');
  }
  const parent = (id: number): Child => {
    const { name, state } = tasks.find(({ taskid }) => taskid === id) ?? {};
    return h('span', { class: `parent ${state ?? ''}`, title: state }, taskLink(id, name));
  };
  const rule = ({ schedule, after }: TaskInfo): Child => [
    schedule && h('div', {}, scheduleText(schedule)),
    after && h('div', {}, 'after', after.map(parent)),
  ];
  const next = ({ schedule, blocked, state }: TaskInfo): Child =>
    schedule && !blocked && state !== 'paused'
      ? h('time', { title: new Date(schedule.next).toLocaleString() }, nextRunText(schedule.next))
      : note(blocked || state === 'paused' ? state : '–');
  return panel(
    title,
    null,
    table(planned, ({ taskid }) => taskid, [
      { title: 'Task', cell: ({ taskid, name }) => taskLink(taskid, name), style: 'name' },
      { title: 'Runs', cell: rule, style: 'fill' },
      { title: 'Next', cell: next, style: 'number' },
    ]),
  );
}

export async function fleetView(screen: Screen): Promise<View> {
  const [status, { workers }, { spiders }, { schedules }] = await Promise.all([
    read<Status>('v1/status'),
    read<{ workers: WorkerInfo[] }>('v1/workers'),
    read<{ spiders: DeployedSpider[] }>('v1/spiders'),
    read<{ schedules: { taskid: number }[] }>('v1/schedules'),
  ]);
  const { active, unfinished, rates, store } = status;
  const busy = [...new Set([...active, ...schedules].map(({ taskid }) => taskid))];
  const list = await readTaskList(screen, [...busy, ...unfinished]);
  // The search is for the list of tasks alone.
  const planned = list.search ? await readByIds(busy) : list.tasks;
  const running = active.filter((task) => task.running).length;
  const summary = [
    `${counted(running, 'task')} running on ${counted(workers.length, 'worker')}`,
    `${count(total(active, ({ queued }) => queued))} queued`,
    `${count(total(active, ({ inFlight }) => inFlight))} in flight`,
    store?.limitBytes && `Redis at ${Math.floor(100 * store.fill)}% of ${shownBytes(store.limitBytes)}`,
  ];
  const stalled = running > 0 && !workers.length;
  return {
    title: 'Fleet',
    draw: () => [
      h(
        'div',
        { class: 'heading', 'data-key': 'heading' },
        h('div', {}, h('h1', {}, 'Fleet'), h('p', {}, dotted(summary))),
      ),
      stalled && notice('warn', 'No worker is alive, so nothing is crawled. Start one with "crawl-cluster worker".'),
      storeNotice(store),
      charts(rates),
      tasksPanel(list, status, screen),
      spidersPanel(spiders, screen),
      h('div', { class: 'pair', 'data-key': 'pair' }, workersPanel(workers), schedulesPanel(planned)),
    ],
  };
}
