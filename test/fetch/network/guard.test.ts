// Here 127.0.0.21 plays the internet and 127.0.0.1 the private network, so nothing leaves loopback.
// No other file listens on the first, so a port there that is to refuse does.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { startPlaywrightServer } from '../../../fixtures/browser-services.js';
import { startProxy } from '../../../fixtures/proxy.js';
import { createProvider } from '../../../src/fetch/browser/launch/providers.js';
import { closeFetch } from '../../../src/fetch/chain.js';
import { Fetcher } from '../../../src/fetch/fetcher.js';
import { isPublicAddress } from '../../../src/fetch/network/addresses.js';
import { findPrivateHost } from '../../../src/fetch/network/errors.js';
import { Network } from '../../../src/fetch/network/network.js';
import { attemptOf, silentLog, taskOf } from '../../support/attempts.js';
import { forThisTest, serve } from '../../support/sites.js';
import { grace } from '../../support/until.js';

const REFUSED = /is a private address.*allowPrivateAddresses/;

function networkOf(names, asked = []) {
  const resolve = async (name) => {
    asked.push(name);
    return names[name].map((address) => ({ address, family: 4 }));
  };
  return new Network(resolve, (address) => address === '127.0.0.21');
}

const NAMES = { 'shop.test': ['127.0.0.21'], 'inner.test': ['127.0.0.1'] };

/** A task that started on `site`. `kv` is what it shares with the same task on other workers. */
function taskFrom(site, settings = {}, kv = undefined) {
  const routes = { page: { waitFor: 'h1', handle() {} } };
  return { ...taskOf({ name: 'guard', politeness: { robots: false }, ...settings, routes }, kv), site };
}

/** Fetches by one transport over `network`. */
function fetcherOf(transport, network, browserEndpoint = []) {
  const provider = createProvider({ browserPath: process.env.CRAWL_CLUSTER_BROWSER, browserEndpoint }, silentLog);
  const fetcher = new Fetcher({ browsers: 1, tabs: 1 }, provider, network);
  onTestFinished(() => fetcher.close());
  return (url, task, proxy = undefined) => {
    const attempt = attemptOf(task, { site: task.site });
    const context = fetcher.createContext(attempt, task.spider.route('page'), { transport: fetcher[transport] });
    return attempt
      .withTimeout(60_000, () => fetcher.fetchPage({ url, method: 'GET', headers: {}, proxy }, context))
      .finally(() => closeFetch(context))
      .then(({ response }) => response);
  };
}

test.each(['http', 'browser'])(
  '%s: a public task is not led to a private address, unless it opts out',
  async (transport) => {
    const inner = await serve(() => '<h1>inner</h1>');
    const byName = `http://inner.test:${inner.port}/`;
    const shop = await serve(
      { '/': '<h1>shop</h1>', '/away': { status: 302, headers: { location: byName } } },
      { host: '127.0.0.21' },
    );
    const asked = [];
    const fetch = fetcherOf(transport, networkOf(NAMES, asked));
    const task = taskFrom('shop.test');
    expect((await fetch(`http://shop.test:${shop.port}/`, task)).text()).toContain('shop');
    for (const url of [inner.url, byName, `https://inner.test:${inner.port}/`, `http://shop.test:${shop.port}/away`]) {
      await expect(fetch(url, task), url).rejects.toThrow(REFUSED);
    }
    expect(inner.log).toEqual([]);
    expect((await fetch(inner.url, taskFrom('shop.test', { allowPrivateAddresses: true }))).status).toBe(200);
    expect((await fetch(inner.url, taskFrom('inner.test'))).status).toBe(200);
    // The connections that those two opened are not for a guarded request.
    await expect(fetch(inner.url, task)).rejects.toThrow(REFUSED);
    expect(asked).toEqual(['shop.test', 'inner.test']);
  },
);

