import { splitFields } from '../../items/export/fields.js';

const VALUE_LENGTH = 1000;

export const clipped = (text: string): string =>
  text.length > VALUE_LENGTH ? `${text.slice(0, VALUE_LENGTH)}…` : text;

/** One member of a line's object, still as JSON. */
export const readMember = (line: string, name: string): string => splitFields(line).get(name) ?? 'null';

/** An item's fields, still as JSON. */
export const readFields = (item: string): Map<string, string> => (item === 'null' ? new Map() : splitFields(item));

/** An item's fields as text. Only strings are parsed, since parsing would round large integers. */
export function readTexts(item: string): Map<string, string> {
  const fields = [...readFields(item)];
  return new Map(fields.map(([name, json]) => [name, clipped(json.startsWith('"') ? JSON.parse(json) : json)]));
}
