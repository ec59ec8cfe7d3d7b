import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startProxy } from '../../../fixtures/proxy.js';
import { ok } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { sharedFleet } from '../../support/fleet.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const fleet = sharedFleet({ workerArgs: ['--browsers', '1', '--tabs', '2'] });
const crawl = async (definition: string) => fleet.finish(await fleet.submit(spiderFile(definition)));
const urls = (base: string, count: number) => JSON.stringify(Array.from({ length: count }, (_, n) => `${base}/p?${n}`));
const SHOW = `const show = (text) => document.body.insertAdjacentHTML('beforeend', '<h1>' + text + '</h1>');`;
const HEADING = `waitFor: 'h1', handle: ({ $, emit }) => emit({ heading: $('h1').text() })`;

/** Shows the keys in each store, and then adds `key` to each. */
const stores = (key: string) => `<body><script>${SHOW}
  const opening = indexedDB.open('db');
  opening.onupgradeneeded = () => opening.result.createObjectStore('keys');
  opening.onsuccess = () => {
    const change = opening.result.transaction('keys', 'readwrite');
    const keys = change.objectStore('keys').getAllKeys();
    change.objectStore('keys').put(1, '${key}');
    const before = [Object.keys(localStorage), Object.keys(sessionStorage)];
    localStorage.${key} = sessionStorage.${key} = 1;
    change.oncomplete = () => show([...before, keys.result].join(' '));
  };</script>`;

test('isolate leaves only what the login stored, also in tabs that are open at once', async () => {
  const site = await serve({ '/login': stores('token'), '/p': stores('visited') });
  const items = await crawl(`{ name: 'isolated', isolate: true, startUrls: ${urls(site.url, 3)},
    login: { url: '${site.url}/login', waitFor: 'h1', perform() {} }, routes: { page: { ${HEADING} } } }`);
  expect(items).toEqual(Array(3).fill({ heading: 'token token token' }));
});

test("a service worker's calls go through the proxy, and capture sees its answers", async () => {
  const worker = `onactivate = () => clients.claim();
    onfetch = (event) => event.respondWith(fetch('/source').then(async (reply) => new Response('by ' + await reply.text())));`;
  const site = await serve({
    '/p': `<body><script>${SHOW} navigator.serviceWorker.register('/worker.js');
      navigator.serviceWorker.oncontrollerchange = async () => show(await (await fetch('/api')).text());</script>`,
    '/worker.js': { headers: { 'content-type': 'text/javascript' }, body: worker },
    '/source': 'worker',
  });
  const proxy = await startProxy({ exit: '127.0.0.11' });
  try {
    const items =
      await crawl(`{ name: 'worker', serviceWorkers: true, proxy: '${proxy.url}', startUrls: ${urls(site.url, 2)},
      routes: { page: { waitFor: 'h1', capture: /api/, handle: ({ captured, emit }) => emit({ texts: captured.map((call) => call.text()) }) } } }`);
    expect(items).toEqual(Array(2).fill({ texts: ['by worker'] }));
    for (const path of ['/worker.js', '/source']) expect(JSON.stringify(proxy.log)).toContain(path);
  } finally {
    await proxy.stop();
  }
});

const BANNER = (answer: string) => `<div id="banner" style="position:fixed;inset:0;background:white">
  <p>We use cookies to improve your experience.</p><button onclick="show('accepted')">Accept all</button>
  <button onclick="${answer}">Reject all</button></div>`;

test('a banner is declined if it holds the content back, reloads the page, or comes late', async () => {
  const site = await serve({
    '/gate': `<body><script>${SHOW}</script>${BANNER("banner.remove(); show('declined')")}`,
    '/reload': ({ headers }) =>
      headers.cookie ? '<h1>declined</h1>' : `<h1>covered</h1>${BANNER("document.cookie = 'no=1'; location.reload()")}`,
    '/late': `<h1>late</h1><button id="more" onclick="this.textContent = 'declined'">more</button>`,
  });
  const late = JSON.stringify(BANNER('banner.remove()'));
  const items = await crawl(`{ name: 'banners', dismissBanners: true,
    startUrls: ['gate', 'reload', 'late'].map((path) => '${site.url}/' + path), routes: {
      late: { match: '/late', waitFor: 'h1', async handle({ page, emit }) {
        await page.evaluate((html) => document.body.insertAdjacentHTML('beforeend', html), ${late});
        await page.click('#more');
        emit({ heading: await page.textContent('#more') });
      } },
      page: { ${HEADING} } } }`);
  expect(items).toEqual(Array(3).fill({ heading: 'declined' }));
});

