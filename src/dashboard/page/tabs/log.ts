import type { LogLine } from '../../../cluster/monitoring/log-line.js';
import { readLines } from '../api.js';
import { type Child, h } from '../dom.js';
import { clock } from '../format.js';
import { empty, emptyPanel, matches, note, panel, searchBox } from '../parts.js';
import type { Tab } from '../view.js';

const LINES_SHOWN = 300;

const fieldsText = ({ fields }: LogLine): string =>
  Object.entries(fields)
    .map(([name, value]) => `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`)
    .join('  ');

function row(line: LogLine): Child {
  const { time, level, worker, msg } = line;
  return h(
    'li',
    {},
    h('time', { title: new Date(time).toLocaleString() }, clock(time)),
    h('span', { class: `level ${level}` }, level),
    h('span', { class: 'worker' }, worker),
    h('span', { class: 'message' }, msg, ' ', note(fieldsText(line))),
  );
}

export const logTab: Tab = async ({ taskid: id }, screen) => {
  const lines = (await readLines(`v1/tasks/${id}/logs?last=${LINES_SHOWN}`))
    .reverse()
    .map((line): LogLine => JSON.parse(line));
  return () => {
    if (!lines.length)
      return emptyPanel('Log', 'Nothing has been logged. Retries, failures and what handlers log appear here.');
    const search = screen.filters.logSearches.get(id) ?? '';
    const shown = lines.filter((line) => matches(search, line.level, line.worker, line.msg, fieldsText(line)));
    const box = searchBox('Filter by level, worker or text', search, (text) => {
      screen.filters.logSearches.set(id, text);
      screen.redraw();
    });
    // The key makes a new list for a new filter, since one that is scrolled would be frozen as it is.
    const list = h('ol', { class: 'log', tabindex: 0, 'data-freeze': 'feed', 'data-key': search }, shown.map(row));
    return panel(
      'Log',
      [note(lines.length < LINES_SHOWN ? 'newest first' : `the last ${LINES_SHOWN} lines, newest first`), box],
      shown.length ? list : empty('No line matches the filter.'),
    );
  };
};
