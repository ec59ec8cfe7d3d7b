import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { runRoute } from '../../../src/testing.js';
import { spiderFile } from '../../support/files.js';
import { sharedFleet } from '../../support/fleet.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { buttonList, fixedScreens, upTo, virtualGrid, virtualList } from './lists.js';

const fleet = sharedFleet();

const ROWS = `handle({ $, request, emit }) {
  for (const row of $('.row')) emit({ list: new URL(request.url).pathname, row: Number($(row).text()) });
}`;

/** Crawls each path with its own route, and gives its rows, or its error. */
async function crawl(base: string, routes: Record<string, string>, settings = '') {
  const id = await fleet.submit(
    spiderFile(`{
      name: 'lists', retries: 0, ${settings}
      startUrls: ${JSON.stringify(Object.keys(routes).map((name) => `${base}/${name}`))},
      routes: { ${Object.entries(routes).map(
        ([name, route]) =>
          `${name}: { match: '/${name}', waitFor: '.row', ${/\bhandle\b/.test(route) ? '' : `${ROWS},`} ${route} }`,
      )}, other: { mode: 'static', handle: ({ request, emit }) => emit({ list: '/other', row: request.url.slice(${base.length}) }) } },
    }`),
  );
  await fleet.client.wait(id);
  const found = {};
  for (const { list, row } of await fleet.items(id)) found[list.slice(1)] = [...(found[list.slice(1)] ?? []), row];
  for (const { url, error } of await fleet.failed(id)) found[url.slice(base.length + 1)] = error;
  return { found: found as Record<string, unknown[]>, stat: await fleet.stat(id) };
}

const NEXT = `paginate: { next: '#next' }`;
const rowsOf = (page: number): number[] => [2 * page - 1, 2 * page];
const pageOf = (path: string): number => Number(/\d+$/.exec(path)?.[0] ?? 1);
const api = ({ path }) => JSON.stringify(rowsOf(pageOf(path)));
const documents =
  (broken: number) =>
  ({ path }) => {
    const page = pageOf(path);
    const rows = rowsOf(page).map((row) => `<p class=row>${row}</p>`);
    const next = page < 3 ? `<button id=next onclick="location.search = 'p=${page + 1}'">Next</button>` : '';
    return { status: page === broken ? 503 : 200, body: rows.join('') + next };
  };

test('each screen is read whole and once, with its own calls, and the limit is reported', async () => {
  const site = await serve({
    '/api': api,
    '/slow': async (visit) => sleep(pageOf(visit.path) === 2 ? 1000 : 0, api(visit)),
    '/replaced': buttonList({ api: '/slow' }),
    '/more': buttonList({ keeps: true }),
    '/loads': documents(0),
    '/virtual': virtualList(12),
    '/limited': buttonList(),
  });
  const { found, stat } = await crawl(
    site.url,
    {
      replaced: `${NEXT}, capture: /slow/, handle({ $, captured, emit }) {
        emit({ list: '/replaced', row: [$('.row').text(), ...captured.map((call) => call.json())] });
      }`,
      more: `${NEXT}, handle({ $, emit }) {
        for (const row of $('.row')) emit({ list: '/more', row: Number($(row).text()), at: new Date(), ms: Date.now() });
      }`,
      loads: NEXT,
      virtual: 'paginate: { scroll: true }',
      limited: `paginate: { next: '#next', maxScreens: 2 }`,
    },
    `mode: 'auto', cache: true,`,
  );
  expect(found).toEqual({
    replaced: upTo(3).map((page) => [rowsOf(page).join(''), rowsOf(page)]),
    more: upTo(6),
    loads: upTo(6),
    virtual: upTo(12),
    limited: upTo(4),
  });
  expect(stat.stats['paginate/max_screens_reached']).toBe(1);
  expect(JSON.stringify(stat)).toContain('paginate needs a fresh load of each page');
  await fleet.workers[0].logged(/stopped at maxScreens \(2\)/);
});

