// What holds for a page that is reached inside an app, apart from its items being right.
import { expect, test } from 'vitest';
import { spiderFile } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';

const fleet = sharedFleet({ workerArgs: [...PATIENT, '--tabs', '2'] });
const range = (length) => Array.from({ length }, (_, index) => index + 1);
const APP = `<body><script>
  async function route() {
    const { title } = await (await fetch('/api' + location.pathname)).json();
    document.body.innerHTML = '<h1>' + title + '</h1><video src="/clip' + location.pathname + '" autoplay></video>';
  }
  addEventListener('popstate', route);
  route();
</script>`;
const HANDLER = `({ $, request, response, emit }) => emit({ title: $('h1').text(), url: response.url, status: response.status })`;

async function crawl(name, count, { route = `handle: ${HANDLER}`, special = {} } = {}) {
  const paths = [];
  const site = await serve(({ path }) => {
    paths.push(path);
    if (path in special) return special[path];
    if (path === '/') return links(...range(count).map((id) => `/p/${id}`));
    const body = JSON.stringify({ title: path });
    return path.startsWith('/api') ? { headers: { 'content-type': 'application/json' }, body } : APP;
  });
  const id = await fleet.submit(
    spiderFile(`{
      name: '${name}', startUrls: ['${site.url}/'],
      routes: { home: { match: '/', mode: 'static', handle: ({ follow }) => follow('a') }, item: { mode: 'auto', waitFor: 'h1', ${route} } },
    }`),
  );
  const items = await fleet.finish(id);
  return { id, site, paths, items, ...(await fleet.stat(id)) };
}

test("robots.txt and blocking hold inside the app, and stat gives each way's true share", async () => {
  const robots = { headers: { 'content-type': 'text/plain' }, body: 'User-agent: *\nDisallow: /p/30$' };
  const { id, site, paths, items, auto } = await crawl('rules', 32, { special: { '/robots.txt': robots } });
  const allowed = range(32).filter((n) => n !== 30);
  expect(new Set(items)).toEqual(
    new Set(allowed.map((n) => ({ title: `/api/p/${n}`, url: `${site.url}/p/${n}`, status: 200 }))),
  );
  expect(paths.filter((path) => /^\/clip|\/30$/.test(path))).toEqual([]);
  const [{ way, pages }] = auto;
  const loaded = new Set(paths.filter((path) => path.startsWith('/p/')));
  // The last page inside the app is also loaded afresh, as a check.
  expect([way, pages]).toEqual(['app', { http: 0, api: 0, app: 32 - loaded.size, browser: loaded.size - 1 }]);
  expect((await fleet.ok('stat', id)).stdout).toMatch(/auto: item on \S+ app \(31 pages of the route: [\d.]+% app, /);
});

test.runIf(FULL)('a handler that asks for its page only now and then gets one that was loaded afresh', async () => {
  const route = `async handle(context) {
    const loaded = context.request.url.endsWith('/19') && (await context.page.evaluate(() => performance.getEntriesByType('navigation')[0].name));
    context.emit({ url: context.request.url, loaded });
  }`;
  const { site, items } = await crawl('late-page', 20, { route });
  expect(items).toHaveLength(20);
  expect(items.filter(({ loaded }) => loaded)).toEqual([{ url: `${site.url}/p/19`, loaded: `${site.url}/p/19` }]);
});

test('a setting that rules the app way out is named', async () => {
  const { auto } = await crawl('no-cookies', 7, { route: `cookies: false, handle: ${HANDLER}` });
  expect(auto).toMatchObject([{ way: 'browser', reason: expect.stringContaining('cookies: false rules out') }]);
});
