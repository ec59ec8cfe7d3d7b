import { randomUUID } from 'node:crypto';
import { InputError } from '../spider/errors.js';

const BIGINT_MARK = randomUUID();
const MARKED_BIGINT = new RegExp(`"${BIGINT_MARK}(-?\\d+)"`, 'g');

/** An item as JSON, with a BigInt written out as a number. The text also frees the page that its strings came from. */
export function serialise(item: unknown, maxBytes: number): string {
  const json = JSON.stringify(item, (_, value) => (typeof value === 'bigint' ? BIGINT_MARK + value : value));
  if (!json?.startsWith('{') || item instanceof Promise) {
    throw new InputError('emit takes one object, such as { title }; await a promise, and emit a list one by one');
  }
  const text = json.replace(MARKED_BIGINT, '$1');
  const bytes = Buffer.byteLength(text);
  if (bytes <= maxBytes) return text;
  throw new InputError(
    `an item of ${bytes} bytes is past the item size limit of ${maxBytes} (maxItemBytes); emit less, or raise it`,
  );
}
