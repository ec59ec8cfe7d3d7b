import type { TaskInfo } from '../../cluster/client/task-view.js';
import { readSlow } from './api.js';
import { type Child, h, morph } from './dom.js';
import { counted, sentence } from './format.js';
import { show } from './overlays.js';
import { button, note, notice } from './parts.js';

const FORMATS = { jsonl: 'JSON Lines', csv: 'CSV', json: 'JSON', xlsx: 'Excel' };
/** For items that may be of several types. */
const NOT_TABLES = Object.entries(FORMATS).filter(([format]) => format.startsWith('json'));

const CURRENT = { current: 'true' };

type Query = Record<string, string>;
type Types = { type: string; items: number }[];

const stack = (content?: Child): HTMLElement => h('div', { class: 'stack' }, content);

function row(task: TaskInfo, label: Child, query: Query, formats = Object.entries(FORMATS)): Child {
  const links = formats.map(([format, name]) => {
    const href = `v1/tasks/${task.taskid}/export?${new URLSearchParams({ format, ...query, partial: 'true' })}`;
    return h('a', { class: 'button', href, download: true }, name);
  });
  return h('p', { class: 'downloads' }, h('span', {}, label), links);
}

function group(task: TaskInfo, title: string, types: Types, query: Query): Child {
  const total = types.reduce((sum, { items }) => sum + items, 0);
  const size = (items: number): Child => !query.run && note(` ${counted(items, 'item')}`);
  if (types.length <= 1) return row(task, [title, size(total)], query);
  return [
    h('h3', {}, title),
    types.map(({ type, items }) => row(task, [type, size(items)], { ...query, type })),
    row(task, ['All types', size(total)], query, NOT_TABLES),
  ];
}

function storedRows(task: TaskInfo, types: Types): Child {
  const { run, held } = task;
  const stored = types.length > 0 && [
    group(task, 'All runs', types, {}),
    run > 1 && group(task, `Run ${run} only`, types, { run: `${run}` }),
  ];
  const waiting = !!held && row(task, ['Held', note(` ${counted(held, 'item')}`)], { held: 'true' }, NOT_TABLES);
  return stored || waiting ? [stored, waiting] : h('p', {}, 'Redis holds no items of this task.');
}

export async function offerItems(task: TaskInfo): Promise<void> {
  const closed = new AbortController();
  const fill = async (place: HTMLElement, query: Query, draw: (types: Types) => Child): Promise<void> => {
    morph(place, stack(note('Counting the items…')));
    const path = `v1/tasks/${task.taskid}/types?${new URLSearchParams(query)}`;
    const content = await readSlow<{ types: Types }>(path, closed.signal).then(
      ({ types }) => draw(types),
      (error) => notice('bad', sentence(error)),
    );
    morph(place, stack(content));
  };
  // Only when asked, since the server holds every key while it finds them.
  const offerCurrent = () => fill(current, CURRENT, (types) => group(task, 'Current items', types, CURRENT));
  const current: HTMLElement = stack(
    h(
      'p',
      { class: 'downloads' },
      h('span', {}, 'The latest version of each item'),
      button('Current items', offerCurrent),
    ),
  );
  const stored = stack();
  show(
    `Download the items of task ${task.taskid}`,
    current,
    task.itemsLeave &&
      notice('warn', 'Items that the sinks have taken have left Redis, and will not be in the files below.'),
    stored,
  ).addEventListener('close', () => closed.abort());
  await fill(stored, {}, (types) => storedRows(task, types));
}
