import type { TaskInfo } from '../../../cluster/client/task-view.js';
import { PERIODS_KEPT } from '../../../frontier/history.js';
import type { ItemChange } from '../../../items/changes/change.js';
import { CHANGE_KINDS } from '../../../store/change.js';
import { readLines, readText } from '../api.js';
import { compare, type Difference, drawDifference, type Room } from '../difference.js';
import { type Child, h } from '../dom.js';
import { count, counted } from '../format.js';
import { show } from '../overlays.js';
import { badge, choice, downloadAll, empty, emptyPanel, facts, note, panel, table } from '../parts.js';
import { readFields, readMember, readTexts } from '../values.js';
import type { Tab } from '../view.js';

const CHANGES_SHOWN = 100;
const VALUES_IN_ROW = 3;
const ROOM: Record<'row' | 'dialog', Room> = { row: { own: 60, common: 24 }, dialog: { own: 10_000, common: 500 } };

interface Row extends Pick<ItemChange, 'change' | 'run'> {
  key: string;
  /** The fields that changed, or all those of an item that was added or removed. */
  values: (Difference & { field: string })[];
}

/** A filter that few changes match reads the whole log, so its rows are read again only when the log has grown. */
let lastRead: { version: string; rows: Row[] } | undefined;

function parseRow(line: string): Row {
  const { change, run, fields }: ItemChange = JSON.parse(line);
  const [old, now] = [readFields(readMember(line, 'before')), readFields(readMember(line, 'item'))];
  const names = change === 'changed' ? fields : [...old.keys(), ...now.keys()];
  const values = names.map((field) => ({ field, ...compare(old.get(field), now.get(field)) }));
  return { change, run, key: [...readTexts(readMember(line, 'key')).values()].join(', '), values };
}

function summary({ values }: Row): Child {
  const shown = values
    .slice(0, VALUES_IN_ROW)
    .map((value) => h('div', {}, note(`${value.field} `), drawDifference(value, ROOM.row)));
  return [shown, values.length > VALUES_IN_ROW && note(`and ${counted(values.length - VALUES_IN_ROW, 'more field')}`)];
}

function viewButton({ change, key, run, values }: Row): Child {
  const all = (): Child => facts(values.map((value) => [value.field, drawDifference(value, ROOM.dialog)]));
  return h('button', { type: 'button', onclick: () => show(`${key} was ${change} in run ${run}`, all()) }, 'View');
}

function describeLatestRun({ run, changes, held }: TaskInfo): string {
  const counts = CHANGE_KINDS.flatMap((kind) => (changes ? `${count(changes[kind])} ${kind}` : []));
  if (held) counts.push(`${counted(held, 'held item')} not compared yet`);
  return `run ${run}: ${counts.join(', ') || 'no change'}`;
}

export const changesTab: Tab = async (task, screen) => {
  const { taskid, run, held } = task;
  const path = `v1/tasks/${taskid}/changes`;
  const newest = await readText(`${path}?last=1`);
  if (!newest) {
    return () =>
      held
        ? emptyPanel('Changes', `None yet: ${describeLatestRun(task)}. See them under Items.`)
        : emptyPanel('Changes', 'No changes are kept. A spider finds them with:', "itemKey: ['sku'], changes: true");
  }
  const filter = screen.filters.changes.get(taskid) ?? {};
  const chosen = Object.entries(filter).filter(([, value]) => value);
  const filtered = `${path}?${new URLSearchParams(chosen)}`;
  const workbook = `${path}/export?${new URLSearchParams([...chosen, ['format', 'xlsx']])}`;
  const version = filtered + newest;
  const rows =
    lastRead?.version === version
      ? lastRead.rows
      : (await readLines(`${filtered}&last=${CHANGES_SHOWN}`)).reverse().map(parseRow);
  lastRead = { version, rows };

  const choose = (name: 'kind' | 'run') => (value: string) => {
    screen.filters.changes.set(taskid, { ...screen.filters.changes.get(taskid), [name]: value });
    return screen.refresh();
  };
  const runs = Array.from({ length: Math.min(run, PERIODS_KEPT.run) }, (_, at) => `${run - at}`);
  return () =>
    panel(
      'Latest changes',
      [
        note(describeLatestRun(task)),
        choice('Kind', CHANGE_KINDS, filter.kind, choose('kind')),
        choice('Run', runs, filter.run, choose('run')),
        downloadAll(filtered, `task-${taskid}-changes.jsonl`),
        h('a', { class: 'button', href: workbook, download: true }, 'Excel'),
      ],
      rows.length
        ? table(rows, () => 'change', [
            { title: 'Run', cell: ({ run }) => count(run), style: 'number wide' },
            { title: 'Change', cell: ({ change }) => badge(change) },
            { title: 'Key', cell: ({ key }) => key, style: 'value' },
            { title: 'Values', cell: summary, style: 'fill values' },
            { title: '', cell: viewButton, style: 'action' },
          ])
        : empty('No change matches the filter.'),
      rows.length === CHANGES_SHOWN &&
        h('footer', {}, note(`These are the latest ${CHANGES_SHOWN}. Choose a kind or a run to see others.`)),
    );
};
