import type { CommandName } from '../../cluster/client/task-commands.js';
import type { TaskInfo } from '../../cluster/client/task-view.js';
import { post } from './api.js';
import { type Child, h } from './dom.js';
import { sentence } from './format.js';
import { toast } from './overlays.js';
import type { Screen } from './view.js';

/** A task's buttons take no click for this long after one, or after a change. It outlasts a slow double click. */
const LOCK_MS = 900;

/** The latest lock on each task's buttons. */
const locks = new Map<number, Promise<unknown>>();

type Action = Exclude<CommandName, 'reparse' | 'delete'>;

const DONE: Record<Action, (task: TaskInfo) => string> = {
  pause: ({ inFlight }) => `is paused.${inFlight ? ' Pages in flight will finish.' : ''}`,
  resume: () => 'is resumed.',
  rerun: ({ blocked, after, run }) =>
    blocked ? `will run again once task ${after?.join(' and ')} has finished.` : `has begun run ${run}.`,
  retry: () => 'has queued its failures again.',
  release: () => 'delivers its held items.',
  discard: () => 'has dropped its held items.',
  cancel: () => 'is cancelled.',
};

/** Says what a command has done, and shows its effect. */
export async function announce(text: string, screen: Screen): Promise<void> {
  toast('good', text);
  // Selected text is not redrawn, which would hide the effect.
  getSelection()?.removeAllRanges();
  await screen.refresh();
}

export async function command({ taskid }: TaskInfo, action: Action, screen: Screen, options?: object): Promise<void> {
  screen.filters.keptTasks.add(taskid);
  const task = await post<TaskInfo>(`v1/tasks/${taskid}/${action}`, options);
  await announce(`Task ${taskid} ${DONE[action](task)}`, screen);
}

async function lock(taskid: number, screen: Screen, work?: Promise<void>): Promise<void> {
  const mine = Promise.all([locks.get(taskid), work, new Promise((resolve) => setTimeout(resolve, LOCK_MS))]);
  locks.set(taskid, mine);
  screen.redraw();
  await mine;
  if (locks.get(taskid) === mine) locks.delete(taskid);
  screen.redraw();
}

/** A task's buttons, which are locked together when one of them comes, goes or changes. */
export const buttonGroup = ({ taskid }: TaskInfo, ...buttons: Child[]): Child =>
  h('div', { class: 'tools', 'data-buttons': taskid }, buttons);

/** Redraws, and locks the groups that this has changed: a click that is on its way was meant for another button. */
export function lockingChangedButtons(screen: Screen, redraw: () => void): void {
  const groups = [...document.querySelectorAll<HTMLElement>('[data-buttons]')];
  const labels = groups.map(({ textContent }) => textContent);
  redraw();
  const changed = groups.filter(({ textContent }, at) => textContent !== labels[at]);
  for (const { dataset } of changed) void lock(Number(dataset.buttons), screen);
}

/** A button that acts at once. It keeps the focus for as long as its `key` stays the same. */
export function lockableButton(
  label: string,
  taskid: number,
  screen: Screen,
  act: () => Promise<void>,
  key = label,
): Child {
  const onclick = (): unknown =>
    locks.has(taskid) ||
    lock(
      taskid,
      screen,
      act().catch((error) => toast('bad', sentence(error))),
    );
  const attributes = { type: 'button', 'data-key': key, 'aria-disabled': locks.has(taskid) && 'true', onclick };
  return !screen.readOnly && h('button', attributes, label);
}

export const commandButton = (label: string, task: TaskInfo, action: Action, screen: Screen, key?: string): Child =>
  lockableButton(label, task.taskid, screen, () => command(task, action, screen), key);

/** Pause, resume or re-run: whichever moves the task on from its state. */
export function mainButton(task: TaskInfo, screen: Screen): Child {
  if (task.state === 'cancelled') return undefined;
  if (task.state === 'paused') return commandButton('Resume', task, 'resume', screen, 'main');
  if (task.state === 'running' || task.state === 'waiting')
    return commandButton('Pause', task, 'pause', screen, 'main');
  return commandButton('Re-run', task, 'rerun', screen, 'main');
}
