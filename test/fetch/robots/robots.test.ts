import { expect, onTestFinished, test } from 'vitest';
import { startTlsSite } from '../../../fixtures/tls.js';
import { productToken } from '../../../src/fetch/robots/product-token.js';
import { decodeRobots, RobotsRules } from '../../../src/fetch/robots/rules.js';
import { createRulesCache } from '../../../src/fetch/robots/rules-cache.js';
import { jsonLines, ok } from '../../support/cli.js';
import { linkSpider, pathsOf, spiderFile } from '../../support/files.js';
import { PATIENT, startFleet } from '../../support/fleet.js';
import { MODES, outcomes } from '../../support/outcomes.js';
import { links, serve } from '../../support/sites.js';

const FORBID = 'User-agent: *\nDisallow: /no\n';
const redirect = (location: string) => ({ status: 302, headers: { location } });

test.each([
  ['Disallow: /a\nAllow: /a/b', '/a/b/c', true],
  ['Disallow: /a\nAllow: /a', '/a', true],
  ['Disallow: /*.pdf$', '/x/y.pdf', false],
  ['Disallow: /*.pdf$', '/y.pdf?page=2', true],
  ['Disallow: /*?sort=', '/list?sort=up', false],
  ['Disallow:', '/a', true],
  ['Disallow: /', '/robots.txt', true],
  ['Disallow: /%7Ejoe', '/~joe', false],
  ['Disallow: /baz', '/%62%61%7a', false],
  ['Disallow: /a%2Fb', '/a/b', true],
  ['Disallow: /ツ', '/%e3%83%84', false],
  ['Disallow: /*?f[', '/list?f[0]=red', false],
  ['Disallow: //a', '//a/b', false],
  ['Disallow: /\nUser-agent: Crawl-Cluster\nDisallow: /b', '/a', true],
  ['Sitemap: /map.xml\nUser-agent: other\nDisallow: /a', '/a', false],
  ['Host: site.test\nCrawl-delay: 1\n\nUser-agent: other\nDisallow: /a', '/a', false],
  ['Disallow:\nUser-agent: other\nDisallow: /a', '/a', true],
  ['Disallow: /a\nUser-agent: other\nAllow: /\nUser-agent: *\nDisallow: /b', '/a', false],
  ['Disallow: /\nUser-agent: crawl-cluster/1.0', '/a', true],
  ['Disallow: /a-%2A.html', '/a-*.html', false],
  ['Disallow: /a-%2A.html', '/a-b.html', true],
  ['Disallow: /a-%24', '/a-$', false],
  ['Disallow: /a$b', '/a$b', false],
  ["Disallow: /*?q=it's", "/a?q=it's", false],
  ['Disallow: /it%27s', "/it's", false],
  ['Disallow: /*?', '/a?', false],
  ['Disallow: /*?', '/a#b?', true],
  ['Disallow: /a$', '/a?', true],
  ['Disallow: /a*a$', '/a', true],
  ['Disallow: /a b|c # why', '/a b|c', false],
  ['Disallow: /100%', '/100%', false],
  ['Disallow: /go?to=https://a.test', '/go?to=https%3A%2F%2Fa.test', false],
  ['Disallow: /go?to=https%3A%2F%2Fa.test', '/go?to=https://a.test', false],
  ['Disallow: /*%2F', '/go?to=%2f', false],
])('%j on %s allows: %s', (lines, path, allowed) => {
  const rules = new RobotsRules(`User-agent: *\n${lines}`);
  expect(rules.allows(new URL(`https://site.test${path}`), productToken())).toBe(allowed);
});

test.each([
  ['ShopBot/1.0 (+https://site.test)', 'ShopBot'],
  ['Mozilla/5.0 (compatible; ShopBot/2.1; +https://site.test)', 'ShopBot'],
  ['Mozilla/5.0 (X11; Linux x86_64) Chrome/140.0', 'crawl-cluster'],
  [
    'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36 ShopBot/1.0',
    'ShopBot',
  ],
  ['Mozilla/5.0 (X11) Chrome/140.0 ShopBot/1.0 (+https://site.test/bot/1)', 'ShopBot'],
  ['Mozilla/5.0 (X11) Chrome/140.0 (ShopBot/1.0; ann@site.test)', 'ShopBot'],
  ['Mozilla/5.0 (X11) Chrome/140.0 Safari/537.36 ShopBot', 'ShopBot'],
  [
    'Mozilla/5.0 (Linux; Android 9; A1 Build/1.2) Version/4.0 Chrome/140.0 Mobile Safari/537.36 EdgA/140.0',
    'crawl-cluster',
  ],
  ['Mozilla/5.0 (X11; rv:140.0) Gecko/20100101 Firefox/140.0', 'crawl-cluster'],
])('%s goes by the name %s', (userAgent, token) => expect(productToken(userAgent)).toBe(token));

test('a Crawl-delay is for the user agents above it in its group', () => {
  const rules = new RobotsRules(
    'User-agent: a\nCrawl-delay: 2\nUser-agent: b\nCrawl-delay: 5\nUser-agent: c\nAllow: /',
  );
  expect(['a', 'b', 'c', 'd'].map((token) => rules.crawlDelayMs(token))).toEqual([2000, 5000, 0, 0]);
});

test('a damaged byte order mark does not hide the first group', () => {
  const rules = new RobotsRules(decodeRobots(Buffer.from(`\xef\xbb${FORBID}`, 'latin1')));
  expect(rules.allows(new URL('https://site.test/no'), productToken())).toBe(false);
});

test('a file in UTF-16 is read', () => expect(decodeRobots(Buffer.from(`\uFEFF${FORBID}`, 'utf16le'))).toBe(FORBID));

