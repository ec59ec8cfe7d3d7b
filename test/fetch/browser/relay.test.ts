import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startProxy } from '../../../fixtures/proxy.js';
import { cli, jsonLines, ok, startCli } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { forThisTest, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { until } from '../../support/until.js';

test('the browser is served whatever it asks for, keeps its HTTP cache, and tells no site the password', async () => {
  const js = { 'content-type': 'text/javascript' };
  const site = await serve({
    '/app.js': {
      headers: { ...js, 'cache-control': 'max-age=600' },
      body: `const got = (answer) => answer.then((response) => response.text(), () => 'failed');
      (async () => {
        const all = [
          await got(fetch('/as-a-proxy')),
          await got(fetch('/data', { credentials: 'omit' })),
          await new Promise((done) => { new Worker('/worker.js').onmessage = ({ data }) => done(data) }),
          await new Promise((done) => { new WebSocket('/socket').onclose = () => done('closed') }),
        ];
        document.body.innerHTML = '<h1>' + all + '</h1>';
      })()`,
    },
    '/worker.js': { headers: js, body: "fetch('/data').then((response) => response.text()).then(postMessage)" },
    '/as-a-proxy': { status: 407, headers: { 'proxy-authenticate': 'Basic realm="relay"' } },
    '/data': 'data',
    '/page': '<body><script src="/app.js"></script>',
  });
  const spider = spiderFile(`{
    name: 'relayed', retries: 0, settle: false, startUrls: [1, 2, 3].map((n) => '${site.url}/page?' + n),
    routes: { page: { waitFor: 'h1', async handle({ $, page, emit }) {
      emit({ inPage: $('h1').text(), byHandler: await (await page.request.get('${site.url}/data')).text() });
    } } },
  }`);
  const { stdout } = await ok(['run', spider, '--tabs', '1']);
  expect(jsonLines(stdout)).toEqual(Array(3).fill({ inPage: 'failed,data,data,closed', byHandler: 'data' }));
  expect([site.count('/app.js'), site.count('/socket')]).toEqual([1, 3]);
  expect(site.log.filter(({ headers }) => headers['proxy-authorization'])).toEqual([]);
});

test.runIf(FULL)('a site that makes the browser forget the password costs no other page', async () => {
  const site = await serve({
    '/odd': (_, response) => {
      response.writeContinue();
      return { status: 407, headers: { 'proxy-authenticate': 'Basic realm="relay"' } };
    },
    '/page': '<h1>page</h1>',
  });
  const spider = spiderFile(`{
    name: 'odd', startUrls: ['${site.url}/odd', '${site.url}/page'],
    routes: { page: { waitFor: 'h1', handle: ({ $, emit }) => emit({ heading: $('h1').text() }) } },
  }`);
  const { stdout } = await cli(['run', spider, '--tabs', '1']);
  expect(jsonLines(stdout)).toEqual([{ heading: 'page' }]);
});

test("another program is refused, and so can't use the spider's proxy", async () => {
  const proxy = await forThisTest(startProxy)({ exit: '127.0.0.41', password: 'paid' });
  const site = await serve({ '/': '<h1>page</h1>', '/relay': () => new Promise(() => {}) });
  // The handler runs in the process that has the relay, which is its only server.
  const spider = spiderFile(`{
    name: 'paid', proxy: '${proxy.url}', startUrls: ['${site.url}/'],
    routes: { page: { waitFor: 'h1', async handle({ page }) {
      const [relay] = process.report.getReport().libuv.filter((each) => each.type === 'tcp' && !each.remoteEndpoint);
      await fetch('${site.url}/relay', { method: 'POST', body: String(relay.localEndpoint.port) });
    } } },
  }`);
  startCli(['run', spider]);
  const port = Number((await until(() => site.log.find(({ path }) => path === '/relay'))).body);
  const guess = `Proxy-Authorization: Basic ${btoa(`crawl-cluster:${'0'.repeat(32)}`)}\r\n`;
  const used = proxy.log.length;
  for (const line of [`GET ${site.url}/stolen`, `CONNECT 127.0.0.1:${site.port}`]) {
    for (const login of ['', guess]) {
      const socket = connect(port, '127.0.0.1');
      socket.write(`${line} HTTP/1.1\r\n${login}\r\n`);
      expect(await text(socket)).toBe('');
    }
  }
  expect(proxy.log.length).toBe(used);
});
