import { constants, createGunzip } from 'node:zlib';
import { Parser } from 'htmlparser2';
import { FailRequest, messageOf } from '../spider/errors.js';

const CHUNK_BYTES = 64 * 2 ** 10;
const MAX_XML_DEPTH = 64;

/** What a file lists: a page or another sitemap, by its address as written. */
export interface Listed {
  kind: 'url' | 'sitemap';
  href: string;
}

interface Reader {
  write(text: string): void;
  end(): void;
}

/**
 * Reads a sitemap, an index, a text list or a robots.txt, gzipped or not, a chunk at a time.
 * A broken file gives all that comes before the damage, and then throws.
 */
export async function* listedIn(body: Buffer, maxBytes: number): AsyncIterable<Listed> {
  const found: Listed[] = [];
  const decoder = new TextDecoder();
  let reader: Reader | undefined;
  let size = 0;
  try {
    for await (const chunk of chunksOf(body)) {
      size += chunk.length;
      if (size > maxBytes) throw new Error(`it is past the size limit of ${maxBytes} bytes (maxBodyBytes)`);
      const text = decoder.decode(chunk, { stream: true });
      if (!reader && text.trim()) reader = text.trimStart().startsWith('<') ? xmlReader(found) : lineReader(found);
      reader?.write(text);
      yield* found.splice(0);
    }
    if (!reader) throw new Error('it is empty');
    reader.end();
  } catch (error) {
    throw new FailRequest(`can't read the whole sitemap: ${messageOf(error)}`);
  } finally {
    yield* found;
  }
}

/** Only the first bytes tell whether it is gzipped: `.xml.gz` may have been decoded on its way. */
async function* chunksOf(body: Buffer): AsyncIterable<Buffer> {
  if (body[0] === 0x1f && body[1] === 0x8b) {
    yield* createGunzip({ chunkSize: CHUNK_BYTES, finishFlush: constants.Z_SYNC_FLUSH }).end(body);
  } else for (let at = 0; at < body.length; at += CHUNK_BYTES) yield body.subarray(at, at + CHUNK_BYTES);
}

function xmlReader(found: Listed[]): Reader {
  const open: string[] = [];
  let text = '';
  let closed = false;
  const parser = new Parser(
    {
      onopentagname(tag) {
        const name = tag.slice(tag.indexOf(':') + 1).toLowerCase();
        if (!open.length && !closed && name !== 'urlset' && name !== 'sitemapindex') {
          throw new Error(`it starts with <${tag.slice(0, 40)}>, not <urlset> or <sitemapindex>`);
        }
        if (open.push(name) > MAX_XML_DEPTH) throw new Error(`its elements nest deeper than ${MAX_XML_DEPTH}`);
        text = '';
      },
      ontext(more) {
        if (open.at(-1) === 'loc') text += more;
      },
      onclosetag(_tag, implied) {
        const name = open.pop();
        const kind = open.at(-1);
        closed ||= !open.length;
        // An image's <loc> has another parent, and one that was never closed may be half an address.
        if (name !== 'loc' || implied || !text.trim()) return;
        if (kind === 'url' || kind === 'sitemap') found.push({ kind, href: text.trim() });
      },
    },
    { xmlMode: true },
  );
  return {
    write: (more) => parser.write(more),
    end() {
      if (!closed) throw new Error('its XML breaks off');
    },
  };
}

function lineReader(found: Listed[]): Reader {
  let rest = '';
  let any = false;
  const read = (line: string): void => {
    const [, sitemap, url] = /^(?:sitemap\s*:\s*([^\s#]+)|(https?:\/\/.+))/i.exec(line.trim()) ?? [];
    if (sitemap) found.push({ kind: 'sitemap', href: sitemap });
    else if (url) found.push({ kind: 'url', href: url });
    else return;
    any = true;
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