test('a failed or unanswered call is never the end of the list, and odd lists end', async () => {
  const site = await serve({
    '/api': api,
    '/broken': (visit) => (pageOf(visit.path) === 2 ? 500 : api(visit)),
    '/hung': (visit) => (pageOf(visit.path) === 2 ? new Promise(() => {}) : api(visit)),
    '/failing': buttonList({ api: '/broken' }),
    '/hanging': buttonList({ api: '/hung' }),
    '/errorPage': documents(2),
    '/endless': buttonList({ atEnd: 'page = 0' }),
    '/inert': buttonList({ atEnd: 'next.onclick = null' }),
    '/heading': buttonList(),
    '/clicked': `${buttonList()}<script>list.onclick = ({ target }) => target.append(' ')</script>`,
    '/poll': () => new Promise(() => {}),
    '/polling': `${buttonList()}<script>fetch('/poll')</script>`,
    '/worker': `<p class=row>1</p><button id=next onclick="this.previousSibling.textContent = ''; worker.postMessage(0)">Next</button>
      <script>const worker = new Worker(URL.createObjectURL(new Blob(['onmessage = () => setTimeout(postMessage, 300, 2)'])));
      worker.onmessage = ({ data }) => { next.previousSibling.textContent = data; next.remove(); }</script>`,
    '/box': `<!doctype html><div style="height:400px;overflow:auto" onscroll="this.children.length < 3 && fetch('/api').then(() =>
      this.children.length < 3 && this.appendChild(this.lastChild.cloneNode(true)).textContent++)"><p class=row style="height:500px">1</p></div>`,
    '/clock': `${buttonList({ atEnd: 'next.onclick = null' })}<i id=time></i><script>setInterval(() => time.textContent = Date.now(), 200)</script>`,
    '/feed': `<div id=list><p class=row style="height:900px">1</p></div><script>
      onscroll = () => { onscroll = null; fetch('/broken?2') }</script>`,
  });
  const slower = {
    hanging: `${NEXT}, timeoutMs: 15_000`,
    inert: NEXT,
    heading: `${NEXT}, waitFor: 'h1'`,
    clock: NEXT,
    errorPage: NEXT,
    endless: NEXT,
    clicked: `${NEXT}, async handle({ $, page, emit }) {
      emit({ list: '/clicked', row: $('.row').text() });
      await page.click('.row');
    }`,
    polling: NEXT,
    worker: NEXT,
    box: 'paginate: { scroll: true }',
  };
  const { found } = await crawl(site.url, { failing: NEXT, feed: 'paginate: { scroll: true }', ...(FULL && slower) });
  expect(found).toEqual({
    failing: expect.stringMatching(/after screen 1, .*broken\?2 failed \(HTTP 500\)/),
    feed: expect.stringMatching(/broken\?2 failed/),
    ...(FULL && {
      hanging: expect.stringMatching(/hung\?2 had not answered/),
      errorPage: expect.stringMatching(/p=2 failed \(HTTP 503\)/),
      endless: upTo(6),
      clicked: ['12', '34', '56'],
      polling: upTo(6),
      worker: upTo(2),
      box: upTo(3),
      inert: upTo(6),
      heading: upTo(6),
      clock: upTo(6),
    }),
  });
});

if (FULL)
  test('a call whose answer the page does not wait for is not awaited by paginate', async () => {
    const site = await serve({
      '/api': api,
      '/updates': () => new Promise(() => {}),
      '/settled': `${buttonList()}<script>fetch('/updates')</script>`,
    });
    const { found } = await crawl(site.url, { settled: `${NEXT}, timeoutMs: 20_000` });
    expect(found).toEqual({ settled: upTo(6) });
    const [worker] = fleet.workers;
    expect(worker.output.stderr).not.toMatch(/first screen was read while \S+updates/);
  });

test('a handler follows clicks and rereads, and onStep sees each viewport', async () => {
  const clicks = [
    `location = '/to/1'`,
    `history.pushState({}, '', '/to/2'); list.replaceChildren()`,
    `window.open('/to/3')`,
    `fetch('/api').then(() => location.assign('/to/4'))`,
    `window.open().location.href = '/to/5'`,
  ];
  const cards = clicks.map((click) => `<p class=row onclick="${click}">card</p>`).join('');
  const site = await serve(({ path }) => {
    if (path === '/virtual') return virtualList(8);
    if (path === '/tabs') return `<p class=row onclick="this.textContent++">1</p>`;
    return `<div id=list>${cards}</div><script>const cards = list.innerHTML; onpopstate = () => list.innerHTML = cards</script>`;
  });
  const { found } = await crawl(site.url, {
    cards: `mode: 'auto', handle: ({ followClicks }) => followClicks('.row')`,
    tabs: `async handle({ $, page, reread, emit }) {
      await page.locator('.row').click();
      emit({ list: '/tabs', row: [$('.row').text(), $('p').text(), (await reread())('.row').text()] });
    }`,
    virtual: `async interact({ page, scrollToEnd }) {
      const seen = new Set();
      await scrollToEnd({ async onStep() { for (const text of await page.locator('.row').allTextContents()) seen.add(text); } });
      await page.evaluate((texts) => { document.body.innerHTML = texts.map((text) => '<p class=row>' + text).join(''); }, [...seen]);
    }`,
  });
  expect({ ...found, other: found.other?.toSorted() }).toEqual({
    other: upTo(5).map((number) => `/to/${number}`),
    tabs: [['2', '2', '2']],
    virtual: upTo(8),
  });
});

