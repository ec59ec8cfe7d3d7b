import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../../../fixtures/proxy.js';
import { certificate, startTlsSite } from '../../../fixtures/tls.js';
import { cli, incomplete, jsonLines } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';

async function setUp() {
  const asked = [];
  const site = await startTlsSite(({ url }, response) => response.end(`${asked.push(url)}`));
  const proxy = await startProxy({ exit: '127.0.0.11', tls: true });
  onTestFinished(async () => void (await Promise.all([site.stop(), proxy.stop()])));
  return { asked, site, proxy };
}

const spiderOf = (startUrls) =>
  spiderFile(`{
    name: 'tls', retries: 0, politeness: { robots: false }, startUrls: ${JSON.stringify(startUrls)},
    routes: {
      rendered: { match: '/browser', handle() {} },
      plain: { mode: 'static', handle: ({ request, emit }) => emit({ url: request.url }) },
    },
  }`);

test("a site's or a proxy's untrusted certificate is refused by name", async () => {
  const { asked, site, proxy } = await setUp();
  const starts = [`${site.url}/static`, `${site.url}/browser`, { url: `${site.url}/proxied`, proxy: proxy.url }];
  const { stderr } = await cli(['run', spiderOf(starts)]);
  expect(stderr).toMatch(/certificate was refused \(self.signed certificate.*verifyTls: false/);
  expect(stderr).toMatch(/certificate was refused \(net::ERR_CERT_AUTHORITY_INVALID.*verifyTls: false/);
  expect(stderr).toMatch(/the proxy https:\S+ failed: self.signed certificate/);
  expect([asked, proxy.log]).toEqual([[], []]);
});

test('a trusted certificate is accepted, through a tunnel too, but only for its own names', async () => {
  const { site, proxy } = await setUp();
  const authority = join(tempFolder(), 'authority.pem');
  writeFileSync(authority, certificate().cert);
  const named = ['shop.test', 'other.test'].map((host) => ({ url: `https://${host}:${site.port}/`, proxy: proxy.url }));
  const { stdout, stderr } = await incomplete(['run', spiderOf([site.url, ...named])], {
    env: { NODE_EXTRA_CA_CERTS: authority },
  });
  expect(
    jsonLines(stdout)
      .map(({ url }) => url)
      .sort(),
  ).toEqual([`${site.url}/`, named[0].url]);
  expect(stderr).toMatch(/certificate was refused \(Hostname.*other\.test/);
});
