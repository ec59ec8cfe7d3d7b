import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { crawl, incomplete, jsonLines, startCli } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const listPaths = (length: number): string[] => Array.from({ length }, (_, n) => `/p/${100 + n}`);

const makeSpider = (base: string, pages: number, settings: string, route = ''): string =>
  spiderFile(`{
    name: 'slots', startUrls: ${JSON.stringify(listPaths(pages).map((path) => base + path))}, ${settings}
    routes: { page: { ${route} waitFor: 'h1', handle: ({ $, emit }) => emit({ heading: $('h1').text(), at: Date.now() }) } },
  }`);

test('with no flag, a slow site gets as many pages at once as politeness allows', async () => {
  const waiting: (() => void)[] = [];
  const site = await serve(async ({ path }) => {
    if (!path.startsWith('/p/')) return undefined;
    await new Promise<void>((answer) => {
      if (waiting.push(answer) >= 8) for (const each of waiting) each();
    });
    return '<h1>page</h1>';
  });
  expect(await crawl(makeSpider(site.url, 8, 'retries: 0,'))).toHaveLength(8);
});

test.runIf(FULL)("a list's next page does not wait behind its detail pages", async () => {
  const site = await serve({
    '/list/1': links('/item/1', '/item/2', '/list/2'),
    '/list/2': '<p>',
    '/item/1': '<p>',
    '/item/2': '<p>',
  });
  const spider = spiderFile(`{
    name: 'order', startUrls: ['${site.url}/list/1'],
    routes: { list: { match: /list/, handle: ({ follow }) => follow('a') }, item: { handle: ({ emit }) => emit({ n: 1 }) } },
  }`);
  await crawl(spider, '--tabs', '1');
  expect([...new Set(site.paths())]).toEqual(['/list/1', '/list/2', '/item/1', '/item/2']);
});

test('an app that leaks buffers is booted again', async () => {
  const app = `<h1></h1><script>const kept = [];
    async function show() {
      const n = await (await fetch('/api/' + location.pathname.split('/')[2])).text();
      kept.push(new Uint8Array(2e7).fill(1));
      document.querySelector('h1').textContent = n;
      fetch('/kept/' + kept.length);
    }
    addEventListener('popstate', show);
    for (const began = performance.now(); performance.now() - began < 100; );
    show();</script>`;
  const site = await serve(({ path }) => (path.startsWith('/p/') ? app : path.split('/')[2]));
  expect(await crawl(makeSpider(site.url, 40, '', "mode: 'auto',"), '--tabs', '1')).toHaveLength(40);
  const mostKept = Math.max(...site.paths().map((path) => Number(/^\/kept\/(\d+)/.exec(path)?.[1] ?? 0)));
  expect(mostKept).toBeGreaterThan(2);
  expect(mostKept).toBeLessThan(16);
});

test.runIf(FULL)('a page that leaks buffers fails alone, with the cause', async () => {
  const site = await serve({
    '/p/100': `<script>const kept = []; while (kept.length < 60) kept.push(new Uint8Array(5e7).fill(1));</script>`,
    '/p/101': '<h1>sound</h1>',
  });
  const { stdout, stderr } = await incomplete(['run', makeSpider(site.url, 2, '')]);
  expect(jsonLines(stdout)).toMatchObject([{ heading: 'sound' }]);
  expect(stderr).toMatch(/1 page failed.*the page was ended at \d+ MB/);
});

test.runIf(FULL)('on one core, pages that have time only when they run alone all succeed', async () => {
  // Each page computes for as long as another does, so the outcome does not depend on the machine's speed.
  const page = `<script>for (let isCrowded = true; isCrowded; ) {
    for (const end = Date.now() + 100; Date.now() < end; );
    const call = new XMLHttpRequest();
    call.open('GET', '/crowded' + location.pathname, false);
    call.send();
    isCrowded = call.responseText === 'true';
  }</script><h1>page</h1>`;
  const heardAt = new Map<string, number>();
  const site = await serve(({ path }) => {
    if (!path.startsWith('/crowded')) return page;
    heardAt.set(path, Date.now());
    return `${heardAt.size < 2 || [...heardAt.values()].filter((at) => at > Date.now() - 1000).length > 1}`;
  });
  const core = /^Cpus_allowed_list:\s*(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] as string;
  const run = startCli(['run', makeSpider(site.url, 4, 'retries: 0, timeoutMs: 15000,'), '--browsers', '4']);
  execFileSync('taskset', ['-a', '-p', '-c', core, `${run.pid}`]);
  const { stdout, stderr } = await run.done;
  expect(jsonLines(stdout), stderr).toHaveLength(4);
});