if (FULL)
  test('a feed that outlasts scrollToEnd makes the run incomplete, unless the limit is its own', async () => {
    const site = await serve(
      () => `<body><script>
      (onscroll = () => document.body.insertAdjacentHTML('beforeend', '<p class=row style="height: 900px">1'))()
    </script>`,
    );
    const scroll = (options: string) => `interact: ({ scrollToEnd }) => scrollToEnd(${options})`;
    const endless = `${scroll('')}, timeoutMs: 3000`;
    const { found, stat } = await crawl(site.url, { endless, limited: scroll('{ maxScrolls: 2 }') });
    expect(found.endless.length).toBeGreaterThan(found.limited.length);
    expect(stat.causes).toMatchObject([{ kind: 'unfinishedScrolls', count: 1, example: `${site.url}/endless` }]);
  });

const SCROLL = 'paginate: { scroll: true }';
const NO_WAIT = 'waitFor: undefined';

test.runIf(FULL)(
  'with no waitFor, equal rows of different screens are kept, and a grid is read with all its columns',
  async () => {
    const clock = '<i id=time></i><script>setInterval(() => time.textContent = Date.now(), 300)</script>';
    const site = await serve({
      '/pages':
        fixedScreens([
          [5, 7],
          [7, 5],
          [5, 7],
        ]) + (FULL ? clock : ''),
      '/cycle': virtualList(12, 'at % 2'),
      '/grid': virtualGrid(6, 7),
      '/wide': `<body style="width:2000px"><b style="position:fixed">Menu</b>${fixedScreens([[1], [2]])}`,
      '/paged': virtualGrid(6, 4),
      '/plain': virtualGrid(2, 7, { hasRoles: false }),
    });
    const grid = `${NO_WAIT}, ${SCROLL}, handle({ $, request, emit }) {
    for (const row of $('.row'))
      emit({ list: new URL(request.url).pathname, row: $(row).find('b').toArray().map((cell) => $(cell).text()) });
  }`;
    const routes = {
      pages: `${NO_WAIT}, ${NEXT}`,
      cycle: `${NO_WAIT}, ${SCROLL}`,
      grid,
      plain: grid,
      wide: NEXT,
      paged: grid.replace(SCROLL, NEXT),
    };
    const cells = (rows: number, columns = 7) =>
      upTo(rows).map((row) => upTo(columns).map((column) => `${row}:${column}`));
    expect((await crawl(site.url, routes)).found).toEqual({
      pages: [5, 7, 7, 5, 5, 7],
      cycle: upTo(12).map((row) => (row - 1) % 2),
      grid: cells(6),
      plain: cells(2),
      wide: [1, 2],
      paged: cells(12, 4),
    });
  },
);

