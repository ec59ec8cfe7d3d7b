import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { product } from '../../fixtures/shop.mjs';
import { runRoute } from '../../src/testing.js';
import { buttonList, virtualList } from '../fetch/browser/lists.js';
import { cli, expectRefusal, ok } from '../support/cli.js';
import { SHOP_SPIDER, spiderFile, tempFolder } from '../support/files.js';
import { redirect } from '../support/outcomes.js';
import { serve, serveShop } from '../support/sites.js';
import { FULL } from '../support/size.js';

/** A loaded machine must not make a right selector look wrong. */
const PATIENT = ['--patience', '20s'];

test('a rendered page shows its links, its calls and a picture, and its HTML serves a test', async () => {
  const shop = await serveShop({ items: 3 });
  const cwd = tempFolder();
  const url = `${shop.url}/app/list/1`;
  const seen = JSON.parse((await ok(['inspect', SHOP_SPIDER, url, '--json', ...PATIENT], { cwd })).stdout);
  expect(seen).toMatchObject({
    route: { name: 'list', mode: 'browser', match: '/app/list/*' },
    requests: [3, 2, 1].map((id) => ({ url: `${shop.url}/app/item/${id}`, route: 'item' })),
    calls: [{ method: 'GET', url: `${shop.url}/api/list/1`, status: 200, answer: '{"ids":[3,2,1],"next":null}' }],
    misses: [{ by: 'follow', selector: 'a.next', at: expect.stringMatching(/^shop\.ts:\d+$/) }],
    plainHttp: { wouldDo: false, reason: 'the HTML lacks waitFor "a.product"' },
  });
  expect(shop.hits().item).toBeUndefined();
  expect(readFileSync(join(cwd, seen.files.screenshot)).subarray(1, 4).toString()).toBe('PNG');
  const html = readFileSync(join(cwd, seen.files.html), 'utf8');
  expect((await runRoute(SHOP_SPIDER, { url, html })).requests).toEqual(seen.requests);
});

test.runIf(FULL)('a wrong waitFor is given up early, and every wrong selector gets its remedy at once', async () => {
  const shop = await serveShop();
  const cwd = tempFolder();
  const spider = spiderFile(`{ name: 'slips', routes: { item: { waitFor: 'h1.titel', handle({ $, emit }) {
    emit({ sku: $('.sku').text(), price: $('main').find('.prise').text(), image: $('img').attr('data-src') });
  } } } }`);
  const { code, stdout } = await cli(['inspect', spider, `${shop.url}/app/item/7`], { cwd });
  expect(code).toBe(1);
  expect(stdout).toMatch(/waitFor: 'h1.titel'\s+did you mean:\s+h1.title +1 match +"\w+ \w+ lamp 7"/);
  expect(stdout).toMatch(/find\('.prise'\) at spider.ts:3\s+did you mean:\s+.price /);
  expect(stdout).toMatch(/empty: image\s+empty: price/);
  expect(stdout).toMatch(/Failed +waitFor "h1.titel" matched nothing/);
  expect(stdout).toContain(product(7).sku);
  expect(readdirSync(join(cwd, '.crawl-inspect'))).toEqual(['slips-item.html', 'slips-item.png']);
});

