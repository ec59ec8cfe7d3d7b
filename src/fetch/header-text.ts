import { isUtf8 } from 'node:buffer';

// Plain HTTP gives and takes a header's bytes as Latin-1, where a browser has text, which it sends as UTF-8.

/** Leaves alone what is already text, and bytes that are not UTF-8. */
export function headerText(header: string): string {
  const bytes = Buffer.from(header, 'latin1');
  return bytes.toString('latin1') === header && isUtf8(bytes) ? bytes.toString() : header;
}

export function headerBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}
