import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { decoded } from '../../../src/fetch/http/decoding.js';
import { MODES, outcomes } from '../../support/outcomes.js';
import { serve } from '../../support/sites.js';

const PAGE = `<h1>zstd</h1>${Array.from({ length: 39_999 }, (_, index) => `<p>row ${(index + 1) % 7}</p>`).join('')}`;
/** PAGE as "zstd -19" packs it: several blocks, the largest window allowed, and a checksum. */
const PACKED = Buffer.from(
  'KLUv/QRonAEA2DxoMT56c3RkPC88cD5yb3cgMTwvcDIzNDU2MAkgYNPWAZ3/Vw7BMcwIc4bBiE94AggJRAAAAAEA/f9XHoBEAAAAAQD9/zkAAkUAAAABAP5SOQACl4b6aw==',
  'base64',
);
const SKIPPABLE = Buffer.from('502a4d1802000000ffff', 'hex');

/** A frame of one block that is not compressed. */
function stored(content: string | Buffer, window = '00'): Buffer {
  const head = Buffer.from(`28b52ffd00${window}000000`, 'hex');
  head.writeUIntLE(8 * content.length + 1, 6, 3);
  return Buffer.concat([head, Buffer.from(content)]);
}

async function read(body: Buffer, encoding: string, chunkBytes = body.length): Promise<string> {
  const chunks = [];
  for (let at = 0; at < body.length; at += chunkBytes) chunks.push(body.subarray(at, at + chunkBytes));
  return (await buffer(decoded(Readable.from(chunks), encoding))).toString();
}

test.each([1, 7, 1000])('zstd frames are decoded from chunks of %i bytes', async (chunkBytes) => {
  const body = Buffer.concat([stored('a'), SKIPPABLE, PACKED, stored(''), stored('z')]);
  expect((await read(body, 'zstd', chunkBytes)) === `a${PAGE}z`).toBe(true);
});

test('zstd that is cut anywhere is an error', async () => {
  for (let size = 1; size < PACKED.length; size += 5) {
    await expect(read(PACKED.subarray(0, size), 'zstd')).rejects.toThrow(/breaks off/);
  }
});

test.each([
  ['zstd', Buffer.from('<h1>plain</h1>'), /not zstd/],
  ['zstd', Buffer.from(PACKED.toString('latin1').replace('row', 'cow'), 'latin1'), /checksum is wrong/],
  ['zstd', stored('a', 'a0'), /window.*8 MB/],
  ['compress', Buffer.from([0x1f, 0x9d, 0x90]), /Content-Encoding "compress"/],
  ['dcb, gzip', gzipSync('x'), /Content-Encoding "dcb"/],
])('a body in %s that can not be decoded is an error', (encoding, body, cause) =>
  expect(read(body, encoding)).rejects.toThrow(cause),
);

test.each([1, 7, 100_000])(
  'gzip members are decoded from chunks of %i bytes, and what follows is ignored',
  async (chunkBytes) => {
    const text = chunkBytes > 7 ? PAGE : PAGE.slice(0, 200);
    const named = Buffer.concat([
      Buffer.from('1f8b081c0000000000030200abcd61006200', 'hex'),
      gzipSync('z').subarray(10),
    ]);
    for (const tail of ['', '\n', '\0\0\0', '<!-- made in 3 ms -->']) {
      const body = Buffer.concat([gzipSync(text), gzipSync(''), named, Buffer.from(tail)]);
      expect((await read(body, 'gzip', chunkBytes)) === `${text}z`).toBe(true);
    }
  },
);

test('gzip with a wrong checksum is an error, and so is plain text', async () => {
  const body = gzipSync('<h1>a</h1>');
  body[body.length - 5] ^= 1;
  await expect(read(body, 'gzip')).rejects.toThrow('checksum');
  await expect(read(Buffer.from('<h1>a</h1>'), 'gzip')).rejects.toThrow('header');
});

test.each(['zstd', 'compress', 'gzip'])('an empty body in %s is empty, as after HEAD', async (encoding) => {
  expect(await read(Buffer.alloc(0), encoding)).toBe('');
});

test.each(MODES)(
  '%s: zstd is decoded within the size limit, and a name that is no encoding is ignored',
  async (mode) => {
    const encoded = (name, body) => ({ body, headers: { 'content-encoding': name } });
    // Each block stands for 128 KB of spaces: 12 GB in all.
    const bomb = Buffer.from(`28b52ffd0038${'02001020'.repeat(100_000)}03001020`, 'hex');
    const pages = {
      '/zstd': encoded('zstd', stored('<h1>zstd</h1>')),
      '/both': encoded('gzip, ZSTD', stored(gzipSync('<h1>both</h1>'))),
      '/none': encoded('UTF-8', '<h1>none</h1>'),
      '/bomb': encoded('zstd', bomb),
    };
    const { url } = await serve(pages);
    expect(await outcomes(mode, url, Object.keys(pages), { settings: 'maxBodyBytes: 200_000,' })).toMatchObject({
      '/zstd': { heading: 'zstd' },
      '/both': { heading: 'both' },
      '/none': { heading: 'none' },
      '/bomb': { error: expect.stringContaining('maxBodyBytes') },
    });
  },
);
