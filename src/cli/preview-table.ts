import type { Item } from '../spider/context.js';
import { redacted } from '../util/redaction.js';
import { table } from './terminal.js';

const ROWS = 5;
const CELL_WIDTH = 40;
const LINE_WIDTH = 120;

/** The first items, a row each. If that is too wide to read, a column each. */
export function previewTable(items: Item[]): string {
  const names = Object.keys(items[0] ?? {});
  const rows = items.slice(0, ROWS).map((item) => names.map((name) => cellText(name, item[name])));
  const across = table([names, ...rows]);
  const fits = across.split('\n').every((line) => line.length <= LINE_WIDTH);
  return fits ? across : table(names.map((name, at) => [name, ...rows.slice(0, 3).map((row) => row[at] ?? '')]));
}

function cellText(name: string, value: unknown): string {
  const whole = redacted(Array.isArray(value) ? JSON.stringify(value) : String(value ?? '-'));
  const characters = [...(name === 'url' ? whole.replace(/^\w+:\/\/[^/]+/, '') : whole).replace(/\s+/g, ' ')];
  return characters.length > CELL_WIDTH ? `${characters.slice(0, CELL_WIDTH - 1).join('')}…` : characters.join('');
}
