import type { TaskInfo } from '../../cluster/client/task-view.js';
import { readSlow } from './api.js';
import { type Child, h, morph } from './dom.js';
import { counted, sentence } from './format.js';
import { show } from './overlays.js';
import { note, notice } from './parts.js';

const FORMATS = { jsonl: 'JSON Lines', csv: 'CSV', json: 'JSON', xlsx: 'Excel' };
/** For items that may be of several types. */
const NOT_TABLES = Object.entries(FORMATS).filter(([format]) => format.startsWith('json'));

type Types = { type: string; items: number }[];

function rows({ taskid, run: latest, held }: TaskInfo, stored: Types, current: Types): Child {
  const row = (label: Child, query: Record<string, string>, formats = Object.entries(FORMATS)): Child => {
    const links = formats.map(([format, name]) => {
      const href = `v1/tasks/${taskid}/export?${new URLSearchParams({ format, ...query, partial: 'true' })}`;
      return h('a', { class: 'button', href, download: true }, name);
    });
    return h('p', { class: 'downloads' }, h('span', {}, label), links);
  };
  const group = (title: string, types: Types, query: Record<string, string>): Child => {
    if (!types.length) return false;
    const total = types.reduce((sum, { items }) => sum + items, 0);
    const size = (items: number): Child => !query.run && note(` ${counted(items, 'item')}`);
    if (types.length === 1) return row([title, size(total)], query);
    return [
      h('h3', {}, title),
      types.map(({ type, items }) => row([type, size(items)], { ...query, type })),
      row(['All types', size(total)], query, NOT_TABLES),
    ];
  };
  const groups = [
    group('Current items', current, { current: 'true' }),
    group('All runs', stored, {}),
    latest > 1 && group(`Run ${latest} only`, stored, { run: `${latest}` }),
    !!held && row(['Held', note(` ${counted(held, 'item')}`)], { held: 'true' }, NOT_TABLES),
  ];
  return groups.some(Boolean) ? groups : h('p', {}, 'Redis holds no items of this task.');
}

export async function offerItems(task: TaskInfo): Promise<void> {
  const choices = h('div', { class: 'stack' }, note('Counting the items…'));
  const closed = new AbortController();
  show(
    `Download the items of task ${task.taskid}`,
    task.itemsLeave &&
      notice(
        'warn',
        'Items that the sinks have taken have left Redis, and are in no file but that of the current items.',
      ),
    choices,
  ).addEventListener('close', () => closed.abort());
  const count = async (query: string): Promise<Types> =>
    (await readSlow<{ types: Types }>(`v1/tasks/${task.taskid}/types${query}`, closed.signal)).types;
  // A task that does not know its current items refuses, and is offered the others alone.
  const content = await Promise.all([count(''), count('?current=true').catch(() => [])]).then(
    ([stored, current]) => rows(task, stored, current),
    (error) => notice('bad', sentence(error)),
  );
  morph(choices, h('div', { class: 'stack' }, content));
}
