import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { outcomes } from '../../support/outcomes.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const skeleton = (script: string) =>
  `<h1>Loading</h1><script>const fill = (text) => document.querySelector('h1').innerText = text; ${script}</script>`;

test('settle waits for calls, timers and workers, but not for a call that never ends or a clock', async () => {
  const site = await serve({
    '/call': skeleton(`fetch('/slow').then((answer) => answer.text()).then(fill)`),
    '/timer': skeleton(`fetch('/slow').then(() => setTimeout(() => fill('done'), 700))`),
    '/worker': skeleton(`new Worker('/worker.js').onmessage = ({ data }) => fill(data)`),
    '/endless': skeleton(`fetch('/poll'); fill('done')`),
    '/clock': skeleton(`fill('done'); setInterval(() => document.title = Date.now(), 50)`),
    '/stream': { body: skeleton(`setTimeout(() => requestAnimationFrame(() => fill('done')), 300)`) },
    '/slow': () => sleep(500, 'done'),
    '/poll': () => new Promise(() => {}),
    '/worker.js': {
      headers: { 'content-type': 'text/javascript' },
      body: `fetch('/slow').then((answer) => answer.text()).then(postMessage)`,
    },
  });
  const paths = ['/call', '/timer', '/worker', '/stream', '/endless', '/clock'];
  const routes = `quick: { match: /endless|clock/, timeoutMs: 10000, waitFor: 'h1', handle: report },`;
  const found = await outcomes('browser', site.url, paths, { settings: 'settle: true,', routes, fleet });
  expect(paths.map((path) => found[path].heading ?? found[path].error)).toEqual(paths.map(() => 'done'));
});

test('a page that draws itself in slow steps, as on a starved core, is read after the last', async () => {
  const site = await serve(() =>
    skeleton(`const { port1, port2 } = new MessageChannel();
      document.querySelector('h1').innerText = 'Shop';
      port1.onmessage = ({ data }) => {
        if (data) port2.postMessage(data - 1);
        else fill('done');
        for (const end = Date.now() + 210; Date.now() < end; );
      };
      port2.postMessage(5);`),
  );
  const found = await outcomes('browser', site.url, ['/steps'], { fleet });
  expect(found['/steps'].heading).toBe('done');
});

test('an idle callback runs on a page that is never idle', async () => {
  const site = await serve(() =>
    skeleton(`fill('Shop');
      const work = () => {
        scheduler.postTask(work);
        for (const end = Date.now() + 2; Date.now() < end; );
      };
      work();
      requestIdleCallback(() => fill('done'));`),
  );
  const found = await outcomes('browser', site.url, ['/busy'], { fleet });
  expect(found['/busy'].heading).toBe('done');
});

test('a page gets its move of the pointer although others showed it to be needless while it loaded', async () => {
  const others = ['/p/a', '/p/b', '/p/c'];
  const page = (value: string) =>
    `<h1>Shop</h1><a href="/p/late"></a>${others.map((path) => `<a href="${path}"></a>`).join('')}
    <p hidden>${value}</p><script>addEventListener('mousemove', () => {
      document.querySelector('h1').innerText = document.querySelector('p').textContent;
    })</script>`;
  const site = await serve(({ path }) => (path === '/p/late' ? sleep(2500, page('done')) : page('Shop')));
  const routes = `product: { match: '/p/*', handle({ request, $, emit, follow }) {
    emit({ from: request.url, heading: $('h1').text() });
    follow('a');
  } },`;
  const found = await outcomes('browser', site.url, ['/p/first'], { routes, fleet });
  expect(found['/p/late'].heading).toBe('done');
});

test.runIf(FULL)('a module that takes long to compile is awaited, and no script is run twice for that', async () => {
  const script = (body: string) => ({ headers: { 'content-type': 'text/javascript' }, body });
  const functions = Array.from({ length: 150_000 }, (_, n) => `export const f${n} = (a) => a + ${n};`).join('');
  const site = await serve({
    '/module': skeleton(
      `fill('Shop'); onload = () => import('/large' + '.js').then(({ f7 }) => fill('done ' + f7(0)))`,
    ),
    '/large.js': script(functions),
    '/classic': skeleton(`fill('Shop'); onload = () =>
      document.head.appendChild(Object.assign(document.createElement('script'), { src: '/count.js' })).remove()`),
    '/count.js': script(`window.runs = (window.runs ?? 0) + 1; fill('runs ' + runs)`),
  });
  const found = await outcomes('browser', site.url, ['/module', '/classic'], { fleet });
  expect([found['/module'].heading, found['/classic'].heading]).toEqual(['done 7', 'runs 1']);
});

test.runIf(FULL)('a timeout names what was awaited', async () => {
  const site = await serve(({ path }) => (path === '/silent' ? new Promise(() => {}) : '<h1>Lamp</h1>'));
  const routes = `
    click: { match: '/click', waitFor: 'h1', interact: ({ page }) => page.click('#accept'), handle: report },
    stuck: { match: '/stuck', waitFor: 'h1', handle: () => new Promise(() => {}) },`;
  const settings = 'timeoutMs: 8000, retries: 0,';
  const found = await outcomes('browser', site.url, ['/fine', '/click', '/stuck', '/silent'], {
    settings,
    routes,
    fleet,
  });
  expect(found['/click'].error).toMatch(/waiting for locator\('#accept'\)$/);
  expect(found['/stuck'].error).toBe('timed out after 8000 ms (timeoutMs) while waiting for the handler');
  expect(found['/silent'].error).toMatch(/while waiting for the answer of 127\.0\.0\.1:\d+$/);
});
