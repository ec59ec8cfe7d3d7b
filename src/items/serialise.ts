import { randomUUID } from 'node:crypto';
import { InputError } from '../spider/errors.js';

const BIGINT_MARK = randomUUID();
const MARKED_BIGINT = new RegExp(`"${BIGINT_MARK}(-?\\d+)"`, 'g');

function jsonOf(root: unknown, change?: (value: unknown) => unknown): string {
  return JSON.stringify(root, (_, value) => {
    if (typeof value === 'bigint') return BIGINT_MARK + value;
    return change ? change(value) : value;
  }).replace(MARKED_BIGINT, '$1');
}

/** An item as JSON, with a BigInt written out as a number. The text also frees the page that its strings came from. */
export function serialise(item: object, maxBytes = Number.POSITIVE_INFINITY): string {
  const text = jsonOf(item);
  const bytes = Buffer.byteLength(text);
  if (bytes <= maxBytes) return text;
  throw new InputError(
    `an item of ${bytes} bytes is past the item size limit of ${maxBytes} (maxItemBytes); emit less, or raise it`,
  );
}

/** JSON that is the same whatever order the fields were set in, at any depth. */
export function canonical(root: object): string {
  return jsonOf(root, (value) =>
    typeof value === 'object' && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
}
