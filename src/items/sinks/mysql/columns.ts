import { hash as digest } from 'node:crypto';
import { isHoldable } from './address.js';
import { type Kind, type Value, wider } from './values.js';

export const ID_COLUMN = '_id';
export const KEY_COLUMN = '_key';

/** What the sink keeps in the comment of a column that it made. A column with no note is the user's. */
export interface Note {
  kind: Kind;
  /** The hash of the field's name, which may be too long for a comment. */
  hash: string;
  field: string;
  /** The column has just become text, and its old values are still spelt as SQL spells this kind. */
  was?: Kind;
}

export interface Column {
  name: string;
  /** As the server gives it; empty for a column that is not made yet. */
  type: string;
  note?: Note;
}

interface Plan {
  byField: Map<string, Column>;
  added: Required<Column>[];
  changed: Required<Column>[];
}

const NOTE_PREFIX = 'crawl-cluster:';

export const hashOf = (text: string): string => digest('sha256', text);

/** Comments can't hold emoji, so those are escaped. */
export function commentOf(note: Note): string {
  const json = JSON.stringify(note).replace(/[\ud800-\udfff]/g, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
  return NOTE_PREFIX + json;
}

export function noteOf(comment: string): Note | undefined {
  return comment.startsWith(NOTE_PREFIX) ? JSON.parse(comment.slice(NOTE_PREFIX.length)) : undefined;
}

/** Finds each field its column, and says what the table needs before it can hold these items. */
export function planColumns(columns: Column[], items: Map<string, Value>[]): Plan {
  const kinds = new Map<string, Kind>();
  for (const values of items) {
    for (const [field, { kind }] of values) kinds.set(field, wider(kinds.get(field) ?? 'empty', kind));
  }
  const plan: Plan = { byField: new Map(), added: [], changed: [] };
  const taken = new Set([ID_COLUMN, KEY_COLUMN, ...columns.map(({ name }) => folded(name))]);
  const unclaimed = new Set(columns.filter(({ note }) => !note));
  for (const [field, kind] of kinds) {
    const hash = hashOf(field).slice(0, 12);
    let column =
      columns.find(({ note }) => note?.hash === hash) ??
      [...unclaimed].find(
        ({ name }) => name === field || (!kinds.has(name) && name.toLowerCase() === field.toLowerCase()),
      );
    if (!column) {
      const name = isHoldable(field) && !taken.has(folded(field)) ? field : standIn(field, hash);
      const added = { name, type: '', note: { kind, hash, field: field.slice(0, 150) } };
      taken.add(folded(name));
      plan.added.push(added);
      column = added;
    } else if (column.note) {
      const { note } = column;
      const needed = wider(note.kind, kind);
      const was = needed === 'text' && (note.kind === 'boolean' || note.kind === 'time') ? note.kind : note.was;
      if (needed !== note.kind || was) plan.changed.push({ ...column, note: { ...note, kind: needed, was } });
    }
    unclaimed.delete(column);
    plan.byField.set(field, column);
  }
  return plan;
}

/** Equal for any two names that a server might take for one. */
function folded(name: string): string {
  return name.normalize('NFD').replace(/\p{M}/gu, '').toUpperCase().toLowerCase();
}

function standIn(field: string, hash: string): string {
  return `${[...field]
    .map((char) => (isHoldable(char) ? char : '_'))
    .join('')
    .slice(0, 51)}_${hash}`;
}
