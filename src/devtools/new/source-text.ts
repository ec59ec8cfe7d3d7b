const WIDTH = 120;
const INDENT = '  ';

const unicodeEscape = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;

/** Text as a JavaScript string. What can't be seen in an editor is escaped. */
function quote(text: string): string {
  const inner = JSON.stringify(text)
    .slice(1, -1)
    .replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, unicodeEscape);
  return `'${inner.replace(/\\.|'/g, (found) => ({ '\\"': '"', "'": "\\'" })[found] ?? found)}'`;
}

/** A value as the JavaScript that gives it, on one line. Text from a page reaches generated code only this way. */
export function literal(value: unknown): string {
  if (typeof value === 'string') return quote(value);
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  if (!value || typeof value !== 'object' || value instanceof RegExp) return String(value);
  const members = properties(value);
  return members.length ? `{ ${members.join(', ')} }` : '{}';
}

export const propertyName = (name: string): string => (/^[a-z_$][\w$]*$/i.test(name) ? name : quote(name));

/** The `name: value` of each member that is set. */
export function properties(object: object): string[] {
  return Object.entries(object).flatMap(([name, value]) =>
    value === undefined ? [] : `${propertyName(name)}: ${literal(value)}`,
  );
}

export const indent = (text: string): string => text.replace(/^(?=.)/gm, INDENT);

export const block = (open: string, lines: string[], close: string): string =>
  [open, ...lines.map(indent), close].join('\n');

/** As `literal`, but over several lines where one would be too long. */
export function wrappedLiteral(value: unknown, room = WIDTH - 20): string {
  const line = literal(value);
  if (line.length <= room || !value || typeof value !== 'object' || value instanceof RegExp) return line;
  const inner = (member: unknown): string => `${wrappedLiteral(member, room - INDENT.length)},`;
  if (Array.isArray(value)) return block('[', value.map(inner), ']');
  const members = Object.entries(value).map(([name, member]) => `${propertyName(name)}: ${inner(member)}`);
  return block('{', members, '}');
}
