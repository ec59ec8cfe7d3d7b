import type { ChangeReading } from '../../readings.js';
import { read } from '../api.js';
import { type Child, h } from '../dom.js';
import { count } from '../format.js';
import { show } from '../overlays.js';
import { badge, empty, facts, note, panel, table } from '../parts.js';
import type { Tab } from '../view.js';

const VALUES_IN_ROW = 3;

function difference({ before, now }: ChangeReading['values'][number]): Child {
  return [
    before !== undefined && h('del', {}, before || '""'),
    before !== undefined && now !== undefined && ' → ',
    now !== undefined && h('ins', {}, now || '""'),
  ];
}

function summary({ values }: ChangeReading): Child {
  return values
    .slice(0, VALUES_IN_ROW)
    .map((value) => h('div', { class: 'difference' }, note(`${value.field} `), difference(value)));
}

function viewButton({ change, key, run, values }: ChangeReading): Child {
  const all = (): Child =>
    facts(values.map((value) => [value.field, h('span', { class: 'difference' }, difference(value))]));
  return h('button', { type: 'button', onclick: () => show(`${key} was ${change} in run ${run}`, all()) }, 'View');
}

export const changesTab: Tab = async (id) => {
  const changes = await read<ChangeReading[]>(`tasks/${id}/changes`);
  return ({ task }) => {
    if (!changes.length) {
      return panel(
        'Changes',
        null,
        empty('No changes are kept. A spider finds them with:', "itemKey: ['sku'], changes: true"),
      );
    }
    const counts = Object.entries(task.changes ?? {})
      .sort()
      .map(([kind, total]) => `${count(total)} ${kind}`);
    const tools = [
      note(`run ${task.run}: ${counts.join(', ') || 'no change'}`),
      h('a', { class: 'button', href: `api/tasks/${id}/changes.jsonl`, download: true }, 'Download all'),
    ];
    const listing = table(changes, () => 'change', [
      { title: 'Run', cell: ({ run }) => count(run), style: 'number wide' },
      { title: 'Change', cell: ({ change }) => badge(change) },
      { title: 'Key', cell: ({ key }) => key, style: 'value' },
      { title: 'Values', cell: summary, style: 'fill value' },
      { title: '', cell: viewButton, style: 'action' },
    ]);
    return panel('Latest changes', tools, listing);
  };
};