test('a next that matches nothing is named, and beside a real button it makes the run incomplete', async () => {
  const site = await serve({ '/misspelt': fixedScreens([[1], [2]]), '/short': '<p class=row>1' });
  const { stat } = await crawl(site.url, { misspelt: `paginate: { next: '#nxet' }`, short: NEXT });
  expect(stat.causes).toMatchObject([
    { kind: 'stalledLists', count: 1, example: expect.stringMatching(/#nxet.*#next/) },
  ]);
  await fleet.workers[0].logged(/#next\S+ matches nothing, so the list was read as one screen/);
});

test.runIf(FULL)(
  'followClicks goes through every screen, and loads a list again only if a click took it away',
  async () => {
    const screens = [
      [1, 2],
      [3, 4],
    ];
    const opened = fixedScreens(screens, `view.remove(); history.pushState({}, '', '/to/c' + id)`);
    const site = await serve({
      '/router': fixedScreens(screens, `history.pushState({}, '', '/to/a' + id); view.remove()`),
      '/removed': fixedScreens(screens, `view.remove(); location = '/to/b' + id`),
      '/opened': opened.replace('})();', '});'),
      ...Object.fromEntries(['a', 'b', 'c'].flatMap((list) => upTo(4).map((id) => [`/to/${list}${id}`, 'Order']))),
    });
    const router = `${NO_WAIT}, ${NEXT}, handle: ({ followClicks }) => followClicks('.row')`;
    const slower = { opened: `${router}, interact: ({ page }) => page.click('#next')` };
    const { found } = await crawl(site.url, { router, removed: router, ...(FULL && slower) });
    const lists = FULL ? ['a', 'b', 'c'] : ['a', 'b'];
    expect({ ...found, other: found.other?.toSorted() }).toEqual({
      other: lists.flatMap((list) => upTo(4).map((id) => `/to/${list}${id}`)),
    });
    expect(site.count('/router')).toBe(1);
  },
);

if (FULL)
  test('a list goes on for longer than timeoutMs and past any count, and an endless one is cut off', async () => {
    const site = await serve({
      '/long': fixedScreens(upTo(210).map((row) => [row])),
      '/endless': `<p class=row>1</p><button id=next onclick="this.previousSibling.textContent++">Next</button>`,
      '/feed': `<body><script>let count = 0;
        (onscroll = () => count < 70 && scrollY + innerHeight > document.body.scrollHeight - 50 &&
          document.body.insertAdjacentHTML('beforeend', '<p class=row style="height: 900px">' + ++count))()</script>`,
    });
    const feed = 'timeoutMs: 8000, interact: ({ scrollToEnd }) => scrollToEnd()';
    const { found, stat } = await crawl(site.url, { long: NEXT, feed, endless: `${NEXT}, timeoutMs: 3000` });
    expect(found).toEqual({ long: upTo(210), feed: upTo(70), endless: upTo(found.endless.length) });
    expect(stat.causes).toMatchObject([{ kind: 'maxScreens', count: 1, example: `${site.url}/endless` }]);
  }, 180_000);

test('saved HTML is one screen, and what needs a live page says so', async () => {
  const run = (route: string) =>
    runRoute(spiderFile(`{ name: 'saved', routes: { list: { ${route} } } }`), {
      url: 'http://shop.test/list',
      html: '<p class=row>1',
    });
  expect((await run(`${NEXT}, ${ROWS}`)).items).toEqual([{ list: '/list', row: 1 }]);
  await expect(run('handle: ({ reread }) => reread()')).rejects.toThrow(/need a live page/);
  await expect(run(`mode: 'static', handle: (it) => it.followClicks('p')`)).rejects.toThrow(/needs a live page/);
  await expect(run(`mode: 'static', ${NEXT}, ${ROWS}`)).rejects.toThrow(/paginate needs a browser/);
  await expect(run(`cache: true, ${NEXT}, ${ROWS}`)).rejects.toThrow(/rules out cache/);
  await expect(run(`paginate: {}, ${ROWS}`)).rejects.toThrow(/give either next/);
});

test.runIf(FULL)('a pager that counts on over its last rows ends, and one that has stalled says so', async () => {
  const list = (label: string) => `<h1>Jobs</h1><div></div><button id=next>Next</button><script>
    let page = 0;
    (next.onclick = () => {
      const last = Math.min(++page, 2);
      document.querySelector('h1').textContent = ${label};
      document.querySelector('div').innerHTML = [2 * last - 1, 2 * last].map((row) => '<p class=row>' + row).join('');
    })()</script>`;
  const counting = list("'Page ' + page");
  const site = await serve({ '/rows': counting, '/whole': counting, '/stalled': list("page > 2 ? 'Sorry' : page") });
  const quick = `${NEXT}, timeoutMs: 9000`;
  const { found, stat } = await crawl(site.url, { rows: quick, whole: `${NEXT}, waitFor: 'body'`, stalled: quick });
  expect(found).toEqual({ rows: upTo(4), whole: upTo(4), stalled: upTo(4) });
  expect(stat.causes).toMatchObject([{ kind: 'stalledLists', count: 1, example: expect.stringContaining('/stalled') }]);
});
