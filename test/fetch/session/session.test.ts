import { beforeAll, expect, test } from 'vitest';
import { spiderFile } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';

const fleet = sharedFleet({ workers: 0 });
// One worker for each transport.
beforeAll(async () => {
  await Promise.all(['--browsers', '--concurrency'].map((flag) => fleet.addWorker([...PATIENT, flag, '0'])));
});

const crawl = async (spider: string) => fleet.finish(await fleet.submit(spider));
const wire = (text: string) => Buffer.from(text).toString('latin1');
const headersAt = (site, path) => site.log.find((visit) => visit.path === path).headers;
const setting = (cookie, body) => ({ headers: { 'set-cookie': cookie }, body });

test('cookies pass between transports and workers, in any script, and can be deleted or turned off', async () => {
  const site = await serve({
    '/static/1': setting(wire('a=é; Path=/'), Buffer.from(links('/browser/2'))),
    '/browser/2': `<script>document.cookie = 'b=\\u4e2d; path=/'</script>${links('/static/3')}`,
    '/static/3': setting('a=; Path=/; Max-Age=0', links('/browser/4')),
    '/browser/4': links('/off/5'),
    '/off/5': setting('c=3; Path=/', links('/off/6')),
    '/off/6': links('/static/7'),
    '/static/7': 'end',
  });
  const spider = spiderFile(`{
    name: 'jar', startUrls: ['${site.url}/static/1'],
    routes: {
      plain: { match: '/static/*', mode: 'static', handle: ({ follow }) => follow('a') },
      off: { match: '/off/*', cookies: false, waitFor: 'a', handle: ({ follow }) => follow('a') },
      rendered: { waitFor: 'a', handle: ({ follow }) => follow('a') },
    },
  }`);
  await crawl(spider);
  const sent = site.paths().map((path) => headersAt(site, path).cookie?.split('; ').sort().join(' '));
  expect(sent).toEqual(
    [undefined, 'a=é', 'a=é b=中', 'b=中', undefined, undefined, 'b=中'].map((text) => text && wire(text)),
  );
});

test.each(['static', 'browser'])(
  'headers, Basic auth and Referer are sent on a %s route, credentials only on-site',
  async (mode) => {
    const other = await serve({ '/away': 'away' }, { host: '127.0.0.2' });
    const site = await serve({ '/': links('/next'), '/next': 'next', '/api': '{"n":1}' });
    const items = await crawl(
      spiderFile(`{
      name: 'headers', mode: '${mode}', startUrls: ['${site.url}/?q=1#top'],
      headers: { 'Accept-Language': 'de', 'X-Api-Key': 'k' }, auth: { username: 'u', password: 'p:ä' },
      routes: {
        home: { match: '/', waitFor: 'a', async handle({ follow, enqueue, fetch, emit }) {
          follow('a', { headers: { 'x-own': '1' } });
          enqueue('${other.url}/away');
          emit((await fetch('/api', { json: { id: 1 } })).json());
        } },
        rest: { waitFor: 'body', headers: { 'x-route': 'r' }, handle() {} },
      },
    }`),
    );
    const authorization = `Basic ${Buffer.from('u:p:ä').toString('base64')}`;
    const shared = { authorization, 'x-api-key': 'k', 'accept-language': 'de', referer: `${site.url}/?q=1` };
    expect(items).toEqual([{ n: 1 }]);
    expect(headersAt(site, '/next')).toMatchObject({ ...shared, 'x-own': '1', 'x-route': 'r' });
    expect(headersAt(site, '/api')).toMatchObject({ ...shared, 'content-type': 'application/json' });
    const away = headersAt(other, '/away');
    expect([away.authorization, away['x-api-key'], away.referer]).toEqual([undefined, undefined, `${site.url}/`]);
  },
);

test.each(['static', 'browser'])(
  'middleware changes, answers, retries and drops requests on a %s route',
  async (mode) => {
    let tries = 0;
    const site = await serve({
      '/': `<h1>home</h1>${links('/answered', '/flaky', '/dropped')}`,
      '/flaky': () => (++tries < 2 ? 418 : '<h1>second try</h1>'),
    });
    const items = await crawl(
      spiderFile(`{
      name: 'chain', mode: '${mode}', startUrls: ['${site.url}/'], retries: 0,
      middleware: [
        (request, next) => next({ ...request, headers: { ...request.headers, 'X-Order': 'outer' } }),
        async (request, next) => {
          if (request.url.endsWith('/dropped')) return null;
          if (request.url.endsWith('/answered')) return { body: '<h1>made up</h1>' };
          request.headers['x-order'] += ' inner';
          const response = await next(request);
          return response.status === 418 ? next(request) : response;
        },
      ],
      routes: { page: { waitFor: 'h1', handle({ $, emit, follow }) { emit({ title: $('h1').text() }); follow('a'); } } },
    }`),
    );
    expect(items.map(({ title }) => title).sort()).toEqual(['home', 'made up', 'second try']);
    expect(site.paths()).toEqual(['/', '/flaky', '/flaky']);
    expect(headersAt(site, '/')['x-order']).toBe('outer inner');
  },
);
