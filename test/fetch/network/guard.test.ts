// Here 127.0.0.21 plays the internet and 127.0.0.1 the private network, so nothing leaves loopback.
// No other file listens on the first, so a port there that is to refuse does.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../../../fixtures/proxy.js';
import { render } from '../../../src/fetch/browser/page/render.js';
import { BrowserPool } from '../../../src/fetch/browser/pool/browser-pool.js';
import { HttpTransport } from '../../../src/fetch/http/http-transport.js';
import { redirects } from '../../../src/fetch/middleware/redirects.js';
import { isPublicAddress } from '../../../src/fetch/network/addresses.js';
import { Network } from '../../../src/fetch/network/network.js';
import { MemoryTaskKv } from '../../../src/frontier/memory/memory-task-kv.js';
import { Tables } from '../../../src/frontier/memory/tables.js';
import { Spider } from '../../../src/spider/spider.js';
import { serve } from '../../support/sites.js';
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

function tripFrom(site, settings = {}) {
  const spider = new Spider({ name: 'guard', ...settings, routes: { page: { waitFor: 'h1', handle() {} } } }, {});
  const times = { signal: AbortSignal.timeout(60_000), deadline: Date.now() + 60_000 };
  return {
    taskId: 1,
    run: 1,
    site,
    spider,
    route: spider.route('page'),
    kv: new MemoryTaskKv(new Tables()),
    count() {},
    ...times,
  };
}

/** Fetches by one transport over `network`. */
function fetcherOf(transport, network) {
  const http = new HttpTransport(network);
  const pool = new BrowserPool({ tabs: 1, browserPath: process.env.CRAWL_CLUSTER_BROWSER }, console, network);
  onTestFinished(async () => void (await Promise.all([http.close(), pool.close()])));
  return (url, trip, proxy = undefined) => {
    const request = { url, method: 'GET', headers: {}, proxy };
    return transport === 'http'
      ? redirects(request, (hop) => http.fetch(hop, trip), trip)
      : pool.withTab(request, trip, (tab) => render(tab, request, trip));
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
    const trip = tripFrom('shop.test');
    expect((await fetch(`http://shop.test:${shop.port}/`, trip)).text()).toContain('shop');
    for (const url of [inner.url, byName, `https://inner.test:${inner.port}/`, `http://shop.test:${shop.port}/away`]) {
      await expect(fetch(url, trip), url).rejects.toThrow(REFUSED);
    }
    expect(inner.log).toEqual([]);
    expect((await fetch(inner.url, tripFrom('shop.test', { allowPrivateAddresses: true }))).status).toBe(200);
    expect((await fetch(inner.url, tripFrom('inner.test'))).status).toBe(200);
    // The connections that those two opened are not for a guarded request.
    await expect(fetch(inner.url, trip)).rejects.toThrow(REFUSED);
    expect(asked).toEqual(['shop.test', 'inner.test']);
  },
);

test("a page's own requests, sockets and WebRTC do not reach a private address", async () => {
  const inner = await serve(() => '');
  const packets = [];
  const udp = createSocket('udp4').on('message', (packet) => packets.push(packet));
  await once(udp.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void udp.close());
  const page = `<script src="${inner.url}/script"></script><iframe src="${inner.url}/frame"></iframe><script>
    const peer = new RTCPeerConnection({ iceServers: [{ urls: 'stun:127.0.0.1:${udp.address().port}' }] });
    peer.createDataChannel('');
    Promise.allSettled([
      peer.setLocalDescription(),
      fetch('http://inner.test:${inner.port}/call', { mode: 'no-cors' }),
      new Promise((closed) => { new WebSocket('ws://127.0.0.1:${inner.port}/socket').onclose = closed; }),
    ]).then(() => document.body.append(document.createElement('h1')));
  </script>`;
  const shop = await serve({ '/': page }, { host: '127.0.0.21' });
  await fetcherOf('browser', networkOf(NAMES))(shop.url, tripFrom('shop.test'));
  await grace();
  expect([inner.log, packets]).toEqual([[], []]);
});

test('only the public addresses of a name are tried, and a site that turns private stays guarded', async () => {
  const inner = await serve(() => '');
  const trip = tripFrom('both.test');
  const url = `http://both.test:${inner.port}/`;
  const addresses = { 'both.test': ['127.0.0.1', '127.0.0.21'] };
  await expect(fetcherOf('http', networkOf(addresses))(url, trip)).rejects.toThrow(/ECONNREFUSED 127.0.0.21/);
  await expect(fetcherOf('http', networkOf({ 'both.test': ['127.0.0.1'] }))(url, trip)).rejects.toThrow(REFUSED);
  expect(inner.log).toEqual([]);
});

test('a private proxy may be used, is asked for no private address, and no name is looked up here', async () => {
  const site = await serve(() => '');
  const proxy = await startProxy({ exit: '127.0.0.11' });
  onTestFinished(() => proxy.stop());
  const asked = [];
  const fetch = fetcherOf('http', networkOf(NAMES, asked));
  const trip = tripFrom('shop.test');
  expect((await fetch(`http://shop.test:${site.port}/`, trip, proxy.url)).status).toBe(200);
  for (const url of [site.url, `http://localhost:${site.port}/`])
    await expect(fetch(url, trip, proxy.url)).rejects.toThrow(REFUSED);
  expect([proxy.log.length, asked]).toEqual([1, []]);
});

test('addresses are classed by what they lead to, however they are written', () => {
  const closed = `127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1
    :: ::1 ::7f00:1 ::ffff:7f00:1 64:ff9b::a00:1 2002:a00:1:: fe80::1 fd00::1`.split(/\s+/);
  const open = ['11.0.0.1', '172.32.0.1', '::ffff:b00:1', '64:ff9b::b00:1', '2a00::1'];
  expect([...closed, ...open].filter(isPublicAddress)).toEqual(open);
});
