import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../../../fixtures/proxy.js';
import { Network } from '../../../src/fetch/network/network.js';
import { cli, jsonLines } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { httpClient, listening } from '../../support/http-client.js';
import { serve } from '../../support/sites.js';

/** Makes certificates, each of which names its issuer's address on one plain site. */
async function authorities() {
  const cwd = tempFolder();
  const file = (name: string) => readFileSync(join(cwd, name));
  const store = await serve(({ path }) => ({
    body: path === '/huge' ? Buffer.alloc(100_000) : new X509Certificate(file(`${path.slice(1)}.pem`)).raw,
  }));
  function make(name: string, issuer?: string, { extension = 'basicConstraints=critical,CA:TRUE', at = issuer } = {}) {
    const signed = `-CA ${issuer}.pem -CAkey ${issuer}.key -addext authorityInfoAccess=caIssuers;URI:${store.url}/${at}`;
    const args = `req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}
      -keyout ${name}.key -out ${name}.pem -addext ${extension} ${issuer ? signed : ''}`;
    execFileSync('openssl', args.trim().split(/\s+/), { cwd, stdio: 'pipe' });
  }
  /** A site that sends only its own certificate. */
  async function site(
    issuer: string,
    { host = '127.0.0.1', certified = host, at = issuer }: Record<string, string> = {},
  ) {
    make('leaf', issuer, { extension: `subjectAltName=IP:${certified}`, at });
    const server = createSecureServer({ key: file('leaf.key'), cert: file('leaf.pem') }, (_, response) =>
      response.end('ok'),
    );
    return `https://${(await listening(server, host)).host}/`;
  }
  make('root');
  make('upper', 'root');
  return { make, site, store, rootFile: join(cwd, 'root.pem') };
}

test("missing intermediates are fetched once, through the request's proxy, and only a trusted root counts", async () => {
  const { make, site, store, rootFile } = await authorities();
  make('lower', 'upper');
  make('stranger');
  make('forged', 'stranger');
  make('plain', 'root', { extension: 'basicConstraints=CA:FALSE' });
  make('loop', 'stranger', { at: 'loop' });
  const good = [await site('lower'), await site('upper')];
  const bad = [
    await site('stranger'),
    await site('forged'),
    await site('plain'),
    await site('loop'),
    await site('stranger', { at: 'upper' }),
    await site('upper', { at: 'huge' }),
    await site('upper', { certified: '127.0.0.2' }),
  ];
  const proxy = await startProxy({ exit: '127.0.0.13' });
  onTestFinished(() => proxy.stop());
  const spider = spiderFile(`{
    name: 'issuers', mode: 'static', proxy: '${proxy.url}', politeness: { robots: false },
    startUrls: ${JSON.stringify([...good, ...bad])},
    routes: { page: { handle: ({ request, emit }) => emit({ url: request.url }) } },
  }`);
  const { stdout, stderr } = await cli(['run', spider], { env: { NODE_EXTRA_CA_CERTS: rootFile } });
  expect(
    jsonLines(stdout)
      .map(({ url }) => url)
      .sort(),
  ).toEqual(good.sort());
  for (const url of bad)
    expect(
      stderr
        .split('\n')
        .filter((line) => line.includes(url))
        .join(),
    ).toContain('certificate was refused');
  const fetched = ['/forged', '/huge', '/loop', '/lower', '/plain', '/stranger', '/upper'];
  expect(store.paths().sort()).toEqual(fetched);
  expect(proxy.log.filter(({ target }) => target.startsWith(store.url))).toHaveLength(fetched.length);
});

test("a public site's certificate can't send the crawler to a private address", async () => {
  const { site, store } = await authorities();
  const network = new Network(undefined, (address) => address === '127.0.0.2');
  const ask = httpClient({ guarded: true, verifyTls: true }, network);
  await expect(ask(await site('upper', { host: '127.0.0.2' }))).rejects.toThrow('127.0.0.1 is a private address');
  expect(store.log).toEqual([]);
});
