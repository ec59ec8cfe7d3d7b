import { describe, expect, test } from 'vitest';
import {
  SERVICE_TOKEN,
  startCdpBrowser,
  startGateway,
  startPlaywrightServer,
} from '../../../fixtures/browser-services.js';
import { freePort } from '../../../fixtures/ports.js';
import { startProxy } from '../../../fixtures/proxy.js';
import { cli, expectRefusal, jsonLines, ok, startCli } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';
import { forThisTest, serve } from '../../support/sites.js';
import { FULL, firstOf } from '../../support/size.js';
import { gate, until } from '../../support/until.js';

/** No browser can be started here. */
const env = { CRAWL_CLUSTER_BROWSER: '/no/browser' };
const rendered = (text: string) => `<script>document.write('<h1>${text}</h1>')</script>`;
const spider = (urls: string[], more = '') =>
  spiderFile(`{ name: 'far', startUrls: ${JSON.stringify(urls)}, retries: 0, politeness: { robots: false }, ${more}
    routes: { page: { waitFor: 'h1', handle: ({ $, emit, request }) => emit({ text: $('h1').text(), attempt: request.attempt }) } } }`);
const SERVICES = { 'a Playwright server': startPlaywrightServer, 'a CDP address': startCdpBrowser };

describe.each(firstOf(Object.entries(SERVICES), 1))('%s', (_, start) => {
  test('logs in and renders through a proxy, and is left running', async () => {
    const service = await forThisTest(start)();
    const proxy = await forThisTest(startProxy)({ exit: '127.0.0.31', password: 'p@ss' });
    const site = await serve({
      '/login': `<button onclick="document.cookie = 'who=ada'; this.id = 'in'">Log in</button>`,
      '/': ({ headers }, { socket }) => rendered(`${headers.cookie} ${socket.remoteAddress}`),
    });
    const file = spider(
      [`${site.url}/`],
      `proxy: '${proxy.url}', login: { url: '${site.url}/login', accounts: [{ user: 'ada', password: 'secret' }],
        perform: ({ page }) => page.click('button'), waitFor: '#in' },`,
    );
    const { stdout, stderr } = await ok(['run', file, '--browser-endpoint', service.url, '--log-level', 'debug'], {
      env,
    });
    expect(jsonLines(stdout)).toEqual([{ text: 'who=ada 127.0.0.31', attempt: 1 }]);
    expect(proxy.log).toContainEqual({ target: `${site.url}/login`, password: 'p@ss' });
    expect(stderr).not.toContain(SERVICE_TOKEN);
    const doctor = await cli(['doctor'], { env: { ...env, CRAWL_CLUSTER_BROWSER_ENDPOINT: service.url } });
    expect(doctor.stdout).toMatch(/^ok +browser +Chromium [\d.]+ at \w+:..127.0.0.1:\d+ renders/m);
  });

  test.each(firstOf(['dies', 'freezes'], 1))('when it %s, its page comes back with no retry spent', async (fault) => {
    const service = await forThisTest(start)();
    const held = gate();
    const site = await serve({ '/': held.page(rendered('late')) });
    const run = startCli(['run', spider([`${site.url}/`]), '--browser-endpoint', service.url], { env });
    await until(() => site.log.length);
    if (fault === 'dies') await service.halt();
    else service.signal('SIGSTOP');
    await run.logged(/waiting for it/);
    held.open();
    if (fault === 'dies') await service.resume();
    else service.signal('SIGCONT');
    const { code, stdout, stderr } = await run.done;
    expect([code, jsonLines(stdout)], stderr).toEqual([0, [{ text: 'late', attempt: 1 }]]);
    expect(stderr).not.toContain(SERVICE_TOKEN);
  });
});