test.each(['local', 'remote'])(
  "%s: a page's own requests, sockets and WebRTC do not reach a private address",
  async (where) => {
    const endpoints = where === 'remote' ? [(await forThisTest(startPlaywrightServer)()).url] : [];
    const inner = await serve(() => '');
    const packets = [];
    const udp = createSocket('udp4').on('message', (packet) => packets.push(packet));
    await once(udp.bind(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void udp.close());
    const page = `<script src="${inner.url}/script"></script><iframe src="${inner.url}/frame"></iframe><script>
    async function call(view) {
      const peer = new view.RTCPeerConnection({ iceServers: [{ urls: 'stun:127.0.0.1:${udp.address().port}' }] });
      peer.createDataChannel('');
      await peer.setLocalDescription();
    }
    Promise.allSettled([
      call(window),
      call(document.body.appendChild(document.createElement('iframe')).contentWindow),
      fetch('http://inner.test:${inner.port}/call', { mode: 'no-cors' }),
      new Promise((closed) => { new WebSocket('ws://127.0.0.1:${inner.port}/socket').onclose = closed; }),
    ]).then(() => document.body.append(document.createElement('h1')));
  </script>`;
    const shop = await serve({ '/': page }, { host: '127.0.0.21' });
    await fetcherOf('browser', networkOf(NAMES), endpoints)(shop.url, taskFrom('shop.test'));
    await grace();
    expect([inner.log, packets]).toEqual([[], []]);
  },
);

test('only the public addresses of a name are tried, and a site that turns private stays guarded', async () => {
  const inner = await serve(() => '');
  const task = taskFrom('both.test');
  const url = `http://both.test:${inner.port}/`;
  const addresses = { 'both.test': ['127.0.0.1', '127.0.0.21'] };
  await expect(fetcherOf('http', networkOf(addresses))(url, task)).rejects.toThrow(/ECONNREFUSED 127.0.0.21/);
  const elsewhere = taskFrom('both.test', {}, task.kv);
  await expect(fetcherOf('http', networkOf({ 'both.test': ['127.0.0.1'] }))(url, elsewhere)).rejects.toThrow(REFUSED);
  expect(inner.log).toEqual([]);
});

test('a private proxy may be used, is asked for no private address, and no name is looked up here', async () => {
  const site = await serve(() => '');
  const proxy = await startProxy({ exit: '127.0.0.11' });
  onTestFinished(() => proxy.stop());
  const asked = [];
  const fetch = fetcherOf('http', networkOf(NAMES, asked));
  const task = taskFrom('shop.test');
  expect((await fetch(`http://shop.test:${site.port}/`, task, proxy.url)).status).toBe(200);
  for (const url of [site.url, `http://localhost:${site.port}/`])
    await expect(fetch(url, task, proxy.url)).rejects.toThrow(REFUSED);
  expect([proxy.log.length, asked]).toEqual([1, []]);
});

test('addresses are classed by what they lead to, however they are written', () => {
  const closed = `127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1
    :: ::1 ::7f00:1 ::ffff:7f00:1 64:ff9b::a00:1 2002:a00:1:: fe80::1 fd00::1`.split(/\s+/);
  const open = ['11.0.0.1', '172.32.0.1', '::ffff:b00:1', '64:ff9b::b00:1', '2a00::1'];
  expect([...closed, ...open].filter(isPublicAddress)).toEqual(open);
});

test('a service worker does not reach a private address', async () => {
  const inner = await serve(() => '');
  const worker = `oninstall = (event) => event.waitUntil(fetch('${inner.url}', { mode: 'no-cors' }).catch(() => {}));`;
  const shop = await serve(
    {
      '/': `<body><script>navigator.serviceWorker.register('/worker.js');
        navigator.serviceWorker.ready.then(() => { document.body.innerHTML = '<h1>installed</h1>'; });</script>`,
      '/worker.js': { headers: { 'content-type': 'text/javascript' }, body: worker },
    },
    { host: '127.0.0.21' },
  );
  const fetch = fetcherOf('browser', networkOf(NAMES));
  await fetch(shop.url, taskFrom('shop.test', { serviceWorkers: true }));
  expect(inner.log).toEqual([]);
  await fetch(shop.url, taskFrom('shop.test', { serviceWorkers: true, allowPrivateAddresses: true }));
  expect(inner.paths()).toEqual(['/']);
});

test("a task of other people's URLs is guarded wherever it starts, and behind a proxy too", async () => {
  const inner = await serve(() => '');
  const byName = `http://inner.test:${inner.port}/`;
  const proxy = await startProxy({ exit: '127.0.0.11' });
  onTestFinished(() => proxy.stop());
  const fetch = fetcherOf('http', networkOf(NAMES));
  const task = { ...taskFrom('inner.test'), publicOnly: true };
  for (const through of [undefined, proxy.url]) {
    const refusal = await fetch(byName, task, through).catch((error) => error.message);
    expect(findPrivateHost(refusal)).toBe('inner.test');
  }
  expect([inner.log, proxy.log]).toEqual([[], []]);
});
