import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { startFeed } from '../../../fixtures/feed.js';
import { ROOT } from '../../../scripts/project.mjs';
import { crawl, jsonLines, startCli } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { outcomes } from '../../support/outcomes.js';
import { isChromium, processTree, stillAlive } from '../../support/processes.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { gate, until } from '../../support/until.js';

test('one tab serves awkward pages and handlers in turn, and none affects the next', async () => {
  const latePopup = gate();
  const pages = {
    '/app#/one': undefined,
    '/app#/two': undefined,
    '/chunks': async (_, response) => {
      response.writeHead(200, { 'content-type': 'text/html' });
      for (const letter of 'abc') await sleep(150, response.write(`<h1>${letter}</h1>${' '.repeat(2000)}`));
      response.end();
    },
    '/script': `<h1>wait</h1><script>location.replace('/end')</script>`,
    '/dialogs': `<script>alert(1); confirm(2); onbeforeunload = (event) => event.preventDefault()</script><h1>on</h1>`,
    '/popups': `<h1>opener</h1><script>for (let n = 0; n < 6; n++) open('/popup')</script>`,
    '/spin': '<script>for (;;);</script>',
    '/late': '',
    '/tamper': '',
    '/after': ({ headers }) => `<h1>${headers['x-left'] ?? 'clean'}</h1>`,
    '/orphan': `<script>open('/late-popup')</script><h1></h1>`,
  };
  const site = await serve({
    ...pages,
    '/app': `<h1></h1><script>document.querySelector('h1').textContent = location.hash</script>`,
    '/end': '<h1>end</h1>',
    '/popup': '',
    '/late-popup': latePopup.page(''),
    '/let-popup-in': () => latePopup.open() ?? '',
  });
  const got = await outcomes('browser', site.url, Object.keys(pages), {
    args: ['--tabs', '1'],
    settings: 'retries: 0,',
    routes: `
      chunks: { match: '/chunks', waitFor: 'h1', handle: report },
      spin: { match: '/spin', timeoutMs: 1500, handle: report },
      late: { match: '/late', mode: 'static', timeoutMs: 500, async handle(context) {
        await new Promise((resolve) => context.signal.addEventListener('abort', resolve));
        report(context);
      } },
      tamper: { match: '/tamper', waitFor: 'body', async handle({ page }) {
        await page.setExtraHTTPHeaders({ 'x-left': 'header' });
        await page.route('**/after', (route) => route.fulfill({ contentType: 'text/html', body: '<h1>route</h1>' }));
        page.on('request', () => { globalThis.heard = true; });
      } },
      after: { match: '/after', waitFor: 'h1', async handle({ request, $, page, emit, signal }) {
        // Retired tabs close in the background.
        while (page.context().pages().length > 1 && !signal.aborted) await page.waitForTimeout(25);
        emit({ from: request.url, heading: $('h1').text(), heard: !!globalThis.heard, tabs: page.context().pages().length });
      } },
      orphan: { match: '/orphan', waitFor: 'h1', async handle({ request, page, fetch, emit }) {
        await page.close();
        const closed = page.context().waitForEvent('page').then((popup) => popup.waitForEvent('close'));
        await fetch('/let-popup-in');
        emit({ from: request.url, closed: (await closed).url() });
      } },`,
  });
  expect(got).toMatchObject({
    '/app#/one': { heading: '#/one' },
    '/app#/two': { heading: '#/two' },
    '/chunks': { heading: 'abc' },
    '/script': { heading: 'end', url: `${site.url}/end` },
    '/dialogs': { heading: 'on' },
    '/popups': { heading: 'opener' },
    '/spin': { error: expect.stringContaining('timeoutMs') },
    '/late': { error: expect.stringContaining('timeoutMs') },
    '/after': { heading: 'clean', heard: false, tabs: 1 },
    '/orphan': { closed: `${site.url}/late-popup` },
  });
  expect(got.items.filter(({ from }) => from.endsWith('/late'))).toEqual([]);
});

test("a request's headers reach the page's own calls, and no third party", async () => {
  const other = await serve(() => ({ headers: { 'access-control-allow-origin': '*' } }), { host: '127.0.0.2' });
  const site = await serve({
    '/': `<script src="${other.url}/script"></script><script src="/script"></script><iframe src="${other.url}/frame"></iframe>
      <script>Promise.all(['/api', '/bounce', '${other.url}/api'].map((url) => fetch(url)))
        .then(() => document.body.append(document.createElement('h1')))</script>`,
    '/bounce': { status: 302, headers: { location: `${other.url}/bounced` } },
    '/plain': '<h1></h1>',
  });
  const referer = 'http://127.0.0.1/list?page=2';
  const headers = { 'x-api-key': 'k', accept: 'text/x-page', referer };
  const targets = [
    { url: '/', headers },
    { url: '/plain', headers: { referer } },
  ];
  await outcomes('browser', site.url, targets, {
    args: ['--tabs', '1'],
    routes: `page: { waitFor: 'h1', handle: report },`,
  });
  const sentTo = (path) => site.log.find((visit) => visit.path === path).headers;
  expect(sentTo('/')).toMatchObject(headers);
  for (const path of ['/api', '/script']) {
    expect(sentTo(path)).toMatchObject({ 'x-api-key': 'k', accept: '*/*', referer: `${site.url}/` });
  }
  expect([sentTo('/plain').referer, sentTo('/plain')['x-api-key']]).toEqual([referer, undefined]);
  expect(other.paths().sort()).toEqual(['/api', '/bounced', '/frame', '/script']);
  expect(other.log.filter((visit) => visit.headers['x-api-key'])).toEqual([]);
});

test.each(FULL ? ['SIGKILL', 'SIGSTOP'] : ['SIGKILL'])(
  'a browser sent %s is replaced, with no retry spent',
  async (signal) => {
    const site = await serve({ '/': () => (site.count('/') > 1 ? '<h1></h1>' : new Promise(() => {})) });
    const spider = spiderFile(`{
    name: 'lost', startUrls: ['${site.url}'], retries: 0,
    routes: { page: { waitFor: 'h1', handle: ({ request, emit }) => emit({ attempt: request.attempt }) } },
  }`);
    const run = startCli(['run', spider]);
    await until(() => site.count('/') || !run.running());
    const browser = processTree(run.pid).filter(isChromium);
    // A distribution's launcher script may stand above the browser, with that as its only child.
    const main = browser.find(({ pid }) => browser.filter(({ parent }) => parent === pid).length > 1);
    process.kill(main.pid, signal);
    expect(jsonLines((await run.done).stdout)).toEqual([{ attempt: 1 }]);
    await expect.poll(() => stillAlive(browser)).toEqual([]);
  },
);

test.runIf(FULL)('the infinite-scroll example reads a whole feed', async () => {
  const feed = await startFeed(35);
  onTestFinished(feed.stop);
  const items = await crawl(join(ROOT, 'spiders', 'infinite-scroll.ts'), '--param', `start=${feed.url}`);
  expect(items).toEqual(Array.from({ length: 35 }, (_, index) => ({ id: index + 1, title: `Post ${index + 1}` })));
});
