import { TextDecoder } from 'node:util';
import { constants, createGunzip } from 'node:zlib';
import { getEncoding } from 'encoding-sniffer';
import { FailRequest, readMessage } from '../../util/errors.js';
import { type Listed, type Reader, xmlReader } from './sitemap-xml.js';

const CHUNK_BYTES = 64 * 2 ** 10;
/** Enough for an XML declaration, and too little to reach a <meta> that a feed quotes. */
const DECLARATION_BYTES = 100;

/**
 * Reads a sitemap, an index, a feed, a text list or a robots.txt that is at `url`, gzipped or not, a chunk at a time.
 * A broken file gives all that comes before the damage, and then throws.
 */
export async function* listedIn(body: Buffer, maxBytes: number, url: string): AsyncIterable<Listed> {
  const found: Listed[] = [];
  let decoder: TextDecoder | undefined;
  let reader: Reader | undefined;
  let size = 0;
  try {
    for await (const chunk of readChunks(body)) {
      size += chunk.length;
      if (size > maxBytes) throw new Error(`it is past the size limit of ${maxBytes} bytes (maxBodyBytes)`);
      decoder ??= new TextDecoder(getEncoding(chunk, { defaultEncoding: 'utf-8', maxBytes: DECLARATION_BYTES }));
      const text = decoder.decode(chunk, { stream: true });
      if (!reader && text.trim()) reader = text.trimStart().startsWith('<') ? xmlReader(found, url) : lineReader(found);
      reader?.write(text);
      // The date of the last one may be in the next chunk.
      yield* found.splice(0, found.length - 1);
    }
    if (!reader) throw new Error('it is empty');
    reader.end();
  } catch (error) {
    throw new FailRequest(`can't read the whole sitemap: ${readMessage(error)}`);
  } finally {
    yield* found;
  }
}

/** Only the first bytes tell whether it is gzipped: `.xml.gz` may have been decoded on its way. */
async function* readChunks(body: Buffer): AsyncIterable<Buffer> {
  if (body[0] === 0x1f && body[1] === 0x8b) {
    yield* createGunzip({ chunkSize: CHUNK_BYTES, finishFlush: constants.Z_SYNC_FLUSH }).end(body);
  } else for (let at = 0; at < body.length; at += CHUNK_BYTES) yield body.subarray(at, at + CHUNK_BYTES);
}

/** A blank line, a comment, or a rule of robots.txt. */
const NOT_MEANT_AS_URL = /^\s*(?:$|#|[\w-]+\s*:(?!\/\/|\d+\/))/;

function lineReader(found: Listed[]): Reader {
  let rest = '';
  let any = false;
  const read = (line: string): void => {
    const [, sitemap, url] = /^(?:sitemap\s*:\s*([^\s#]+)|(https?:\/\/.+))/i.exec(line.trim()) ?? [];
    if (sitemap) found.push({ kind: 'sitemap', href: sitemap });
    else if (url) found.push({ kind: 'url', href: url });
    else if (!NOT_MEANT_AS_URL.test(line)) found.push({ kind: 'unread', href: line.trim() });
    any ||= !!(sitemap ?? url);
  };
  return {
    write(more) {
      const lines = more.split(/[\r\n]/);
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? '';
      for (const line of lines) read(line);
    },
    end() {
      read(rest);
      if (!any) throw new Error('it has no XML, no URLs and no "Sitemap:" line');
    },
  };
}
