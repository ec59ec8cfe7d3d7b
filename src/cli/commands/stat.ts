import type { Command } from 'commander';
import type { Client } from '../../cluster/client/client.js';
import type { TaskInfo } from '../../cluster/client/task-view.js';
import type { StoreReport } from '../../cluster/monitoring/store-report.js';
import { describeWay } from '../../engine/reports/way-text.js';
import { repairAdvice } from '../../frontier/repair-advice.js';
import { shownBytes } from '../../util/bytes.js';
import { InputError } from '../../util/errors.js';
import { describeState, heldAdvice, listFindings, listTraffic } from '../findings.js';
import { wholeNumber, withTaskId } from '../flags.js';
import { print, printJson, table } from '../terminal.js';
import { withClient } from '../with-client.js';
import { shownSchedule } from './schedule.js';

interface Flags {
  taskid?: number;
  latest?: boolean;
  list?: boolean;
  limit: number;
}

export function defineStat(command: Command): void {
  withTaskId(command, '[id]')
    .option('--taskid <id>', 'or -ta: the same as giving the id', wholeNumber(1))
    .option('--latest', 'or -la: show the newest task')
    .option('--list', 'or -ls: list the recent tasks, as with no id')
    .option('--limit <count>', 'or -li: tasks to list', wholeNumber(1), 20)
    .action((given: number | undefined, { taskid, latest, list, limit }: Flags) => {
      if ([given, taskid, latest, list].filter(Boolean).length > 1) {
        command.error('error: give only one of an id, --taskid, --latest and --list');
      }
      return withClient(command, async (client, { json }) => {
        const id = latest ? await newestId(client) : (given ?? taskid);
        if (id !== undefined) {
          const task = await client.stat(id);
          return json ? printJson(task) : print(details(task));
        }
        const [tasks, store] = await Promise.all([client.list(limit), client.store()]);
        if (json) return printJson(store?.pressure ? tasks.map((task) => ({ ...task, store })) : tasks);
        return print([listing(tasks), ...storeLines(store)].join('\n'));
      });
    });
}

async function newestId(client: Client): Promise<number> {
  const [newest] = await client.list(1);
  if (!newest) throw new InputError('this cluster has no task yet; make one with "crawl-cluster submit FILE"');
  return newest.taskid;
}

function listing(tasks: TaskInfo[]): string {
  const rows = tasks.map(({ taskid, name, state, complete, run, queued, inFlight, failed, warnings, stats }) => {
    const started = `${stats.start_time ?? '-'}`.replace(/\.\d+/, '');
    const counts = [queued, inFlight, stats.item_scraped_count ?? 0, failed];
    const shown = state === 'finished' && complete === false ? 'finished, incomplete' : state;
    return [taskid, name, shown, run, ...counts, started, warnings.length || ''];
  });
  return table([
    ['ID', 'SPIDER', 'STATE', 'RUN', 'QUEUED', 'IN FLIGHT', 'ITEMS', 'FAILED', 'STARTED', 'WARNINGS'],
    ...rows,
  ]);
}

function storeLines(store: StoreReport | undefined): string[] {
  if (!store) return [];
  const { fill, limitBytes = 0, warning } = store;
  return [warning ? `warning: ${warning}` : `Redis: ${Math.floor(100 * fill)}% of ${shownBytes(limitBytes)} used`];
}

function cluster({ weight, priority, on, onOne, onEach, shards, after, blocked, schedule }: TaskInfo): string {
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
  const { taskid, name, state, run, queued, inFlight, failed, cutOff, filters = [], auto = [], webhooks = [] } = task;
  const others = [task.gone && `${task.gone} gone`, cutOff && `${cutOff} cut off`].filter(Boolean);
  return [
    `task ${taskid} (${name}): ${describeState(task)}, run ${run}`,
    [`${queued} queued, ${inFlight} in flight, ${failed} failed`, ...others].join(', '),
    cluster(task),
    ...Object.entries(task.params).map(([param, value]) => `param ${param}: ${value}`),
    ...storeLines(task.store),
    ...listFindings(task),
    ...[repairAdvice(task, `--task ${taskid}`) ?? [], heldAdvice(task) ?? []].flat(),
    ...(task.waitReason && state !== 'paused' ? [`not moving: ${task.waitReason}`] : []),
    ...webhooks.map(
      ({ origin, pending, error, failedAt }) =>
        `webhook ${origin}: ${pending} events waiting${error ? `; it last failed at ${failedAt} (${error})` : ''}`,
    ),
    ...task.sinks.map(
      ({ name, backlog, error }) => `sink ${name}: ${backlog} items waiting${error ? ` (${error})` : ''}`,
    ),
    ...filters.flatMap(({ setting, count, capacity, fill, warning }) => [
      `${setting}: Bloom filter ${(100 * fill).toFixed(1)}% full, ${count} of ${capacity}`,
      ...(warning ? [`warning: ${warning}`] : []),
    ]),
    ...auto.map((report) => `auto: ${report.route} on ${report.host}: ${describeWay(report)}`),
    ...listTraffic(task),
    '',
    table(Object.entries(task.stats)),
  ].join('\n');
}
