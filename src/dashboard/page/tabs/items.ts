import { readLines } from '../api.js';
import type { Child } from '../dom.js';
import { count } from '../format.js';
import { show } from '../overlays.js';
import { button, type Column, downloadAll, emptyPanel, facts, note, panel, table } from '../parts.js';
import { readMember, readTexts } from '../values.js';
import type { Tab } from '../view.js';

const ITEMS_SHOWN = 30;
const HELD_SHOWN = 100;
const COLUMNS = 6;

interface Row {
  run: number;
  type: string;
  fields: Map<string, string>;
}

function itemsPanel(title: string, items: Row[], order: string, download?: Child): Child {
  const names = [...new Set(items.flatMap(({ fields }) => [...fields.keys()]))];
  const columns = names
    .slice(0, COLUMNS)
    .map((name): Column<Row> => ({ title: name, cell: ({ fields }) => fields.get(name), style: 'value' }));
  const viewButton = ({ run, fields }: Row): Child =>
    button('View', () => show(`An item of run ${run}`, facts([...fields])));
  const hidden = names.length > COLUMNS ? ` · ${COLUMNS} of ${count(names.length)} fields; View shows all` : '';
  return panel(
    title,
    [note(order + hidden), download],
    table(items, () => 'item', [...columns, { title: '', cell: viewButton, style: 'action' }]),
  );
}

const readRows = async (path: string): Promise<Row[]> =>
  (await readLines(path)).map((line) => ({ ...JSON.parse(line), fields: readTexts(readMember(line, 'item')) }));

function panelsByType(title: string, items: Row[], order: string, download?: () => Child): Child {
  const types = [...new Set(items.map(({ type }) => type))].sort();
  return types.map((type) =>
    itemsPanel(
      types.length > 1 ? `${title}: ${type}` : title,
      items.filter((item) => item.type === type),
      order,
      download?.(),
    ),
  );
}

export const itemsTab: Tab = async ({ taskid, held = 0 }) => {
  const path = `v1/tasks/${taskid}`;
  const [recent, waiting] = await Promise.all([
    readRows(`${path}/items?last=${ITEMS_SHOWN}`).then((rows) => rows.reverse()),
    held ? readRows(`${path}/items?held=true&limit=${HELD_SHOWN}`) : [],
  ]);
  const share = `${waiting.length < held ? `the first ${count(waiting.length)} of ` : ''}${count(held)} held`;
  return () => {
    if (!recent.length && !held)
      return emptyPanel('Recent items', 'No items yet. They appear here as handlers emit them.');
    return [
      panelsByType('Held items', waiting, share, () =>
        downloadAll(`${path}/export?held=true`, `task-${taskid}-held.jsonl`),
      ),
      panelsByType('Recent items', recent, 'newest first'),
    ];
  };
};
