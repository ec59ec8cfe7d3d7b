import { type Child, h, svg } from './dom.js';
import { count } from './format.js';

export interface Column<Row> {
  title: string;
  cell(row: Row): Child;
  /** `number` aligns it right, `wide` hides it on a narrow screen, `fill` gives it the spare width. */
  style?: string;
}

export function table<Row>(rows: Row[], rowKey: (row: Row) => string | number, columns: Column<Row>[]): HTMLElement {
  const heads = columns.map(({ title, style }) => h('th', { scope: 'col', class: style }, title));
  const drawCells = (row: Row): Child => columns.map(({ cell, style }) => h('td', { class: style }, cell(row)));
  const body = rows.map((row) => h('tr', { 'data-key': rowKey(row) }, drawCells(row)));
  return h(
    'div',
    { class: 'table', 'data-freeze': true },
    h('table', {}, h('thead', {}, h('tr', {}, heads)), h('tbody', {}, body)),
  );
}

export function numbers<Row>(title: string, value: (row: Row) => number, style = ''): Column<Row> {
  const cell = (row: Row): Child => h('span', { class: value(row) ? 'some' : 'none' }, count(value(row)));
  return { title, cell, style: `number ${style}` };
}

export function panel(title: string, tools: Child, ...content: Child[]): HTMLElement {
  const header = h('header', {}, h('h2', {}, title), h('div', { class: 'tools' }, tools));
  return h('section', { class: 'panel', 'aria-label': title, 'data-key': title }, header, content);
}

/** Says that there is nothing, and what to do about it. */
export function empty(text: string, command?: string): HTMLElement {
  return h('div', { class: 'empty', 'data-key': 'empty' }, h('p', {}, text), command && h('code', {}, command));
}

export const emptyPanel = (title: string, text: string, command?: string): HTMLElement =>
  panel(title, null, empty(text, command));

export const downloadAll = (href: string, download: string): HTMLElement =>
  h('a', { class: 'button', href, download }, 'Download all');

export const note = (...text: Child[]): HTMLElement => h('span', { class: 'note' }, text);

/** Joins the parts that are there with dots, and breaks a line only between them. */
export const dotted = (parts: Child[]): Child =>
  parts.filter(Boolean).map((part, at, all) => h('span', {}, part, at < all.length - 1 && ' · '));

export const notice = (tone: 'bad' | 'warn' | 'plain', ...text: Child[]): HTMLElement =>
  h('p', { class: `notice ${tone}` }, text);

export function button(label: string, onclick: () => unknown, style?: string): HTMLElement {
  return h('button', { type: 'button', 'data-key': label, class: style, onclick }, label);
}

export const badge = (state: string, text = state): HTMLElement => h('span', { class: `badge ${state}` }, text);

/** A bar that is filled from the left by each part in turn, which is coloured by its name. */
export function bar(parts: Record<string, number>, whole: number): SVGElement {
  let filled = 0;
  const rects = Object.entries(parts).map(([name, part]) => {
    const [x, width] = [filled, whole > 0 ? (100 * part) / whole : 0];
    filled += width;
    return svg('rect', { class: name, x: `${x}%`, width: `${width}%`, height: '100%' });
  });
  return svg('svg', { class: 'bar', 'aria-hidden': 'true' }, rects);
}

export function facts(pairs: [name: string, value: Child][]): HTMLElement {
  const known = pairs.filter(([, value]) => value !== undefined && value !== false);
  const rows = known.map(([name, value]) => h('div', { 'data-key': name }, h('dt', {}, name), h('dd', {}, value)));
  return h('dl', { class: 'facts', 'data-freeze': true }, rows);
}

export function searchBox(label: string, value: string, changed: (text: string) => void): HTMLElement {
  const oninput = ({ target }: Event): void => changed((target as HTMLInputElement).value);
  return h('input', { type: 'search', placeholder: label, 'aria-label': label, value, oninput });
}

/** A filter that has one of `values`, or the empty string for all. */
export function choice(
  label: string,
  values: readonly string[],
  chosen: string | undefined,
  changed: (value: string) => unknown,
): HTMLElement {
  const oninput = ({ target }: Event): unknown => changed((target as HTMLSelectElement).value);
  const options = values.map((value) => h('option', { value, selected: value === chosen, 'data-key': value }, value));
  const select = h('select', { 'aria-label': label, oninput }, h('option', { value: '' }, 'all'), options);
  return h('label', { class: 'note', 'data-key': label }, `${label} `, select);
}

export function matches(search: string, ...texts: (string | number)[]): boolean {
  const text = texts.join(' ').toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}
