import type { Command } from 'commander';
import type { TaskInfo } from '../../cluster/task-view.js';
import { taskArgument, wholeNumber } from '../flags.js';
import { print, printJson, table } from '../terminal.js';
import { withClient } from '../with-client.js';
import { shownSchedule } from './schedule.js';

export function addStat(program: Command): void {
  program
    .command('stat')
    .description('show a task, or list the recent ones')
    .addArgument(taskArgument('[id]'))
    .option('--limit <count>', 'tasks to list', wholeNumber(1), 20)
    .action((id: number | undefined, { limit }: { limit: number }, command: Command) =>
      withClient(command, async (client, { json }) => {
        const shown = id === undefined ? await client.list(limit) : await client.stat(id);
        if (json) return printJson(shown);
        return print(Array.isArray(shown) ? listing(shown) : details(shown));
      }),
    );
}

function listing(tasks: TaskInfo[]): string {
  const rows = tasks.map(({ taskid, name, state, run, queued, inFlight, failed, stats }) => {
    const started = `${stats.start_time ?? '-'}`.replace(/\.\d+/, '');
    return [taskid, name, state, run, queued, inFlight, stats.item_scraped_count ?? 0, failed, started];
  });
  return table([['ID', 'SPIDER', 'STATE', 'RUN', 'QUEUED', 'IN FLIGHT', 'ITEMS', 'FAILED', 'STARTED'], ...rows]);
}

function standing({ weight, priority, on, onOne, onEach, shards, after, blocked, schedule }: TaskInfo): string {
  return [
    `weight ${weight}, priority ${priority}`,
    on && `on ${on}`,
    onOne && 'on one worker',
    onEach && 'on each worker',
    shards && `${shards} shards`,
    after && `${blocked ? 'waiting for' : 'after'} task ${after.join(' and ')}`,
    schedule && `${shownSchedule(schedule)}, next at ${schedule.next}`,
  ]
    .filter(Boolean)
    .join(', ');
}

function details(task: TaskInfo): string {
  const {
    taskid,
    name,
    state,
    reason,
    run,
    queued,
    inFlight,
    failed,
    cutOff,
    sinks,
    filters = [],
    auto = [],
    stats,
  } = task;
  return [
    `task ${taskid} (${name}): ${state}${reason ? ` (${reason})` : ''}, run ${run}`,
    `${queued} queued, ${inFlight} in flight, ${failed} failed${cutOff ? `, ${cutOff} cut off` : ''}`,
    standing(task),
    ...sinks.map(({ name, backlog, error }) => `sink ${name}: ${backlog} items waiting${error ? ` (${error})` : ''}`),
    ...filters.flatMap(({ setting, count, capacity, fill, warning }) => [
      `${setting}: Bloom filter ${(100 * fill).toFixed(1)}% full, ${count} of ${capacity}`,
      ...(warning ? [`warning: ${warning}`] : []),
    ]),
    ...auto.map(
      ({ route, host, way, reason }) => `auto: ${route} on ${host}: ${way}${reason ? `, since ${reason}` : ''}`,
    ),
    '',
    table(Object.entries(stats)),
  ].join('\n');
}
