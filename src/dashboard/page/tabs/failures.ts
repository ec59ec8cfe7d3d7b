import type { FailuresReading } from '../../readings.js';
import { commandButton } from '../actions.js';
import { read, readText } from '../api.js';
import { type Child, h } from '../dom.js';
import { count, counted, sentence } from '../format.js';
import { show, toast } from '../overlays.js';
import { empty, note, panel } from '../parts.js';
import type { Tab } from '../view.js';

type Failure = FailuresReading['requests'][number];

function evidence(id: number, { url, snapshot }: Failure): Child {
  if (!snapshot) return undefined;
  const path = `tasks/${id}/snapshots/${snapshot.id}`;
  const picture = (): Child =>
    h('img', { src: `api/${path}/screenshot?${snapshot.time}`, alt: 'The page when it failed', loading: 'lazy' });
  const address = (): Child => h('p', { class: 'url' }, url);
  const showHtml = (): Promise<void> =>
    readText(`${path}/html`).then(
      (html) => show('The HTML when it failed', address(), h('pre', { tabindex: 0 }, html)),
      (error) => toast('bad', sentence(error)),
    );
  const showPicture = (): void => show('The page when it failed', address(), picture());
  return h(
    'div',
    { class: 'evidence' },
    snapshot.html && h('button', { type: 'button', onclick: showHtml }, 'View HTML'),
    snapshot.screenshot && h('button', { type: 'button', class: 'thumbnail', onclick: showPicture }, picture()),
  );
}

function requestRow(id: number, failure: Failure): Child {
  const { url, method, error, route, attempts, run, stack } = failure;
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
  return h('li', { 'data-key': url }, account, evidence(id, failure));
}

function refusedRow({ sink, error, run, item }: FailuresReading['refused'][number]): Child {
  return h(
    'li',
    {},
    h('div', {}, h('p', { class: 'cause' }, error), h('pre', {}, item), note(`sink ${sink} · run ${run}`)),
  );
}

export const failuresTab: Tab = async (id, screen) => {
  const { requests, refused, hasMore } = await read<FailuresReading>(`tasks/${id}/failures`);
  const list = (rows: Child[]): Child => h('ul', { class: 'failures', 'data-hold': true }, rows);
  return ({ task }) => {
    if (!requests.length && !refused.length) return panel('Failed requests', null, empty('Nothing has failed.'));
    const tools = (): Child => [
      hasMore && note(`${count(requests.length + refused.length)} are shown`),
      h('a', { class: 'button', href: `api/tasks/${id}/failures.jsonl`, download: true }, 'Download all'),
    ];
    const retry = task.state !== 'cancelled' && commandButton('Retry', task, 'retry', screen);
    return [
      requests.length > 0 && panel('Failed requests', tools(), list(requests.map((each) => requestRow(id, each)))),
      refused.length > 0 && panel('Items that a sink refused', [tools(), retry], list(refused.map(refusedRow))),
    ];
  };
};
