// Each test fails when a dependency drops something that the named file uses and that its makers don't promise.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { load } from 'cheerio/slim';
import { Cluster, Command, Redis, SentinelConnector } from 'ioredis';
import mysql2 from 'mysql2/promise';
import { Parser, Tokenizer } from 'parse5';
import pg from 'pg';
import { pino } from 'pino';
import { Client, errors } from 'undici';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ROOT } from '../../scripts/project.mjs';
import { setNetworkEvents } from '../../src/fetch/browser/network-events.js';
import { findOwnSession } from '../../src/fetch/browser/private-page.js';
import { Standby } from '../../src/fetch/browser/standby.js';
import { openStartScripts } from '../../src/fetch/browser/start-scripts.js';
import { launch } from '../support/browser.js';
import { serve } from '../support/sites.js';

const methods = (...names: string[]) => Object.fromEntries(names.map((name) => [name, expect.any(Function)]));

/** The port of a server that answers whatever it is sent with `answer`. */
async function answering(answer: string | Buffer): Promise<number> {
  const server = createServer((socket) => socket.on('error', () => {}).on('data', () => socket.write(answer)));
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

test('the packages whose private members are used have exact versions', () => {
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  for (const name of ['cheerio', 'ioredis', 'mysql2', 'parse5', 'pg', 'playwright', 'playwright-core', 'undici'])
    expect(dependencies[name], name).toMatch(/^\d+\.\d+\.\d+$/);
});

test('ioredis, for redis/cluster-subscriber.ts, tls.ts, silence.ts and resending.ts', () => {
  const cluster = new Cluster([], { lazyConnect: true });
  expect(Reflect.get(cluster, 'subscriber')).toMatchObject(methods('getInstance', 'selectSubscriber'));
  expect(SentinelConnector.prototype).toMatchObject(methods('connectToSentinel'));
  const redis = new Redis({ lazyConnect: true });
  expect(redis.commandQueue.length).toBe(0);
  const send = vi.spyOn(redis, 'sendCommand').mockReturnValue(undefined);
  void redis.ping();
  expect(send.mock.calls).toEqual([[expect.any(Command)]]);
  expect(send.mock.calls[0][0]).toMatchObject({ isSettled: false, ...methods('reject') });
});

test('parse5, for html/standard-parser.ts and row-fragment.ts', () => {
  expect(Tokenizer.prototype).toMatchObject(methods('_leaveAttrName'));
  expect(new Parser()).toMatchObject({
    ...methods('_attachElementToTree', '_reconstructActiveFormattingElements', '_switchToTextParsing', '_adoptNodes'),
    ...methods('_resetInsertionMode', 'onDoctype', 'onStartTag', 'onEndTag', 'onItemPush', 'getFragment'),
    formElement: null,
    fragmentContext: null,
    openElements: { items: [], stackTop: -1, tmplCount: 0, ...methods('shortenToLength') },
    activeFormattingElements: { entries: [], ...methods('clearToLastMarker') },
  });
});

test("cheerio's statics find their document through _root, for spider/page-dom.ts", () => {
  const $ = Object.assign(load('<p>one</p>'), { _root: load('<p>two</p>').root()[0] });
  expect($.html()).toBe('<p>two</p>');
});

test('undici unrefs an idle socket, and calls "100 Continue" a bad response, for fetch/http/recording-socket.ts', async () => {
  const get = async (answer: string) => {
    const socket: Socket = connect(await answering(answer), '127.0.0.1');
    await once(socket, 'connect');
    const client = new Client('http://127.0.0.1', { connect: (_, done) => queueMicrotask(() => done(null, socket)) });
    onTestFinished(() => client.destroy());
    const unref = vi.spyOn(socket, 'unref');
    await client.request({ path: '/', method: 'GET' });
    return unref;
  };
  const unref = await get('HTTP/1.1 204 No Content\r\n\r\n');
  await expect.poll(() => unref.mock.calls.length).toBeGreaterThan(0);
  const refusal = await get('HTTP/1.1 100 Continue\r\n\r\n').catch((error) => error);
  expect([refusal instanceof errors.SocketError, refusal.message]).toEqual([true, 'bad response']);
});

test("mysql2's pool keeps its TLS options in connectionConfig, for items/sinks/mysql/driver.ts", async () => {
  const pool = mysql2.createPool({ ssl: { ca: 'issuer' } });
  expect(pool.pool.config).toMatchObject({ connectionConfig: { ssl: { ca: 'issuer' } } });
  await pool.end();
});

test.each([
  ['authenticationCleartextPassword', 3, ''],
  ['authenticationMD5Password', 5, 'salt'],
  ['authenticationSASL', 10, 'SCRAM-SHA-256\0\0'],
  ['authenticationSASLFinal', 12, 'v='],
])("pg's connection emits %s, for items/sinks/postgres/driver.ts", async (event, kind, rest) => {
  const message = Buffer.from(
    `R\0\0\0${String.fromCharCode(8 + rest.length)}\0\0\0${String.fromCharCode(kind)}${rest}`,
  );
  const client = new pg.Client({ host: '127.0.0.1', port: await answering(message), user: 'a', password: 'b' });
  const heard = new Promise((resolve) => client.connection.once(event, resolve));
  client.on('error', () => {});
  client.connect().catch(() => {});
  expect(await heard).toMatchObject({ name: event });
  client.connection.stream.destroy();
});

test("Playwright's own session with a page can be reached, for fetch/browser/network-events.ts", async () => {
  const site = await serve(() => 'page');
  const browser = await launch(process.env.CRAWL_CLUSTER_BROWSER, pino({ enabled: false }));
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(site.url);
  const heard: string[] = [];
  page.on('request', (request) => heard.push(new URL(request.url()).pathname));
  for (const on of [false, true]) {
    await setNetworkEvents(page, on);
    await page.evaluate((path) => fetch(path).then((answer) => answer.text()), `/events-${on}`);
  }
  await expect.poll(() => heard.filter((path) => path.startsWith('/events'))).toEqual(['/events-true']);
});

test('Playwright can be made to go without its worlds, and to have them again, for fetch/browser/standby.ts', async () => {
  const site = await serve(() => '<h1>page</h1><script>console.log(location.pathname)</script>');
  const browser = await launch(process.env.CRAWL_CLUSTER_BROWSER, pino({ enabled: false }));
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const [standby, logged, events] = [new Standby(page), [] as string[], { bytes: 0, cleared: false }];
  page.on('console', (message) => logged.push(message.text()));
  findOwnSession(page)?.on('Network.dataReceived', ({ dataLength }) => (events.bytes += dataLength));
  findOwnSession(page)?.on('Runtime.executionContextsCleared', () => (events.cleared = true));
  standby.enter();
  await expect.poll(() => events.cleared).toBe(true);
  await page.goto(`${site.url}/standby`);
  await page.goto(`${site.url}/again`);
  expect(logged).toEqual([]);
  expect(events.bytes).toBeGreaterThan(0);
  await standby.wake();
  expect([await page.textContent('h1'), await page.evaluate('location.pathname')]).toEqual(['page', '/again']);
});

test("Playwright's page lets a script go first in workers and in frames of other processes, for fetch/browser/start-scripts.ts", async () => {
  const frame = await serve(() => '<script>parent.postMessage(self.mark, "*")</script>', { host: '127.0.0.2' });
  const site = await serve(
    () => `<script>const marks = [self.mark];
      onmessage = new Worker(URL.createObjectURL(new Blob(['postMessage(self.mark)']))).onmessage = ({ data }) => marks.push(data);
    </script><iframe src="${frame.url}"></iframe>`,
  );
  const browser = await launch(process.env.CRAWL_CLUSTER_BROWSER, pino({ enabled: false }), ['--site-per-process']);
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await openStartScripts({ page, unwatched: page })({
    document: 'self.mark = "document"',
    worker: 'self.mark = "worker"',
  });
  await page.goto(site.url);
  await expect.poll(() => page.evaluate('marks.sort()')).toEqual(['document', 'document', 'worker']);
});
