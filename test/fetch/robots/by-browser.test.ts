import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { startTlsSite } from '../../../fixtures/tls.js';
import { reply } from '../../../fixtures/web/case.js';
import { jsonLines, ok } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { outcomes, redirect } from '../../support/outcomes.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const RULES = 'User-agent: *\nDisallow: /no\n';

/** Its robots.txt has a head that Node's parsers refuse, and claims to be HTML, which must not be rendered. */
const oddSite = () =>
  serve(({ path }, response) => {
    if (path !== '/robots.txt') return '<h1>page</h1>';
    response.socket.end(reply(RULES, { length: false, headers: ['Content-Length: some'] }));
    return new Promise(() => {});
  });

/** Hangs up on a TLS client whose first cipher is not one of the GREASE values (RFC 8701) that Chromium sends. */
async function browsersOnlySite(): Promise<string> {
  const site = await startTlsSite(({ url }, response) => response.end(url === '/robots.txt' ? RULES : '<h1>page</h1>'));
  const front = createServer((client) =>
    client
      .on('error', () => {})
      .once('data', (hello) => {
        const firstCipher = hello.readUInt16BE(46 + hello[43]);
        if ((firstCipher & 0x0f0f) !== 0x0a0a) return client.end();
        const inner = connect(site.port, '127.0.0.1');
        inner.write(hello);
        pipeline(client, inner, client, () => {});
      }),
  );
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => site.stop().finally(() => front.close()));
  return `https://127.0.0.1:${(front.address() as AddressInfo).port}`;
}

test.each(FULL ? ['browser', 'auto'] : ['auto'])(
  '%s: a robots.txt that only Chromium can read is obeyed, even while the only tab is lent',
  async (mode) => {
    const [first, second] = [await oddSite(), await oddSite()];
    const door = await serve({ '/in': redirect(`${second.url}/no`) });
    const strict = await browsersOnlySite();
    const urls = [`${first.url}/yes`, `${strict}/yes`, `${first.url}/no`, `${strict}/no`, `${door.url}/in`];
    const got = await outcomes(mode, '', urls, { args: ['--tabs', '1'], settings: 'retries: 0, verifyTls: false,' });
    const page = expect.objectContaining({ heading: 'page' });
    expect(got).toEqual({ [urls[0]]: page, [urls[1]]: page, items: [page, page] });
    expect(new Set(first.paths())).toEqual(new Set(['/yes']));
    expect(second.paths()).toEqual([]);
  },
);

test.runIf(FULL)('a next button loads no forbidden document, and the screens before it are kept', async () => {
  const screen = (row: string, next: string): string => `<li>${row}</li><a href="${next}">Next</a>`;
  const site = await serve({
    '/robots.txt': RULES,
    '/1': screen('one', '/2'),
    '/2': screen('two', '/no'),
    '/no': screen('three', '/1'),
  });
  const { stdout, stderr } = await ok([
    'run',
    spiderFile(`{ name: 'list', startUrls: ['${site.url}/1'], routes: { list: {
      paginate: { next: 'a' }, handle: ({ $, emit }) => emit({ row: $('li').text() }) } } }`),
  ]);
  expect(jsonLines(stdout)).toEqual([{ row: 'one' }, { row: 'two' }]);
  expect(stderr).toContain('robots.txt forbids /no');
  expect(site.paths()).not.toContain('/no');
});
