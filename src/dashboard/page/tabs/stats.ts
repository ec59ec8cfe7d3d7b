import type { TaskInfo } from '../../../cluster/client/task-view.js';
import { describeWay } from '../../../engine/reports/way-text.js';
import { type Child, h } from '../dom.js';
import { count, counted, nextRunText, scheduleText } from '../format.js';
import { facts, note, panel } from '../parts.js';
import type { Tab } from '../view.js';

type Fact = [name: string, value: Child];

function settings(task: TaskInfo): Fact[] {
  const { weight, priority, on, onOne, onEach, shards, schedule, sinks, filters = [], auto = [] } = task;
  return [
    ['Version', task.version],
    ['Start key', task.startKey],
    ['Weight', weight],
    ['Priority', priority],
    ['Runs on', on ?? (onOne ? 'one worker' : onEach ? 'each worker' : 'any worker')],
    ['Shards', shards],
    ['Schedule', schedule && `${scheduleText(schedule)}, next run ${nextRunText(schedule.next)}`],
    ...sinks.map(({ name, backlog }): Fact => [`Sink ${name}`, `${counted(backlog, 'item')} waiting`]),
    ...filters.map(({ setting, fill }): Fact => [`Bloom filter of ${setting}`, `${(100 * fill).toFixed(1)}% full`]),
    ...auto.map((report): Fact => [`Route ${report.route} on ${report.host}`, describeWay(report)]),
  ];
}

export const statsTab: Tab = async (task) => () => {
  const stats = Object.entries(task.stats).map(
    ([name, value]): Fact => [name, typeof value === 'number' ? count(value) : value],
  );
  return h(
    'div',
    { class: 'pair' },
    panel('Stats', note('all runs'), facts(stats)),
    panel('Settings', null, facts(settings(task))),
  );
};