test.runIf(FULL)(
  'skipped links have reasons, no sink is touched, and each transport is judged by the other',
  async () => {
    const site = await serve({
      '/page': `<h1>Lamp\u001b[2J</h1><a href="/page">a</a><a href="/else">b</a><a href="mailto:x@shop.test">c</a>
      <a href="//other.test/page">d</a><iframe srcdoc="<p class=inner>"></iframe>
      <script>document.body.append(Object.assign(document.createElement('b'), { className: 'late' }))</script>`,
    });
    const spider = spiderFile(`{
    name: 'both',
    sinks: [{ check() { throw new Error('checked'); }, write() { console.error('written'); } }],
    routes: {
      live: { match: '/page', waitFor: 'h1', handle({ $, emit, follow }) { emit({ title: $('h1').text() }); follow('a'); } },
      framed: { match: false, handle({ $, emit, follow }) { emit({ inner: $('.inner').length }); follow('[href^=mailto]'); } },
      plain: { match: false, mode: 'static', handle({ $, emit, request }) { emit({ late: $('.late').text(), ...request.meta }); } },
    } }`);
    const { stdout, stderr } = await ok(['inspect', spider, `${site.url}/page`, ...PATIENT]);
    expect(stderr).not.toMatch(/checked|written/);
    expect(stdout).not.toContain('\u001b');
    for (const text of ['1 followed, to route live', 'no route matches', 'outside the allowed', 'not mailto:']) {
      expect(stdout).toContain(text);
    }
    expect(stdout).toMatch(/Plain HTTP +would do/);

    const framed = await ok(['inspect', spider, `${site.url}/page`, '--route', 'framed', '--json']);
    expect(JSON.parse(framed.stdout)).toMatchObject({
      items: [{ item: { inner: 1 } }],
      misses: [],
      skipped: [{ url: 'mailto:x@shop.test' }],
    });

    const plain = await ok(['inspect', spider, `${site.url}/page`, '--route', 'plain', '--meta', '{"n":1}', '--json']);
    expect(JSON.parse(plain.stdout)).toMatchObject({
      items: [{ item: { late: '', n: 1 } }],
      misses: [{ selector: '.late', cause: expect.stringContaining("set mode: 'browser'") }],
    });
    const unrouted = await cli(['inspect', spider, `${site.url}/else`]);
    expectRefusal(unrouted, 1, /"live" wants the path \/page, not \/else.*"plain" is reached only by name/);
  },
);

test.runIf(FULL)('a page is read as a crawl reads it, and plain HTTP is judged by that', async () => {
  const script = `setTimeout(() => document.querySelector('b').innerText = '9.50', 600); onpopstate = () => {}`;
  const site = await serve(() => `<h1>Lamp</h1><b>Loading</b><script>${script}</script>`);
  const route = `{ waitFor: 'h1', handle: ({ $, emit }) => emit({ price: $('b').text() }) }`;
  const { stdout } = await ok(['inspect', spiderFile(`{ name: 'late', routes: { item: ${route} } }`), site.url], {
    cwd: tempFolder(),
  });
  expect(stdout).toContain('9.50');
  expect(stdout).toMatch(/Plain HTTP +would not do.*\nIn the app +can't tell: the page has a router/);
});

test.runIf(FULL)('a page that takes long to finish has no failed waitFor', async () => {
  const site = await serve(
    () => '<h1>Lamp</h1><script>setTimeout(() => setTimeout(function last() {}, 1900), 1900)</script>',
  );
  const route = `{ waitFor: 'h1', handle: ({ $, emit }) => emit({ title: $('h1').text() }) }`;
  const { stdout } = await ok(['inspect', spiderFile(`{ name: 'slow', routes: { item: ${route} } }`), site.url], {
    cwd: tempFolder(),
  });
  expect([stdout.includes('Lamp'), stdout.includes('No match')]).toEqual([true, false]);
});

test('inspect prints the line that reads the rest of a list', async () => {
  const site = await serve({
    '/api': ({ path }) => `[${path.at(-1)}]`,
    '/button': buttonList(),
    '/virtual': virtualList(40),
  });
  const cases = [['/button', '', "paginate: { next: '#next' }"]];
  if (FULL)
    cases.push(
      ['/virtual', '', 'paginate: { scroll: true }'],
      ['/button', "paginate: { next: '#next' }", '3 read; "#next" is disabled'],
    );
  for (const [path, setting, line] of cases) {
    const spider = spiderFile(`{ name: 'seen', routes: { list: { waitFor: '.row', handle() {}, ${setting} } } }`);
    const { stdout } = await ok(['inspect', spider, site.url + path, ...PATIENT], { cwd: tempFolder() });
    expect(stdout).toContain(line);
  }
});

test("a page that redirects to another route is not shown as its own handler's", async () => {
  const site = await serve(({ path }) => (path === '/p/1' ? redirect('/list') : '<h1>All lamps</h1>'));
  const spider = spiderFile(`{ name: 'moved', mode: 'static', routes: {
    list: { match: '/list', handle() {} },
    product: { match: '/p/*', handle: ({ $, emit }) => emit({ name: $('h1').text() }) } } }`);
  const { stdout } = await cli(['inspect', spider, `${site.url}/p/1`, '--json'], { cwd: tempFolder() });
  expect(JSON.parse(stdout)).toMatchObject({ items: [], error: { message: expect.stringContaining('route "list"') } });
});
