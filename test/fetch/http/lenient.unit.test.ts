import { randomBytes } from 'node:crypto';
import { createServer, type Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { FailRequest } from '../../../src/util/errors.js';
import { httpClient, listening } from '../../support/http-client.js';

const OK = 'HTTP/1.1 200 OK\r\n';
const SIZED = 'Content-Length: 5\r\n\r\nwhole';
const ODD = `${OK}X-Trace: a\x01b\r\n`;
const PAGE = 'row '.repeat(100);
const GZIPPED = gzipSync(PAGE).toString('latin1');

/** A server that answers each request with `answer`. */
async function raw(answer: (socket: Socket) => unknown) {
  const requests: string[] = [];
  const server = createServer({ noDelay: true }, (socket) =>
    socket.on('data', (data) => {
      requests.push(String(data));
      answer(socket);
    }),
  );
  const { host, sockets } = await listening(server);
  return { url: `http://${host}/`, requests, sockets };
}

const READABLE = Object.entries({
  '100 Continue': `HTTP/1.1 100 Continue\r\n\r\n${OK}${SIZED}`,
  'a control character': ODD + SIZED,
  'bare line feeds': (OK + SIZED).replaceAll('\r', ''),
  'a folded header': `${OK}X-Policy: one;\r\n  two\r\n${SIZED}`,
  'a space before a colon': `${OK}X-Frame-Options : DENY\r\n${SIZED}`,
  'a space after Content-Length': `${OK}Content-Length : 5\r\n\r\nwhole`,
  'a space after Transfer-Encoding': `${OK}Transfer-Encoding : chunked\r\n\r\n5\r\nwhole\r\n0\r\n\r\n`,
  'a space in a name': `${OK}Last Modified: never\r\n${SIZED}`,
  'a line with no colon': `${OK}oops\r\n${SIZED}`,
  'its length twice': `${OK}Content-Length: 5\r\n${SIZED}`,
  'chunks and a length': `${OK}Transfer-Encoding: chunked\r\nContent-Length: 2\r\n\r\n5\r\nwhole\r\n0\r\n\r\n`,
  'a control character, and bytes after its end': `${ODD}${SIZED}<!-- 3 ms -->`,
});

test.each(READABLE)('an answer with %s is read, asked for once, and ends its connection', async (_, answer) => {
  const { url, requests, sockets } = await raw((socket) => socket.write(answer));
  const ask = httpClient();
  expect(await ask(url)).toMatchObject({ status: 200, body: 'whole' });
  expect(await ask(url, { method: 'POST', body: 'a=1' })).toMatchObject({ status: 200, body: 'whole' });
  expect([requests.length, sockets.length]).toEqual([2, 2]);
  await expect.poll(() => sockets.every(({ closed }) => closed)).toBe(true);
});

test.each(READABLE)('an answer with %s is read when it comes byte by byte', async (_, answer) => {
  const { url } = await raw(async (socket) => {
    for (const byte of answer) await nextTurn(socket.write(byte));
  });
  expect((await httpClient()(url)).body).toBe('whole');
});

test('a good answer keeps its connection, and a long odd one comes whole', async () => {
  const body = randomBytes(1_500_000).toString('hex');
  const answers = [OK + SIZED, OK + SIZED, `${ODD}Content-Type : text/plain\r\n\r\n${body}`];
  const { url, sockets } = await raw((socket) => socket[answers.length > 1 ? 'write' : 'end'](answers.shift() ?? ''));
  const ask = httpClient();
  for (const _ of [1, 2]) await nextTurn(await ask(url));
  const answer = await ask(url);
  expect([answer.body === body, answer.headers['content-type'], sockets.length]).toEqual([true, 'text/plain', 1]);
});

test.each(
  Object.entries({
    'two lengths that differ': `${OK}Content-Length: 2\r\n${SIZED}`,
    'a length that is no number': `${OK}Content-Length: five\r\n\r\nwhole`,
    'a broken chunk': `${OK}Transfer-Encoding: chunked\r\n\r\n2\r\nwh\r\nzz\r\n`,
    'no head': '<h1>whole</h1>',
    'a head of 300 KB': `${OK}X-Policy: ${'p'.repeat(300_000)}\r\n${SIZED}`,
  }),
)('an answer with %s fails for good, and names the browser', async (_, answer) => {
  const { url } = await raw((socket) => socket.write(answer));
  const error = await httpClient()(url).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(FailRequest);
  expect(error.message).toContain("mode: 'browser'");
});

test.each([OK, ODD, `${OK}Connection: close\r\n`])(
  'an answer that is cut anywhere fails, and may be retried: %j',
  async (head) => {
    const ask = httpClient();
    let cut = '';
    const { url } = await raw((socket) => socket.end(cut, 'latin1'));
    const gzipped = `Content-Encoding: gzip\r\nContent-Length: ${PAGE.length}\r\n\r\n${GZIPPED}`;
    for (const rest of [SIZED, 'Transfer-Encoding: chunked\r\n\r\n5\r\nwhole\r\n0\r\n', gzipped]) {
      for (let size = rest.length - 1; size > 0; size -= 3) {
        cut = head + rest.slice(0, size);
        const error = await ask(url).catch((thrown) => thrown);
        expect([cut, error instanceof Error, error instanceof FailRequest]).toEqual([cut, true, false]);
      }
    }
    // The length is that from before compression, and the checksum shows that the body is whole.
    cut = head + gzipped;
    expect((await ask(url)).body).toBe(PAGE);
  },
);

test('the signal ends the wait for an odd answer, and its connection', async () => {
  for (const start of [ODD, `${ODD}Content-Length: 9\r\n\r\nwh`]) {
    const { url, sockets } = await raw((socket) => socket.write(start));
    await expect(httpClient()(url, { signal: AbortSignal.timeout(100) })).rejects.toThrow('timeout');
    await expect.poll(() => sockets.every(({ closed }) => closed)).toBe(true);
  }
});