test('a page that was hidden is shown for its picture, and a form is read as it was filled in', async () => {
  const site = await serve({
    '/p': '<h1 style="height:2000px;margin:0">tall</h1><form action="/sent"><input name="q"></form><script>document.forms[0].q.value = "typed"</script>',
    '/sent': '<h1>sent</h1>',
  });
  const [item] = await crawl(`{ name: 'picture', files: '${tempFolder()}', startUrls: ['${site.url}/p'], routes: {
    sent: { match: '/sent', mode: 'static', handle() {} },
    page: { waitFor: 'h1', async handle({ request, enqueue, submitForm, save, emit }) {
      if (request.depth) return emit(await save('tall.png', { as: 'png' }));
      enqueue('/p?again');
      submitForm('form');
    } } } }`);
  expect(readFileSync(item.path).readUInt32BE(20), 'its height').toBeGreaterThan(2000);
  expect(site.paths()).toContain('/sent?q=typed');
});

test('a page in standby sees the same window, and a handler that asks for it late can use it', async () => {
  const site = await serve(
    () => `<h1></h1><button style="margin:400px 900px" onclick="console.log('clicked')">Go</button><script>
      document.querySelector('h1').textContent = [innerWidth, innerHeight, visualViewport.scale, devicePixelRatio]</script>`,
  );
  const items = await crawl(`{ name: 'standby', startUrls: ['${site.url}/1'], routes: { page: { async handle(context) {
    const number = Number(context.request.url.split('/').at(-1));
    const item = { number, window: context.$('h1').text() };
    if (number === 3) {
      const { page } = context;
      const [message] = await Promise.all([page.waitForEvent('console'), page.click('text=Go')]);
      Object.assign(item, { logged: message.text(), width: (await page.screenshot()).readUInt32BE(16) });
    } else context.enqueue('/' + (number + 1));
    context.emit(item);
  } } } }`);
  const window = '1280,720,1,1';
  expect(items).toEqual([
    { number: 1, window },
    { number: 2, window },
    { number: 3, window, logged: 'clicked', width: 1280 },
  ]);
});

test.runIf(FULL)('inspect names the setting for a banner, and the one that rules out the app', async () => {
  const site = await serve({
    '/p': `<body><script>${SHOW} show('lamp'); onpopstate = () => {}</script>${BANNER('')}`,
  });
  const spider = spiderFile(`{ name: 'shop', isolate: true, routes: { page: { ${HEADING} } } }`);
  const { stdout } = await ok(['inspect', spider, `${site.url}/p`, '-o', tempFolder()]);
  expect(stdout).toMatch(/cookie banner .* add dismissBanners: true/);
  expect(stdout).toMatch(/isolate rules out navigating inside the app/);
});

test.runIf(FULL).each(['dismissBanners', 'serviceWorkers'])('auto gives the right items with %s', async (setting) => {
  const site = await serve({ '/p': `<body><script>${SHOW} show(location.search); onpopstate = () => {}</script>` });
  const id = await fleet.submit(
    spiderFile(
      `{ name: 'auto-${setting}', mode: 'auto', ${setting}: true, startUrls: ${urls(site.url, 6)}, routes: { page: { ${HEADING} } } }`,
    ),
  );
  expect((await fleet.finish(id)).map(({ heading }) => heading).sort()).toEqual(['?0', '?1', '?2', '?3', '?4', '?5']);
  expect(JSON.stringify(await fleet.stat(id))).toContain(`${setting} rules out`);
});

test.runIf(FULL)('ignoreParams is fixed for the life of a task and of a state folder', async () => {
  const site = await serve({ '/p': 'page' });
  const ignoring = (names?: string[]) =>
    spiderFile(
      `{ name: 'fixed', mode: 'static', ignoreParams: ${JSON.stringify(names)}, startUrls: ['${site.url}/p'], routes: { page: { handle() {} } } }`,
    );
  const id = await fleet.submit(ignoring());
  expect((await fleet.cli('submit', ignoring(['sid']), '--update', id)).stderr).toMatch(
    /can't change its ignoreParams/,
  );
  const state = tempFolder();
  await fleet.ok('run', ignoring(['sid', 'utm_*']), '--state', state);
  await fleet.ok('run', ignoring(['utm_*', 'SID']), '--state', state);
  expect((await fleet.cli('run', ignoring(), '--state', state)).stderr).toMatch(/can't change its ignoreParams/);
});
