import type { TaskInfo } from '../../cluster/client/task-view.js';
import { post } from './api.js';
import { announce, buttonGroup, command, commandButton, mainButton } from './commands.js';
import { type Child, h } from './dom.js';
import { offerItems } from './downloads.js';
import { counted } from './format.js';
import { ask } from './overlays.js';
import { button } from './parts.js';
import { hasFailedReview } from './task-parts.js';
import type { Screen } from './view.js';

function askToCancel(task: TaskInfo, screen: Screen): void {
  const loses = task.schedule ? ', and loses its schedule' : '';
  const held = task.held ? ` You can still read, release or discard its ${counted(task.held, 'held item')}.` : '';
  ask(`Cancel task ${task.taskid} (${task.name})?`, 'Keep it', {
    content: h('p', {}, `It can never be resumed or run again${loses}. Its items and stats are kept.${held}`),
    yes: 'Cancel the task',
    dangerous: true,
    submit: () => command(task, 'cancel', screen),
  });
}

function askToDecide(task: TaskInfo, action: 'release' | 'discard', screen: Screen): void {
  const { taskid, run, held, state } = task;
  const goesOn = state !== 'cancelled';
  const [verb, effect] = {
    release: [
      'Release',
      `What is held is delivered as it is${goesOn ? ', and later runs are compared with this one' : ''}.`,
    ],
    discard: [
      'Discard',
      `What is held is dropped${goesOn ? ', and the next run fetches its pages again' : ' for good'}.`,
    ],
  }[action];
  ask(
    `${verb} ${held ? `the ${counted(held, 'held item')}` : `run ${run}`} of task ${taskid}?`,
    held ? 'Keep holding them' : 'Close',
    {
      content: h('p', {}, effect),
      yes: `${verb} ${held ? 'them' : 'it'}`,
      dangerous: true,
      // A run that has started since this was asked is not what the user has seen.
      submit: () => command(task, action, screen, { run }),
    },
  );
}

function askForUrls(task: TaskInfo, screen: Screen): void {
  const placeholder = 'https://shop.example/list/1\n{"url": "https://shop.example/list/2", "method": "POST"}';
  const box = h('textarea', { name: 'lines', rows: 8, required: true, spellcheck: 'false', placeholder });
  ask(`Push URLs to task ${task.taskid}`, 'Close', {
    content: h(
      'label',
      {},
      h('span', {}, 'One URL or JSON request a line. They go to ', h('code', {}, task.startKey), '.'),
      box,
    ),
    yes: 'Push',
    async submit({ lines = '' }) {
      // Blank lines are sent too, so that an entry's number is that of its line.
      const { pushed } = await post<{ pushed: number }>(`v1/tasks/${task.taskid}/urls`, {
        urls: lines.split('\n'),
      }).catch((error: Error) => {
        throw new Error(error.message.replace(/entry (?=\d)/, 'line '));
      });
      await announce(`Pushed ${counted(pushed, 'URL')}.`, screen);
    },
  });
}

export function taskButtons(task: TaskInfo, screen: Screen): Child {
  const { state, schedule, failed, startKey, pushesGoTo } = task;
  const download = button('Download items', () => offerItems(task));
  if (screen.readOnly) return buttonGroup(task, download);
  const holds = task.held !== undefined;
  const decisions = [
    (holds || hasFailedReview(task)) && button('Release', () => askToDecide(task, 'release', screen)),
    holds && button('Discard', () => askToDecide(task, 'discard', screen)),
  ];
  if (state === 'cancelled') return buttonGroup(task, decisions, download);
  const betweenRuns = schedule && (state === 'finished' || state === 'failed');
  return buttonGroup(
    task,
    decisions,
    mainButton(task, screen),
    betweenRuns && commandButton('Pause', task, 'pause', screen),
    failed > 0 && commandButton('Retry failed', task, 'retry', screen),
    startKey && !pushesGoTo && button('Push URLs', () => askForUrls(task, screen)),
    download,
    button('Cancel', () => askToCancel(task, screen), 'danger'),
  );
}
