import { expect, onTestFinished, test } from 'vitest';
import { startMembers } from '../../../fixtures/members.js';
import { startProxy } from '../../../fixtures/proxy.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { MODES, outcomes } from '../../support/outcomes.js';
import { serve } from '../../support/sites.js';

const fleet = sharedFleet({ workerArgs: PATIENT });

test.each(MODES)('a %s route sends headers copied from a browser, and the cookies of its jar too', async (mode) => {
  const site = await serve({
    '/': { status: 302, headers: { location: '/page', 'set-cookie': 'jar=1' } },
    '/page': ({ headers }) => `<h1>${headers.cookie} ${headers['x-app']}</h1>`,
  });
  const headers = {
    Host: `127.0.0.1:${site.port}`,
    TE: 'trailers',
    Connection: 'keep-alive',
    'Keep-Alive': 'timeout=5',
    'Content-Length': '17',
    'Transfer-Encoding': 'chunked',
    Upgrade: 'h2c',
    Cookie: 'own=1',
    'X-App': 'shop',
  };
  const settings = `retries: 0, timeoutMs: 20000, headers: ${JSON.stringify(headers)},`;
  expect((await outcomes(mode, site.url, ['/'], { fleet, settings }))['/']).toMatchObject({
    heading: 'own=1; jar=1 shop',
  });
});

test('any other header that Chromium refuses fails the page at once', async () => {
  const site = await serve(() => '<h1></h1>');
  const target = { url: '/', headers: { 'x-http-method-override': 'TRACE' } };
  const got = await outcomes('browser', site.url, [target, '/other'], { fleet });
  expect(got['/']).toMatchObject({ error: expect.stringContaining("Chromium won't send"), attempts: 1 });
});

test("a handler's fetch uses the proxy, user agent and account that it is given", async () => {
  const site = await startMembers({ passwords: { ada: 'a', bob: 'b' } });
  const proxy = await startProxy({ exit: '127.0.0.1' });
  onTestFinished(() => Promise.all([site.stop(), proxy.stop()]));
  const got = await outcomes('static', site.url, [{ url: '/members/1', account: 'ada' }], {
    fleet,
    settings: `login: {
      url: '${site.url}/login', accounts: [{ name: 'ada', password: 'a' }, { name: 'bob', password: 'b' }], waitFor: '#logout',
      async perform({ page, account }) {
        await page.fill('[name=user]', account.name);
        await page.fill('[name=password]', account.password);
        await page.click('button');
      },
    },`,
    routes: `page: { async handle({ request, fetch, emit }) {
      await fetch('/members/2', { proxy: '${proxy.url}', userAgent: 'Other/1.0' });
      emit({ from: request.url, text: (await fetch('/members/3', { account: 'bob' })).text() });
    } },`,
  });
  expect(got['/members/1'].text).toContain('bob');
  expect(proxy.log.map(({ target }) => target)).toEqual([`${site.url}/members/2`]);
  expect(site.log.find(({ path }) => path === '/members/2').headers['user-agent']).toBe('Other/1.0');
});
