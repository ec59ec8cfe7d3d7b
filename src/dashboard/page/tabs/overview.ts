import type { Breakdown, Run } from '../../../api/schemas.js';
import { read } from '../api.js';
import { type Child, h } from '../dom.js';
import { count, counted, fromNow, sentence } from '../format.js';
import { badge, bar, type Column, empty, note, numbers, panel, table } from '../parts.js';
import type { Tab } from '../view.js';

const NO_PAGE = 'No page has been fetched yet.';

function bars<Row>(rows: Row[], value: (row: Row) => number): Column<Row> {
  const most = Math.max(...rows.map(value));
  return { title: '', cell: (row) => bar({ running: value(row) }, most), style: 'share wide' };
}

function runsPanel(runs: Run[]): Child {
  const account = ({ state, complete, reason, causes, startedAt, warnings }: Run): Child => [
    badge(state),
    state === 'finished' && complete === false && [' ', badge('incomplete')],
    startedAt && h('time', { class: 'note', title: new Date(startedAt).toLocaleString() }, ` ${fromNow(startedAt)}`),
    [reason, ...[...causes, ...warnings].map(({ message }) => !reason?.includes(message) && message)].map(
      (text) => text && h('div', { class: 'cause' }, sentence(text)),
    ),
  ];
  const listing = table(runs, ({ run }) => run, [
    { title: 'Run', cell: ({ run }) => count(run), style: 'number' },
    { title: 'Outcome', cell: account, style: 'fill' },
    bars(runs, ({ items }) => items),
    numbers('Pages', ({ pages }) => pages, 'wide'),
    numbers('New pages', ({ newPages }) => newPages, 'wide'),
    numbers('Items', ({ items }) => items),
    numbers('Failed', ({ failures }) => failures, 'alarm'),
    numbers('Warnings', ({ warnings }) => warnings.length, 'wide'),
  ]);
  return panel(
    'Runs',
    note(`${counted(runs.length, 'run')}, newest first`),
    runs.length ? listing : empty('It has not run yet.'),
  );
}

function breakdownPanel(title: string, column: string, rows: Breakdown['routes']): Child {
  const listing = table(rows, ({ name }) => name, [
    { title: column, cell: ({ name }) => name, style: 'name fill' },
    bars(rows, ({ pages }) => pages),
    numbers('Pages', ({ pages }) => pages),
    numbers('Items', ({ items }) => items),
    numbers('Ever failed', ({ failures }) => failures),
  ]);
  return panel(
    title,
    note(`${count(rows.length)} in all runs, with failures that were fixed since`),
    rows.length ? listing : empty(NO_PAGE),
  );
}

function categoriesPanel(rows: Breakdown['categories']): Child {
  const listing = table(rows, ({ name }) => name, [
    { title: 'Category', cell: ({ name }) => name, style: 'name fill' },
    bars(rows, ({ fetched }) => fetched),
    numbers('Fetched', ({ fetched }) => fetched),
    numbers('New', (row) => row.new),
  ]);
  const advice = empty(
    'To count pages by part of the site, give requests a category.',
    "follow('nav a', ({ text }) => ({ category: text }))",
  );
  return panel(
    'Categories',
    rows.length > 0 && note(`the ${count(rows.length)} largest of all runs`),
    rows.length ? listing : advice,
  );
}

export const overviewTab: Tab = async ({ taskid: id }) => {
  const [{ routes, hosts, categories }, { runs }] = await Promise.all([
    read<Breakdown>(`v1/tasks/${id}/breakdown`),
    read<{ runs: Run[] }>(`v1/tasks/${id}/runs`),
  ]);
  return () => [
    runsPanel(runs),
    h('div', { class: 'pair' }, breakdownPanel('Routes', 'Route', routes), breakdownPanel('Hosts', 'Host', hosts)),
    categoriesPanel(categories),
  ];
};