test('a line that the size limit cuts is not read as a shorter rule', () => {
  const head = `${FORBID}#${'-'.repeat(500 * 1024 - FORBID.length - 13)}`;
  expect(decodeRobots(Buffer.from(`${head}\nDisallow: /private`))).toBe(head);
});

test('the rules that a process keeps are bounded', () => {
  const cache = createRulesCache();
  const rules = new RobotsRules(`#${'-'.repeat(400_000)}`);
  for (let site = 0; site < 100; site++) cache.set(`${site}`, rules);
  expect([cache.get('0'), cache.get('99')]).toEqual([undefined, rules]);
});

test('each answer to robots.txt has its outcome, and two workers fetch it once', async () => {
  const siteWith = (robots) =>
    serve({ '/robots.txt': robots, '/rules': FORBID, '/': links('/no', '/yes'), '/no': '', '/yes': '' });
  let errors = 0;
  const [marked, moved, missing, looping, recovering, broken, down, fleet] = await Promise.all([
    siteWith(`\uFEFF${FORBID.replaceAll('\n', '\r\n')}`),
    siteWith(redirect('/rules')),
    siteWith(404),
    siteWith(redirect('/robots.txt')),
    siteWith(() => [408, 503, 503, 503][errors++] ?? FORBID),
    siteWith(500),
    serve((_, response) => void response.destroy()),
    startFleet({ workers: 2, workerArgs: [...PATIENT, '--browsers', '0'] }),
  ]);
  const startUrls = [marked, moved, missing, looping, recovering].flatMap(({ url }) => [url, `${url}/yes`]);
  const [good, bad] = await Promise.all([
    fleet.submit(linkSpider({ name: 'good', retries: 0, startUrls })),
    // A request that a stall times out is tried again, so this timeout only bounds the wait for robots.txt.
    fleet.submit(linkSpider({ name: 'bad', timeoutMs: 2000, startUrls: [broken.url, down.url] })),
  ]);
  await fleet.finish(good);
  for (const site of [marked, moved, recovering]) expect(site.paths()).not.toContain('/no');
  for (const site of [missing, looping]) expect(site.paths()).toContain('/no');
  expect([marked, moved, missing, recovering].map((site) => site.count('/robots.txt'))).toEqual([1, 1, 1, 5]);
  expect(await fleet.stat(good)).toMatchObject({
    failed: 0,
    stats: {
      item_scraped_count: 12,
      'downloader/request_count': 12,
      'robotstxt/forbidden': 3,
      'robotstxt/response_status_count/503': 3,
    },
  });

  await fleet.client.wait(bad);
  expect(await fleet.failed(bad)).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ url: `${broken.url}/`, error: expect.stringMatching(/robots\.txt.*HTTP 500/) }),
      expect.objectContaining({ url: `${down.url}/`, attempts: 3 }),
    ]),
  );
  expect(broken.paths()).toEqual([]);
});

test('rules and Crawl-delay hold on both transports, through redirects too', async () => {
  const times: number[] = [];
  const site = await serve(({ path }) => {
    if (path !== '/favicon.ico') times.push(Date.now());
    if (path === '/robots.txt') return `${FORBID}Crawl-delay: 0.4`;
    return /^(\/tab)?\/moved/.test(path) ? redirect(`/no${path}`) : '<p>page</p>';
  });
  const startUrls = ['/a', '/b', '/moved', '/no', '/tab/a', '/tab/moved', '/no/tab/a'].map((path) => site.url + path);
  const handle = 'handle({ response, emit }) { emit({ path: new URL(response.url).pathname }); }';
  const spider = spiderFile(`{ name: 'both', startUrls: ${JSON.stringify(startUrls)}, routes: {
    tab: { match: /tab/, waitFor: 'p', ${handle} }, plain: { mode: 'static', ${handle} } } }`);
  expect(pathsOf(jsonLines((await ok(['run', spider])).stdout))).toEqual(['/a', '/b', '/tab/a']);
  expect(site.paths().filter((path) => path.startsWith('/no'))).toEqual([]);
  expect(times.at(-1) - times[0]).toBeGreaterThanOrEqual(4 * 400);
});

test.each(MODES)('%s: nothing is fetched from a site whose robots.txt can not be read', async (mode) => {
  const untrusted = await startTlsSite((_, response) => response.end(FORBID));
  onTestFinished(untrusted.stop);
  const refused =
    mode === 'static' ? /robots\.txt.*certificate was refused.*NODE_EXTRA_CA_CERTS/ : /robots\.txt.*ERR_CERT/;
  const answers = [
    [redirect(`${untrusted.url}/robots.txt`), refused],
    [redirect('ftp://127.0.0.1/robots.txt'), /robots\.txt.*only http and https/],
    [302, /robots\.txt.*HTTP 302/],
  ];
  const sites = await Promise.all(answers.map(([answer]) => serve({ '/robots.txt': answer, '/no': '<h1>no</h1>' })));
  const urls = sites.map(({ url }) => `${url}/no`);
  const found = await outcomes(mode, '', urls);
  expect(urls.map((url) => found[url].error)).toEqual(answers.map(([, cause]) => expect.stringMatching(cause)));
  expect(sites.flatMap((site) => site.paths())).toEqual([]);
});

test('robots: false asks for no robots.txt, and a URL is sent with its empty query', async () => {
  const site = await serve({ '/robots.txt': FORBID, '/no': '' });
  await ok(['run', linkSpider({ name: 'free', politeness: { robots: false }, startUrls: [`${site.url}/no?`] })]);
  expect(site.log.map(({ path }) => path)).toEqual(['/no?']);
});
