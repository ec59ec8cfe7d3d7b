import { type Command, Option } from 'commander';
import type { Decided } from '../../cluster/client/cluster.js';
import { type CommandName, findTaskCommand, sendCommand } from '../../cluster/client/task-commands.js';
import type { TaskInfo } from '../../cluster/client/task-view.js';
import { isAborted } from '../../frontier/frontier.js';
import { heldAdvice } from '../findings.js';
import { wholeNumber, withTaskId } from '../flags.js';
import { printJson, say } from '../terminal.js';
import { clientAction } from '../with-client.js';
import { waitFor } from './wait.js';

export function defineTaskControl(command: Command): void {
  const name = command.name() as CommandName;
  const { options = {}, startsWork } = findTaskCommand(name);
  withTaskId(command);
  if (startsWork) command.option('--wait', 'return when the run has ended');
  for (const [flag, { type, description }] of Object.entries(options)) {
    const isSwitch = type === 'boolean';
    const option = new Option(isSwitch ? `--${flag}` : `--${flag} <number>`, description);
    command.addOption(isSwitch ? option : option.argParser(wholeNumber(1)));
  }
  clientAction(command, async (client, { json }, id: number) => {
    const { wait, ...given } = command.opts<{ wait?: boolean }>();
    const decided = await sendCommand(client, name, id, given);
    if (decided && !json) say(describeDecision(name, decided, await client.stat(id)));
    const task = name === 'delete' ? undefined : await (wait ? waitFor(client, id) : client.stat(id));
    const state = task?.state ?? 'deleted';
    if (json) return printJson({ ...(startsWork ? task : { taskid: id, state }), decided });
    if (!wait && !decided) say(`task ${id} is ${state}${startsWork ? `, in run ${task?.run}` : ''}`);
    const advice = name === 'cancel' && task && heldAdvice(task);
    if (advice) say(advice);
  });
}

function describeDecision(name: CommandName, { run, items }: Decided, task: TaskInfo): string {
  const what = `task ${task.taskid}, run ${run}: ${items} held items were`;
  if (name === 'release') {
    const isStuck = isAborted(task) && task.sinks.some(({ backlog }) => backlog);
    return `${what} released${isStuck ? '; its sinks get them once a worker can load its spider' : ''}`;
  }
  return `${what} discarded${task.state === 'cancelled' ? '' : '; the next run fetches their pages again'}`;
}
