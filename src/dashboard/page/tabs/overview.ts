import type { BreakdownRow } from '../../../cluster/client/task-diagnostics.js';
import type { HistoryReading, HistoryTotals } from '../../readings.js';
import { read } from '../api.js';
import { type Child, h } from '../dom.js';
import { bar, type Column, empty, note, numbers, panel, table } from '../parts.js';
import type { Tab } from '../view.js';

const NO_PAGE = 'No page has been fetched yet.';

function shares<Row>(rows: Row[], value: (row: Row) => number): Column<Row> {
  const most = Math.max(...rows.map(value));
  return { title: '', cell: (row) => bar({ running: value(row) }, most), style: 'share wide' };
}

function breakdownPanel(title: string, column: string, rows: BreakdownRow[]): Child {
  const listing = table(rows, ({ name }) => name, [
    { title: column, cell: ({ name }) => name, style: 'name fill' },
    shares(rows, ({ pages }) => pages),
    numbers('Pages', ({ pages }) => pages),
    numbers('Items', ({ items }) => items),
    numbers('Failed', ({ failures }) => failures, 'alarm'),
  ]);
  return panel(title, note('all runs'), rows.length ? listing : empty(NO_PAGE));
}

function historyTable(column: string, rows: HistoryTotals[]): Child {
  return table(rows, ({ name }) => name, [
    { title: column, cell: ({ name }) => name, style: 'name fill' },
    shares(rows, ({ fetched }) => fetched),
    numbers('Fetched', ({ fetched }) => fetched),
    numbers('New', (row) => row.new),
  ]);
}

export const overviewTab: Tab = async (id) => {
  const [{ routes, hosts }, { runs, categories }] = await Promise.all([
    read<{ routes: BreakdownRow[]; hosts: BreakdownRow[] }>(`tasks/${id}/breakdown`),
    read<HistoryReading>(`tasks/${id}/history`),
  ]);
  const noCategory = empty(
    'To count pages by part of the site, give requests a category.',
    "follow('nav a', ({ text }) => ({ category: text }))",
  );
  return () =>
    h(
      'div',
      { class: 'pair' },
      breakdownPanel('Routes', 'Route', routes),
      breakdownPanel('Hosts', 'Host', hosts),
      panel('Runs', note('newest first'), runs.length ? historyTable('Run', runs) : empty(NO_PAGE)),
      panel('Categories', note('all runs'), categories.length ? historyTable('Category', categories) : noCategory),
    );
};
