import { deflateRawSync, deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { launch } from '../../support/browser.js';
import { crawl } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { serve } from '../../support/sites.js';

const EDGE =
  'Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/150.0.0.0 Safari/537.36 Edg/150.0.1.2';
const FIREFOX = 'Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0';

test('both transports send one user agent with the same hints, and a page and its frames see it too', async () => {
  const frames = await serve(() => '', { host: '127.0.0.2' });
  const site = await serve(
    ({ path }) => `<iframe src="${frames.url}${path}"></iframe><script>
      onload = () => document.body.innerHTML = '<h1>' + [navigator.userAgent, navigator.userAgentData.platform] + '</h1>';
    </script>`,
  );
  const cases = { default: {}, route: {}, request: { userAgent: FIREFOX }, header: { userAgent: FIREFOX } };
  const startUrls = ['static', 'browser'].flatMap((mode) =>
    Object.entries(cases).map(([name, options]) => ({ url: `${site.url}/${mode}/${name}`, ...options })),
  );
  const spider = spiderFile(`{
    name: 'agents', startUrls: ${JSON.stringify(startUrls)},
    middleware: [(request, next) =>
      next(request.url.endsWith('header') ? { ...request, headers: { 'user-agent': 'mine/1' } } : request)],
    routes: Object.fromEntries(['static', 'browser'].flatMap((mode) => ['route', '*'].map((name, index) => [mode + index, {
      mode, match: '/' + mode + '/' + name, waitFor: mode === 'browser' ? 'h1' : undefined, userAgent: index ? undefined : '${EDGE}',
      handle: ({ $, page, emit }) => page && emit({ seen: $('h1').text() }),
    }]))),
  }`);
  const items = await crawl(spider, '--browsers', '1', '--tabs', '1');
  const sent = (server, wanted) => {
    const { headers } = server.log.find(({ path }) => path === wanted);
    return ['user-agent', 'sec-ch-ua', 'sec-ch-ua-platform', 'sec-ch-ua-mobile', 'accept-language'].map(
      (name) => headers[name],
    );
  };
  for (const name of Object.keys(cases)) {
    expect(sent(site, `/browser/${name}`)).toEqual(sent(site, `/static/${name}`));
    expect(sent(frames, `/browser/${name}`)).toEqual(sent(site, `/static/${name}`));
  }
  const [usual] = sent(site, '/static/default');
  expect(usual).toMatch(/ Chrome\/\d+/);
  expect(JSON.stringify(site.log)).not.toContain('Headless');
  expect(sent(site, '/static/route').slice(0, 3)).toEqual([
    EDGE,
    expect.stringContaining('"Microsoft Edge";v="150"'),
    '"Windows"',
  ]);
  expect(sent(site, '/static/request').slice(0, 2)).toEqual([FIREFOX, undefined]);
  expect(items.map(({ seen }) => seen).sort()).toEqual(
    [`${usual},Linux`, `${EDGE},Windows`, `${FIREFOX},`, 'mine/1,'].sort(),
  );
});

test("a popup has its opener's user agent, from its first request on", async () => {
  const site = await serve(({ path }) =>
    path === '/'
      ? `<a href="/link" target="_blank">link</a><button onclick="window.open('/script')">script</button>`
      : '<p>popup</p>',
  );
  const items = await crawl(
    spiderFile(`{ name: 'popups', userAgent: '${EDGE}', locale: 'de-DE', startUrls: ['${site.url}/'], routes: { page: {
      async handle({ page, emit }) {
        for (const opener of ['a', 'button']) {
          const [popup] = await Promise.all([page.waitForEvent('popup'), page.click(opener)]);
          await popup.waitForSelector('p');
          emit({ seen: await popup.evaluate('navigator.userAgent + navigator.userAgentData.platform') });
        }
      } } } }`),
  );
  expect(items).toEqual([{ seen: `${EDGE}Windows` }, { seen: `${EDGE}Windows` }]);
  const sent = ['/link', '/script'].map(
    (wanted) => site.log.find(({ path }) => path === wanted)?.headers['user-agent'],
  );
  expect(sent).toEqual([EDGE, EDGE]);
});

test("a list of user agents rotates, a URL's password becomes Basic auth, and both kinds of deflate are read", async () => {
  const deflated = (body) => ({ headers: { 'content-encoding': 'deflate' }, body });
  const site = await serve({ '/zlib': deflated(deflateSync('text')), '/raw': deflated(deflateRawSync('text')) });
  const base = site.url.replace('//', '//ann:p%40ss@');
  const items = await crawl(
    spiderFile(`{
      name: 'turns', mode: 'static', userAgent: ['A', 'B'], startUrls: ['${base}/zlib', '${base}/raw'],
      routes: { page: { handle: ({ response, emit }) => emit({ text: response.text() }) } },
    }`),
  );
  expect(items).toEqual([{ text: 'text' }, { text: 'text' }]);
  const pages = site.log.filter(({ path }) => path !== '/robots.txt');
  expect(pages.map(({ headers }) => [headers['user-agent'], headers.authorization]).sort()).toEqual(
    ['A', 'B'].map((name) => [name, `Basic ${btoa('ann:p@ss')}`]),
  );
});

test('our --disable-features, which replaces that of Playwright, repeats all of it', async () => {
  const browser = await launch(process.env.CRAWL_CLUSTER_BROWSER, console);
  try {
    const { commandLine } = await (await browser.newBrowserCDPSession()).send('SystemInfo.getInfo');
    const [theirs, ours] = [...commandLine.matchAll(/--disable-features=(\S+)/g)].map(([, list]) => list.split(','));
    expect(ours).toEqual(expect.arrayContaining(theirs));
  } finally {
    await browser.close();
  }
});
