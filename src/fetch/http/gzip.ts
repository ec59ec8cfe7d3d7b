import { constants, crc32, createInflateRaw } from 'node:zlib';
import { Input } from './input.js';

const MAGIC = 0x1f8b;
const DEFLATE = 8;
const HAS = { headerCrc: 2, extra: 4, name: 8, comment: 16 };

/**
 * Decodes gzip (RFC 1952), and ignores what follows it, such as a comment that a cache has added.
 * Node's own decoder fails on such bytes, and loses the last of its output as it does.
 */
export async function* gunzip(chunks: AsyncIterable<Buffer>, contentLength?: number): AsyncIterable<Buffer> {
  const iterator = chunks[Symbol.asyncIterator]();
  const input = new Input(iterator, 'gzip');
  try {
    if ((await input.take(2)).readUInt16BE() !== MAGIC) throw notGzip();
    for (let more = true; more; ) {
      await skipHeader(input);
      let [checksum, size] = [0, 0];
      for await (const chunk of inflated(input)) {
        checksum = crc32(chunk, checksum);
        size += chunk.length;
        yield chunk;
      }
      // As in a browser, the trailer may be missing. The reply itself reports a connection that was cut.
      if (!(await input.has(8))) return;
      const trailer = await input.take(8);
      if (trailer.readUInt32LE() !== checksum || trailer.readUInt32LE(4) !== size % 2 ** 32) {
        throw new Error('the gzip body is damaged: its checksum is wrong');
      }
      const goesOn = await input.has(2).catch((error) => {
        // Some servers state the length from before compression. The checksum has shown that nothing is missing.
        if (size !== contentLength) throw error;
      });
      more = !!goesOn && (await input.take(2)).readUInt16BE() === MAGIC;
    }
  } finally {
    // Not awaited: it queues behind a read that may be waiting for the server.
    iterator.return?.().catch(() => {});
  }
}

const notGzip = (): Error => new Error('the body is not gzip, though its Content-Encoding says so');

async function skipHeader(input: Input): Promise<void> {
  const [method, flags = 0] = await input.take(8);
  if (method !== DEFLATE) throw notGzip();
  if (flags & HAS.extra) await input.skip((await input.take(2)).readUInt16LE());
  for (const text of [HAS.name, HAS.comment]) {
    if (flags & text) while ((await input.take(1)).readUInt8() !== 0);
  }
  if (flags & HAS.headerCrc) await input.skip(2);
}

/** Inflates one deflate stream, and leaves what follows it in `input`. */
async function* inflated(input: Input): AsyncIterable<Buffer> {
  const inflater = createInflateRaw({ finishFlush: constants.Z_SYNC_FLUSH });
  let last: Buffer = Buffer.alloc(0);
  let given = 0;
  const feed = (error?: Error | null): void => {
    // The inflater leaves bytes unused only at the stream's end.
    if (error || inflater.destroyed || inflater.bytesWritten < given) return;
    input.takeSome().then(
      (chunk) => {
        if (!chunk) return void inflater.end();
        last = chunk;
        given += chunk.length;
        inflater.write(chunk, feed);
      },
      (cause) => inflater.destroy(cause),
    );
  };
  feed();
  yield* inflater;
  input.putBack(last.subarray(last.length - (given - inflater.bytesWritten)));
}
