import { type Command, Option } from 'commander';
import type { Client } from '../../cluster/client/client.js';
import type { Submitted } from '../../cluster/client/cluster.js';
import type { SubmitOptions } from '../../cluster/submission/options.js';
import {
  duration,
  each,
  paramOption,
  type ScheduleFlags,
  type ShareFlags,
  wholeNumber,
  withScheduleOptions,
  withShareOptions,
} from '../flags.js';
import { print, printJson, say } from '../terminal.js';
import { withClient } from '../with-client.js';
import { waitFor } from './wait.js';

const ONLY_FOR_NEW = ['on', 'onOne', 'onEach', 'shards', 'after', 'every', 'cron', 'timezone', 'keep'];

type PlacementFlags = Pick<SubmitOptions, 'on' | 'onOne' | 'onEach' | 'shards' | 'after'>;

export interface SubmitFlags extends ShareFlags, ScheduleFlags, PlacementFlags {
  keep?: number;
  update?: number;
  wait?: boolean;
}

export function defineSubmit(submit: Command): void {
  submit.argument('<spider>', "the spider's file");
  withSubmitOptions(submit).action((file: string) => submitFile(submit, file));
}

export function withSubmitOptions(command: Command): Command {
  return withScheduleOptions(withShareOptions(command.addOption(paramOption())))
    .addOption(new Option('--on <worker>', 'run it only on the worker of this name').conflicts(['onOne', 'onEach']))
    .addOption(new Option('--on-one', 'run it on any one worker').conflicts('onEach'))
    .option('--on-each', 'run all of it once on each live worker')
    .option('--shards <count>', 'run a job in this many parts', wholeNumber(1))
    .option('--after <id>', 'start it when that task has finished; repeatable', each(wholeNumber(1)))
    .option('--keep <duration>', 'delete the task this long after it ends', duration)
    .addOption(
      new Option('--update <id>', "replace that task's code, and keep its queue and filters")
        .argParser(wholeNumber(1))
        .conflicts(ONLY_FOR_NEW),
    )
    .option('--wait', 'return when its run has ended');
}

/** Submits `file` as the flags of `command` say. */
export function submitFile(command: Command, file: string): Promise<void> {
  const flags = command.opts<SubmitFlags>();
  return withClient(command, async (client, { json }) => {
    const { param: params, every: everyMs, timezone: timeZone, keep: keepMs, update, wait, ...rest } = flags;
    const task = await (update === undefined
      ? client.submit(file, { ...rest, params, everyMs, timeZone, keepMs })
      : client.update(update, file, { ...rest, params }));
    const { taskid, name } = task;
    await (json ? printJson({ taskid, name }) : print(`${taskid}`));
    say(update ? `task ${taskid} has its new code` : `submitted ${name} as task ${taskid}${await hint(client, task)}`);
    if (wait) await waitFor(client, taskid);
  });
}

async function hint(client: Client, { taskid, startKey }: Submitted): Promise<string> {
  const { state, blocked, after, on } = await client.stat(taskid);
  if (blocked) return `; it starts after task ${after?.join(' and ')}`;
  const workers = await client.workers();
  if (on && !workers.some(({ name }) => name === on)) return `; it waits for worker ${on}`;
  if (state === 'waiting') return `; push its start URLs to ${startKey}`;
  return workers.length ? '' : '; no worker is alive, so it waits for "crawl-cluster worker"';
}
