import { randomBytes } from 'node:crypto';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect, createServer as createTcpServer, type Socket } from 'node:net';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { startProxy } from '../../../fixtures/proxy.js';
import { certificate } from '../../../fixtures/tls.js';
import { spiderFile } from '../../support/files.js';
import { sharedFleet } from '../../support/fleet.js';
import { listening } from '../../support/http-client.js';
import { forThisTest } from '../../support/sites.js';

const fleet = sharedFleet();

const noise = (): string => randomBytes(20_000).toString('hex');

/** Its pages are compressed and have a script, and the first try at each fails. */
function shop(): RequestListener {
  const tried = new Set<string>();
  return ({ url = '' }, response) => {
    if (!url.startsWith('/page')) return void response.end(`// ${noise()}`);
    response.writeHead(tried.has(url) ? 200 : 500, { 'content-type': 'text/html', 'content-encoding': 'gzip' });
    response.end(gzipSync(`<script src="/script${url}"></script><h1>${noise()}</h1>`));
    tried.add(url);
  };
}

/** Stands in front of a server, and counts what its clients move. */
async function counting(port: string) {
  const { host, sockets } = await listening(
    createTcpServer((client) => {
      const server = connect(Number(port), '127.0.0.1').on('error', () => client.destroy());
      client.pipe(server).pipe(client);
    }),
  );
  const sum = (size: (socket: Socket) => number) => sockets.reduce((total, socket) => total + size(socket), 0);
  return { host, seen: () => ({ received: sum((each) => each.bytesWritten), sent: sum((each) => each.bytesRead) }) };
}

const submit = (mode: string, site: string, more = '') =>
  fleet.submit(
    spiderFile(`{ name: 'metered', mode: '${mode}', verifyTls: false, ${more}
      startUrls: [1, 2].map((n) => '${site}/page' + n), routes: { page: { handle: ({ emit }) => emit({}) } } }`),
  );

function expectNear(stats, prefix: string, seen: Record<string, number>): void {
  for (const [direction, bytes] of Object.entries(seen))
    expect(Math.abs(stats[`${prefix}/bytes_${direction}`] / bytes - 1), direction).toBeLessThan(0.02);
}

test.each(['static', 'browser'])("a %s task's bytes are those that its site and its proxy saw", async (mode) => {
  const plain = await listening(createServer(shop()));
  const site = await counting(new URL(`http://${plain.host}`).port);
  const secure = await listening(createTlsServer(certificate(), shop()));
  const { url } = await forThisTest(startProxy)({ exit: '127.0.0.1', password: 'hush' });
  const proxy = await counting(new URL(url).port);
  const direct = await submit(mode, `http://${site.host}`);
  const proxied = await submit(mode, `https://${secure.host}`, `proxy: 'http://ann:hush@${proxy.host}',`);
  for (const id of [direct, proxied]) expect(await fleet.finish(id)).toHaveLength(2);

  expectNear((await fleet.stat(direct)).stats, 'wire', site.seen());
  const { stats } = await fleet.stat(proxied);
  expectNear(stats, 'wire', proxy.seen());
  expectNear(stats, `wire/proxy/http://${proxy.host}`, proxy.seen());
  if (mode === 'browser') return;
  expect((await fleet.ok('stat', proxied)).stdout).toMatch(
    new RegExp(`bytes on the wire: (\\d+ kB received, \\d+ kB sent)\n  through http://${proxy.host}: \\1\n`),
  );
  const labels = `task="${proxied}",spider="metered",proxy="http://${proxy.host}",direction="received"`;
  expect((await fleet.ok('metrics')).stdout).toContain(`task_proxy_bytes{${labels}} ${stats['wire/bytes_received']}\n`);
});