test('a browser that cannot connect back is refused a proxy, by name, and no page goes without it', async () => {
  const service = await forThisTest(startCdpBrowser)(['--host-resolver-rules=MAP 127.0.0.1 ~NOTFOUND']);
  const site = await serve(() => rendered('direct'), { host: '127.0.0.2' });
  const run = (more) => cli(['run', spider([`${site.url}/`], more), '--browser-endpoint', service.url], { env });
  const refused = await run(`proxy: 'http://127.0.0.1:${await freePort()}',`);
  expect(refused.stderr).toMatch(/a proxy can't be used with --browser-endpoint http:..127.0.0.1:\d+, since/);
  expect([refused.code, site.log]).toEqual([1, []]);
  expect(jsonLines((await run('')).stdout)).toEqual([{ text: 'direct', attempt: 1 }]);
});

test.runIf(FULL)('a worker goes on with the endpoints that answer, and learns the protocol of each', async () => {
  const service = await forThisTest(startCdpBrowser)();
  const { webSocketDebuggerUrl } = await (await fetch(new URL('/json/version', service.url))).json();
  const endpoints = [`ws://127.0.0.1:${await freePort()}/?apiKey=${SERVICE_TOKEN}`, webSocketDebuggerUrl];
  const fleet = await startFleet({ env, workerArgs: endpoints.flatMap((url) => ['--browser-endpoint', url]) });
  const site = await serve(() => rendered('far'));
  expect(await fleet.finish(await fleet.enter(spider([`${site.url}/`])))).toEqual([{ text: 'far', attempt: 1 }]);
  const { stderr } = fleet.workers[0].output;
  expect(stderr).toMatch(/can't be used .*ECONNREFUSED.*, so ws:..127.0.0.1:\d+ is used/);
  expect(stderr + JSON.stringify(await fleet.client.workers())).not.toContain(SERVICE_TOKEN);
});

describe('a hosted service', () => {
  const run = async (endpoint: string) => {
    const site = await serve(() => rendered('far'));
    return cli(['run', spider([`${site.url}/`]), '--browser-endpoint', endpoint], {
      env: { ...env, NODE_TLS_REJECT_UNAUTHORIZED: '0', NODE_NO_WARNINGS: '1' },
    });
  };
  async function cdpSocket(): Promise<string> {
    const { url } = await forThisTest(startCdpBrowser)();
    return (await (await fetch(new URL('/json/version', url))).json()).webSocketDebuggerUrl;
  }
  const playwrightSocket = async () => (await forThisTest(startPlaywrightServer)()).url;

  test.runIf(FULL).each([
    ['Playwright', 'wss', 2],
    ['CDP', 'wss', 1],
    ['CDP', 'cdp+ws', 1],
    ['Playwright', 'playwright+wss', 1],
  ])('that speaks %s is reached at %s:// on try %i', async (protocol, scheme, uses) => {
    const target = await (protocol === 'CDP' ? cdpSocket() : playwrightSocket());
    const gateway = await forThisTest(startGateway)(target, { uses, tls: scheme.endsWith('wss') });
    const { stdout, stderr } = await run(`${scheme}://${gateway.address}`);
    expect(jsonLines(stdout), stderr).toEqual([{ text: 'far', attempt: 1 }]);
  });

  test.runIf(FULL)(
    'is tried only in the protocol that its prefix names, and otherwise the error gives both causes',
    async () => {
      const closed = `ws://127.0.0.1:${await freePort()}/`;
      const named = await forThisTest(startGateway)(closed, { uses: 1, tls: true });
      const unnamed = await forThisTest(startGateway)(closed, { uses: 1, tls: true });
      const results = await Promise.all([run(`cdp+wss://${named.address}`), run(`wss://${unnamed.address}`)]);
      expectRefusal(results[0], 1, /502 No Browser Is Free/);
      expect(named.connections()).toBe(1);
      expectRefusal(results[1], 1, /as cdp\+wss:.*502 No Browser Is Free.*as playwright\+wss:.*410 Already Used/);
      expect(results[0].stderr + results[1].stderr).not.toContain(SERVICE_TOKEN);
    },
  );
});

test('a wrong endpoint is refused, and its token is not shown', async () => {
  const site = await serve(() => 404);
  const wrong = {
    [`browsers:3000/?token=${SERVICE_TOKEN}`]: /^error: --browser-endpoint takes a ws/,
    [`ws://ann:${SERVICE_TOKEN}@127.0.0.1:${site.port}/${SERVICE_TOKEN}?k=short`]: /404.*correct --browser-endpoint/,
  };
  for (const [url, message] of Object.entries(wrong)) {
    const result = await cli(['run', spider([`${site.url}/`]), '--browser-endpoint', url]);
    expectRefusal(result, 1, message);
    expect(result.stderr).not.toMatch(/service-token|short/);
  }
});
