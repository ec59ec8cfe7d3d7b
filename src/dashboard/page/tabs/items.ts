import type { ItemReading } from '../../readings.js';
import { read } from '../api.js';
import { type Child, h } from '../dom.js';
import { show } from '../overlays.js';
import { type Column, empty, facts, note, panel, table } from '../parts.js';
import type { Tab } from '../view.js';

const COLUMNS = 6;

function listing(items: ItemReading[]): Child {
  const names = [...new Set(items.flatMap(({ fields }) => fields.map(([name]) => name)))].slice(0, COLUMNS);
  const columns = names.map(
    (title): Column<ItemReading> => ({
      title,
      cell: ({ fields }) => fields.find(([name]) => name === title)?.[1],
      style: 'value',
    }),
  );
  const viewButton = ({ run, fields }: ItemReading): Child =>
    h('button', { type: 'button', onclick: () => show(`An item of run ${run}`, facts(fields)) }, 'View');
  return table(items, () => 'item', [...columns, { title: '', cell: viewButton, style: 'action' }]);
}

export const itemsTab: Tab = async (id) => {
  const items = await read<ItemReading[]>(`tasks/${id}/items`);
  const types = [...new Set(items.map(({ type }) => type))].sort();
  return () => {
    if (!items.length)
      return panel('Recent items', null, empty('No items yet. They appear here as handlers emit them.'));
    return types.map((type) =>
      panel(
        types.length > 1 ? `Recent items: ${type}` : 'Recent items',
        note('newest first'),
        listing(items.filter((item) => item.type === type)),
      ),
    );
  };
};
