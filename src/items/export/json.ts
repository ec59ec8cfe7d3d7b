import { createReadStream } from 'node:fs';
import { InputError } from '../../util/errors.js';
import { BatchFile, type BatchFormat } from './batch-file.js';
import type { Format, OutputItem } from './output.js';

/** A batch of large items would not fit in one string. */
const CHUNK_LENGTH = 1 << 18;
const TAIL_BYTES = 4096;

/** JSON leaves these raw, yet terminals obey DEL and C1, and some readers end a line at the two separators. */
const UNSAFE = /[\x7f-\x9f\u2028\u2029]/g;

const escapeUnsafe = (json: string): string =>
  json.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

type Json = Pick<OutputItem, 'json'>;

function* joinInChunks(items: readonly Json[], entry: (json: string, index: number) => string, end = '') {
  let chunk = '';
  for (const [index, { json }] of items.entries()) {
    chunk += entry(escapeUnsafe(json), index);
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk + end;
}

export const formatLines = (items: readonly Json[]): Iterable<string> => joinInChunks(items, (json) => `${json}\n`);

/** A file's whole lines, in batches. */
export async function* readLines(path: string): AsyncIterable<string[]> {
  let rest = '';
  for await (const chunk of createReadStream(path, 'utf8') as AsyncIterable<string>) {
    const lines = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield lines;
  }
}

/** Spools have this format too. */
export const LINES: BatchFormat = { resumeAt: (_, size) => size, text: formatLines, empty: '' };

/** Each batch replaces the closing bracket and adds its own, so the file is whole between batches. */
const ARRAY: BatchFormat = {
  async resumeAt(file, size, path) {
    const length = Math.min(size, TAIL_BYTES);
    const { buffer } = await file.read(Buffer.alloc(length), 0, length, size - length);
    const tail = buffer.toString('latin1');
    if (length === size && /^\s*(\[\s*\]\s*)?$/.test(tail)) return 0;
    const bracket = tail.search(/\s*\]\s*$/);
    if (bracket >= 0) return size - length + bracket;
    throw new InputError(`${path} is no longer a JSON array, so it can't be continued; move it, or name another file`);
  },
  text: (items, offset) =>
    joinInChunks(items, (json, index) => `${offset + index === 0 ? '[' : ','}\n${json}`, '\n]\n'),
  empty: '[]\n',
};

export const openJsonLines: Format = (path, kv) => BatchFile.open(path, LINES, kv);
export const openJsonArray: Format = (path, kv) => BatchFile.open(path, ARRAY, kv);
