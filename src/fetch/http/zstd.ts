import { setImmediate as nextTurn } from 'node:timers/promises';
import { Decompress } from 'fzstd';
import xxhash, { type XXHashAPI } from 'xxhash-wasm';
import { FailRequest } from '../../util/errors.js';
import { Input } from './input.js';

const FRAME_MAGIC = 0xfd2fb528;
/** Without its last four bits, which may be anything. */
const SKIPPABLE_MAGIC = 0x184d2a5;
const REPEATED_BYTE_BLOCK = 1;
/** The limit for HTTP (RFC 9659), which Chromium keeps too. */
const MAX_WINDOW_BYTES = 8 * 2 ** 20;

let hashes: Promise<XXHashAPI> | undefined;

/**
 * Decodes zstd (RFC 8878), which Node 20 can't. The library unpacks all that it is given at once, in a window as large
 * as the frame asks for. So each frame's header is checked here, and its blocks are handed over one at a time.
 */
export async function* unzstd(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const iterator = chunks[Symbol.asyncIterator]();
  const input = new Input(iterator, 'zstd');
  try {
    while (await input.has(1)) {
      const magic = await input.take(4);
      if (magic.readUInt32LE() === FRAME_MAGIC) yield* frame(magic, input);
      else if (magic.readUInt32LE() >>> 4 === SKIPPABLE_MAGIC) await input.skip((await input.take(4)).readUInt32LE());
      else throw new Error('the body is not zstd, though its Content-Encoding says so');
    }
  } finally {
    await iterator.return?.();
  }
}

async function* frame(magic: Buffer, input: Input): AsyncIterable<Buffer> {
  const descriptor = await input.take(1);
  const flags = descriptor.readUInt8();
  const isOneSegment = (flags & 0x20) !== 0;
  const window = await input.take(isOneSegment ? 0 : 1);
  const dictionary = await input.take([0, 1, 2, 4][flags & 3] ?? 0);
  const size = await input.take([Number(isOneSegment), 2, 4, 8][flags >> 6] ?? 0);
  const windowBytes = isOneSegment
    ? size.reduceRight((sum, byte) => 256 * sum + byte, 0)
    : windowSize(window.readUInt8());
  if (windowBytes > MAX_WINDOW_BYTES) throw new FailRequest("the zstd body's window is past the limit of 8 MB");
  if (dictionary.some(Boolean)) throw new FailRequest('the zstd body needs a dictionary that was not sent');

  hashes ??= xxhash();
  const hash = flags & 4 ? (await hashes).create64() : undefined;
  const output: Buffer[] = [];
  const decoder = new Decompress((bytes) => output.push(Buffer.from(bytes)));
  decoder.push(Buffer.concat([magic, descriptor, window, dictionary, size]));
  for (let isLast = false; !isLast; ) {
    const header = await input.take(3);
    const bits = header.readUIntLE(0, 3);
    isLast = (bits & 1) === 1;
    const contentBytes = ((bits >> 1) & 3) === REPEATED_BYTE_BLOCK ? 1 : bits >> 3;
    const content = await input.take(contentBytes);
    const checksum = await input.take(isLast && hash ? 4 : 0);
    decoder.push(Buffer.concat([header, content, checksum]), isLast);
    for (const bytes of output) hash?.update(bytes);
    if (isLast && hash && BigInt.asUintN(32, hash.digest()) !== BigInt(checksum.readUInt32LE())) {
      throw new Error('the zstd body is damaged: its checksum is wrong');
    }
    yield* output.splice(0);
    // One chunk may hold thousands of blocks, which must not hold up the process.
    await nextTurn();
  }
}

function windowSize(descriptor: number): number {
  return 2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8);
}
