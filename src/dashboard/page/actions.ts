import type { TaskInfo } from '../../cluster/client/task-view.js';
import type { TaskReading } from '../readings.js';
import type { Action } from '../routes.js';
import { post } from './api.js';
import { type Child, h } from './dom.js';
import { counted, sentence } from './format.js';
import { ask, show, toast } from './overlays.js';
import { notice } from './parts.js';
import type { Screen } from './view.js';

const DONE: Record<Action, string> = {
  pause: 'is paused. Pages in flight will finish.',
  resume: 'is resumed.',
  rerun: 'starts its next run.',
  retry: 'tries its failures again.',
  release: 'delivers its held items.',
  discard: 'has dropped its held items.',
  cancel: 'is cancelled.',
};

const FORMATS = { jsonl: 'JSON Lines', csv: 'CSV', json: 'JSON' };

async function command({ taskid }: TaskInfo, action: Action, screen: Screen): Promise<void> {
  await post(`tasks/${taskid}/${action}`);
  toast('good', `Task ${taskid} ${DONE[action]}`);
  // Selected text is not redrawn, which would hide the command's effect.
  getSelection()?.removeAllRanges();
  await screen.refresh();
}

function button(label: string, onclick: () => unknown, style?: string): HTMLElement {
  return h('button', { type: 'button', 'data-key': label, class: style, onclick }, label);
}

export function commandButton(label: string, task: TaskInfo, action: Action, screen: Screen): HTMLElement {
  return button(label, () => command(task, action, screen).catch((error) => toast('bad', sentence(error))));
}

/** Pause, resume or re-run: whichever moves the task on from its state. */
export function mainButton(task: TaskInfo, screen: Screen): Child {
  if (task.state === 'cancelled') return undefined;
  if (task.state === 'paused') return commandButton('Resume', task, 'resume', screen);
  if (task.state === 'running' || task.state === 'waiting') return commandButton('Pause', task, 'pause', screen);
  return commandButton('Re-run', task, 'rerun', screen);
}

function askToCancel(task: TaskInfo, screen: Screen): void {
  const loses = task.schedule ? ', and loses its schedule' : '';
  ask(`Cancel task ${task.taskid} (${task.name})?`, 'Keep it', {
    content: h('p', {}, `It can never be resumed or run again${loses}. Its items and stats are kept.`),
    yes: 'Cancel the task',
    dangerous: true,
    submit: () => command(task, 'cancel', screen),
  });
}

function askToDecide(task: TaskInfo, action: 'release' | 'discard', screen: Screen): void {
  const items = counted(task.held ?? 0, 'held item');
  const [verb, effect] = {
    release: ['Release', 'They go to the sinks although the checks failed, and later runs are compared with this one.'],
    discard: ['Discard', 'They are dropped, and the next run fetches their pages again.'],
  }[action];
  ask(`${verb} the ${items} of task ${task.taskid}?`, 'Keep holding them', {
    content: h('p', {}, effect),
    yes: `${verb} them`,
    dangerous: true,
    submit: () => command(task, action, screen),
  });
}

function askForUrls({ task, startKey }: TaskReading, screen: Screen): void {
  const placeholder = 'https://shop.example/list/1\n{"url": "https://shop.example/list/2", "method": "POST"}';
  const box = h('textarea', { name: 'lines', rows: 8, required: true, spellcheck: 'false', placeholder });
  ask(`Push URLs to task ${task.taskid}`, 'Close', {
    content: h(
      'label',
      {},
      h('span', {}, 'One URL or JSON request a line. They go to ', h('code', {}, startKey), '.'),
      box,
    ),
    yes: 'Push',
    async submit(answers) {
      const { pushed } = await post<{ pushed: number }>(`tasks/${task.taskid}/push`, answers);
      toast('good', `Pushed ${counted(pushed, 'URL')}.`);
      await screen.refresh();
    },
  });
}

function offerItems({ task: { taskid, run }, itemsLeave }: TaskReading): void {
  const row = (label: string, query: string): Child => {
    const links = Object.entries(FORMATS).map(([format, name]) =>
      h('a', { class: 'button', href: `api/tasks/${taskid}/items.${format}${query}`, download: true }, name),
    );
    return h('p', { class: 'downloads' }, h('span', {}, label), links);
  };
  show(
    `Download the items of task ${taskid}`,
    itemsLeave && notice('warn', 'Items that the sinks have taken have left Redis, and will not be in the file.'),
    row('All runs', ''),
    run > 1 && row(`Run ${run} only`, `?run=${run}`),
  );
}

export function taskButtons(reading: TaskReading, screen: Screen): Child {
  const { task } = reading;
  const download = button('Download items', () => offerItems(reading));
  if (task.state === 'cancelled') return download;
  const holds = task.held !== undefined && task.state === 'failed';
  const betweenRuns = task.schedule && (task.state === 'finished' || task.state === 'failed');
  return [
    holds && button('Release', () => askToDecide(task, 'release', screen)),
    holds && button('Discard', () => askToDecide(task, 'discard', screen)),
    mainButton(task, screen),
    betweenRuns && commandButton('Pause', task, 'pause', screen),
    task.failed > 0 && commandButton('Retry failed', task, 'retry', screen),
    reading.startKey && button('Push URLs', () => askForUrls(reading, screen)),
    download,
    button('Cancel', () => askToCancel(task, screen), 'danger'),
  ];
}
