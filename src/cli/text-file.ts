import { readFileSync } from 'node:fs';
import { decode } from '../html/charset.js';
import { InputError, readMessage } from '../util/errors.js';

/** A file that a user saved, decoded as a browser would decode it. */
export function readTextFile(path: string): string {
  try {
    return decode(readFileSync(path), 'text/plain');
  } catch (error) {
    throw new InputError(`can't read ${path} (${readMessage(error).split(',')[0]}); check its path`);
  }
}
