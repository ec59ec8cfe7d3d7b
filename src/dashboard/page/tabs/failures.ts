import type { FailedLine } from '../../../api/schemas.js';
import type { TaskInfo } from '../../../cluster/client/task-view.js';
import { post, readLines, readText } from '../api.js';
import { announce, commandButton, lockableButton } from '../commands.js';
import { type Child, h } from '../dom.js';
import { count, counted, sentence } from '../format.js';
import { ask, show, toast } from '../overlays.js';
import { button, downloadAll, emptyPanel, note, panel } from '../parts.js';
import { clipped, readMember } from '../values.js';
import type { Screen, Tab } from '../view.js';

/** Of each list. */
const SHOWN = 200;
const SNAPSHOTS_KEPT = 20;

function evidence(id: number, { url, snapshot }: FailedLine): Child {
  if (!snapshot) return undefined;
  const path = `v1/tasks/${id}/snapshots/${encodeURIComponent(snapshot.id)}`;
  const picture = (): Child =>
    h('img', { src: `${path}/screenshot?${snapshot.time}`, alt: 'The page when it failed', loading: 'lazy' });
  const address = (): Child => h('p', { class: 'url' }, url);
  const showHtml = (): Promise<unknown> =>
    readText(`${path}/html`).then(
      (html) => show('The HTML when it failed', address(), h('pre', { tabindex: 0 }, html)),
      (error) => toast('bad', sentence(error)),
    );
  const showPicture = (): unknown => show('The page when it failed', address(), picture());
  return h(
    'div',
    { class: 'evidence' },
    snapshot.html && h('button', { type: 'button', onclick: showHtml }, 'View HTML'),
    snapshot.screenshot && h('button', { type: 'button', class: 'thumbnail', onclick: showPicture }, picture()),
  );
}

async function dismiss(id: number, which: { urls: string[] } | { all: true }, screen: Screen): Promise<void> {
  const { dismissed } = await post<{ dismissed: number }>(`v1/tasks/${id}/dismiss`, which);
  await announce(`Dismissed ${count(dismissed)} from the failed list.`, screen);
}

function askToDismissAll({ taskid, failed, gone = 0 }: TaskInfo, screen: Screen): void {
  ask(`Dismiss all ${count(failed + gone)} on the failed list of task ${taskid}?`, 'Keep them', {
    content: h(
      'p',
      {},
      'They are not tried again. Items that a sink refused, and pages that are gone, leave the list too.',
    ),
    yes: 'Dismiss them',
    dangerous: true,
    submit: () => dismiss(taskid, { all: true }, screen),
  });
}

function requestRow(id: number, failure: FailedLine, screen: Screen): Child {
  const { url = '', method, error, route, attempts, run, stack } = failure;
  // What was pushed may be anything, a javascript: URL too.
  const link = /^https?:\/\//i.test(url) ? h('a', { href: url, target: '_blank', rel: 'noreferrer' }, url) : url;
  const details = [route && `route ${route}`, attempts && counted(attempts, 'attempt'), run && `run ${run}`];
  const account = h(
    'div',
    {},
    h('p', { class: 'url' }, method && method !== 'GET' && `${method} `, link),
    h('p', { class: 'cause' }, error),
    stack && h('pre', {}, stack),
    note(details.filter(Boolean).join(' · ')),
  );
  return h(
    'li',
    { 'data-key': `${failure.snapshot?.id} ${url}` },
    account,
    evidence(id, failure),
    lockableButton('Dismiss', id, screen, () => dismiss(id, { urls: [url] }, screen)),
  );
}

function refusedRow(line: string): Child {
  const { sink, error, run }: FailedLine = JSON.parse(line);
  const item = h('pre', {}, clipped(readMember(line, 'item')));
  return h('li', {}, h('div', {}, h('p', { class: 'cause' }, error), item, note(`sink ${sink} · run ${run}`)));
}

export const failuresTab: Tab = async (task, screen) => {
  const { taskid: id, failed, gone } = task;
  const path = `v1/tasks/${id}/failed`;
  // Looking for what is not there would read the whole list.
  const read = async (total: number | undefined, query: string): Promise<string[]> =>
    total ? readLines(`${path}?${query}&limit=${SHOWN + 1}`) : [];
  const parsed = (lines: string[]): FailedLine[] => lines.map((line) => JSON.parse(line));
  const sorted = (lines: string[]): FailedLine[] => parsed(lines).sort((a, b) => `${a.url}`.localeCompare(`${b.url}`));
  const [pictured, listed, departed, refused] = await Promise.all([
    read(failed, 'only=snapshots').then(parsed),
    read(failed, 'only=requests&gone=false').then(sorted),
    read(gone, 'only=requests&gone=true').then(sorted),
    read(failed, 'only=items'),
  ]);
  // A long list is in no order and is cut short, so those that have snapshots come first: they are the most useful.
  const others = listed.filter(({ snapshot }) => !snapshot);
  const requests = [...pictured, ...others];
  const list = (title: string, rows: Child[], total: string, ...tools: Child[]): Child =>
    rows.length > 0 &&
    panel(
      title,
      [tools, rows.length > SHOWN && note(`Only ${SHOWN} are shown. The task has ${total} in all.`)],
      h('ul', { class: 'failures', 'data-freeze': true }, rows.slice(0, SHOWN)),
    );
  const drawRequests = (lines: FailedLine[]): Child[] => lines.map((line) => requestRow(id, line, screen));
  const failures = counted(failed, 'failure');
  const lacking = pictured.length > 0 && others.length > 0;
  return () => [
    !!(failed || gone) &&
      h(
        'div',
        { class: 'tools' },
        downloadAll(path, `task-${id}-failures.jsonl`),
        !screen.readOnly && button('Dismiss all', () => askToDismissAll(task, screen)),
      ),
    !requests.length && !refused.length && emptyPanel('Failed requests', 'Nothing has failed.'),
    list(
      'Items that a sink refused',
      refused.map(refusedRow),
      failures,
      task.state !== 'cancelled' && commandButton('Retry', task, 'retry', screen),
    ),
    list(
      'Failed requests',
      drawRequests(requests),
      failures,
      lacking && note(`Snapshots are shown for ${count(pictured.length)}; a task keeps at most ${SNAPSHOTS_KEPT}.`),
    ),
    list(
      'Gone pages',
      drawRequests(departed),
      counted(gone ?? 0, 'gone page'),
      note('The site no longer has them, so runs leave them out.'),
      !failed && task.state !== 'cancelled' && commandButton('Retry', task, 'retry', screen),
    ),
  ];
};
