import { describe, expect, test, vi } from 'vitest';
import { spiderFile } from '../../support/files.js';
import { sharedFleet } from '../../support/fleet.js';
import { serve } from '../../support/sites.js';
import { FULL, firstOf } from '../../support/size.js';

const urls = (base: string, count: number) => JSON.stringify(Array.from({ length: count }, (_, n) => `${base}/p?${n}`));
const HEADING = `waitFor: 'h1', handle: ({ $, emit }) => emit({ heading: $('h1').text() })`;
const HELPERS = `const done = (request) => new Promise((resolve) => { request.onsuccess = () => resolve(request.result); });
  const inStore = async (use) => {
    const opening = indexedDB.open('db');
    opening.onupgradeneeded = () => opening.result.createObjectStore('store');
    return done(use((await done(opening)).transaction('store', 'readwrite').objectStore('store')));
  };
  const write = (key) => { localStorage[key] = sessionStorage[key] = 1; return inStore((store) => store.put(1, key)); };
  const read = async () => [Object.keys(localStorage), Object.keys(sessionStorage), await inStore((store) => store.getAllKeys())]
    .map((keys) => keys.sort().join('+')).join(' ');
  const n = location.search.slice(1);`;
/** A page that shows what `script` returns. */
const page = (script: string) => `<body><script type="module">${HELPERS}
  const text = await (async () => { ${script} })();
  if (text !== undefined) document.body.insertAdjacentHTML('beforeend', '<h1>' + text + '</h1>');</script>`;
const javascript = (body: string) => ({
  headers: { 'content-type': 'text/javascript', 'cache-control': 'max-age=600' },
  body,
});
const numbered = (count: number, text: (n: number) => string) => Array.from({ length: count }, (_, n) => text(n));

function crawlOn(fleet: ReturnType<typeof sharedFleet>) {
  return async (base: string, count: number, settings = '', route = HEADING): Promise<string[]> => {
    const spider = `{ name: 'port${new URL(base).port}', startUrls: ${urls(base, count)}, ${settings} routes: { page: { ${route} } } }`;
    const items: { heading: string }[] = await fleet.finish(await fleet.submit(spiderFile(spider)));
    return items.map(({ heading }) => heading).sort();
  };
}

describe('in one browser', () => {
  const crawl = crawlOn(sharedFleet({ workerArgs: ['--browsers', '1', '--tabs', '2'] }));

  test('a page sees nothing of the pages before or beside it, and scripts are downloaded once', async () => {
    const site = await serve({
      '/app.js': javascript(''),
      async '/meet'() {
        await vi.waitUntil(() => site.paths().filter((path) => path.startsWith('/meet')).length > 1, 20_000);
        return '';
      },
      '/p': `<script src="/app.js"></script>${page(`const found = name;
        window.name = n;
        setInterval(() => write('p' + n), 5);
        onpagehide = () => { write('late'); window.name = 'late'; };
        await write('p' + n);
        await fetch('/meet?' + n);
        return found + await read();`)}`,
    });
    // Its timer never ends, and is no part of the page.
    expect(await crawl(site.url, 6, 'settle: false,')).toEqual(numbered(6, (n) => `p${n} p${n} p${n}`));
    expect(site.count('/app.js')).toBe(1);
  });

  test.runIf(FULL)('a page keeps its writes through redirects by another origin, reloads and actions', async () => {
    const other = await serve(({ path }) => `<script>location = '${site.url}/back' + '${path.slice(1)}'</script>`, {
      host: '127.0.0.2',
    });
    const site = await serve({
      '/p': page(`await write('p' + n); location = '${other.url}/?' + n;`),
      '/back': page(`window.write = write; return name + await read();`),
    });
    const route = `waitFor: 'h1', async interact({ page }) { await page.evaluate("window.name = '>'; write('q')"); await page.reload(); },
      async handle({ page, emit }) {
        await page.addInitScript('localStorage.r = 1');
        await page.reload();
        emit({ heading: await page.textContent('h1') });
      }`;
    expect(await crawl(site.url, 3, '', route)).toEqual(numbered(3, (n) => `>p${n}+q+r p${n}+q p${n}+q`));
  });

  test.runIf(FULL)(
    "a page's frames, workers and popups share its storage, and a frame of another origin has its own",
    async () => {
      const other = await serve(() => page(`await write('f' + n); parent.postMessage(await read(), '*');`), {
        host: '127.0.0.2',
      });
      const site = await serve({
        '/worker.js': javascript(`${HELPERS} inStore((store) => store.getAllKeys()).then(postMessage);`),
        '/child': page(`(opener ?? parent).postMessage(await read(), '*');`),
        '/p': page(`await write('p' + n);
        const hear = (from) => new Promise((resolve) => { from.onmessage = ({ data }) => resolve(data); });
        const frame = (src) => { document.body.append(Object.assign(document.createElement('iframe'), { src })); return hear(window); };
        const heard = [await hear(new Worker('/worker.js')), await frame('/child'), await frame('${other.url}/?' + n)];
        if (n === '3') open('/child'); else frame('/child');
        return [...heard, await hear(window)].join();`),
      });
      const all = (key: string) => `${key} ${key} ${key}`;
      expect(await crawl(site.url, 4)).toEqual(
        numbered(4, (n) => [`p${n}`, all(`p${n}`), all(`f${n}`), all(`p${n}`)].join()),
      );
    },
  );

  test('a view answers as real storage does', async () => {
    const script = `window.self = window.origin = null;
      const seen = [], store = localStorage;
      Storage.prototype.setJson = function (key, value) { this.setItem(key, JSON.stringify(value)); };
      store.setJson('a', [1]); store.b = null; Storage.prototype.setItem.call(store, 5, 6); store.setItem('length', ''); sessionStorage.c = 1;
      seen.push(store instanceof Storage, String(store), store.length, store.a, store.b, store[5], store.c, store.getItem('c'), 'a' in store, 'c' in store);
      store.removeItem('length'); delete store.b; delete store[5];
      seen.push({ ...store }, store.key(0), store.key(1), new StorageEvent('storage', { key: 'k', storageArea: store }).storageArea === store);
      const frame = document.body.appendChild(document.createElement('iframe'));
      const event = await new Promise((resolve) => { onstorage = resolve; frame.contentWindow.localStorage.d = 2; });
      seen.push(event.key, event.newValue, event.storageArea === store);
      store.clear();
      seen.push(store.length, sessionStorage.length, (await done(indexedDB.open('one', 2))).name, await indexedDB.databases());
      return JSON.stringify(seen);`;
    const [viewed, real] = await Promise.all([serve(() => page(script)), serve(() => page(script))]);
    expect(await crawl(viewed.url, 1)).toEqual(await crawl(real.url, 1, 'isolate: true,'));
  });

  test('isolate: false lets pages share storage', async () => {
    const site = await serve({ '/p': page('return localStorage.count = Number(localStorage.count ?? 0) + 1;') });
    expect(await crawl(site.url, 3, 'isolate: false, politeness: { concurrency: 1, delayMs: 200 },')).toEqual([
      '1',
      '2',
      '3',
    ]);
  });

  test('what the login stored is kept, beside which pages leave nothing', async () => {
    const site = await serve({
      '/login': page(`await write('token'); return '';`),
      '/p': page(`const found = await read();
        localStorage.clear();
        await inStore((store) => store.clear());
        await write('p' + n);
        return found;`),
    });
    const login = `login: { url: '${site.url}/login', waitFor: 'h1', perform() {} },`;
    expect(await crawl(site.url, 4, login)).toEqual(Array(4).fill('token token token'));
  });

  test('the answer to a cookie banner is kept, and nothing else of its page', async () => {
    const site = await serve({
      '/p': page(`const found = Object.keys(localStorage).join();
        localStorage.cookieRecipe = n;
        if (!localStorage.consent) document.body.innerHTML = '<div style="position: fixed; bottom: 0">We use cookies. <button>Accept all</button>' +
          '<button onclick="localStorage.consent = localStorage.seen = 0; parentNode.remove()">Reject all</button></div>';
        return found;`),
    });
    const headings = await crawl(site.url, 6, 'dismissBanners: true,');
    expect(new Set(headings)).toEqual(new Set(['', 'consent']));
  });
});

describe('a one-use refresh token, on two workers', () => {
  const crawl = crawlOn(sharedFleet({ workers: 2, workerArgs: ['--browsers', '1', '--tabs', '2'] }));
  const inWebStorage = (area: string) => `const get = () => ${area}.auth, set = (token) => { ${area}.auth = token; };`;
  const IN_DATABASE = `const get = async () => (await inStore((store) => store.get('auth'))).token,
    set = (token) => inStore((store) => store.put({ token, at: new Date() }, 'auth'));`;
  const trade = (path: string) =>
    `async () => set(await (await fetch('${path}', { method: 'POST', body: new URLSearchParams({ old: await get() }) })).text())`;
  const LOCKED = `await navigator.locks.request('auth', ${trade('/trade')});`;
  const UNLOCKED = `await (${trade('/refresh')})();`;

  const cases = [
    ['in local storage, under a Web Lock', inWebStorage('localStorage'), LOCKED, ''],
    ['in IndexedDB, with no lock', IN_DATABASE, UNLOCKED, ''],
    ['in IndexedDB, under a Web Lock', IN_DATABASE, LOCKED, ''],
    ['in session storage, with no lock', inWebStorage('sessionStorage'), UNLOCKED, ''],
    ['in IndexedDB, with no lock and isolate: true', IN_DATABASE, UNLOCKED, 'isolate: true,'],
    ['in local storage, with isolate: false', inWebStorage('localStorage'), LOCKED, 'isolate: false,'],
  ];

  test.each(firstOf(cases, 1))('works %s', async (_, store, refresh, settings) => {
    const token = (count: number) => `a+long/enough=token.${count}`;
    const spent: (string | null)[] = [];
    const site = await serve(({ path, method, body }) => {
      if (method === 'POST') return token(spent.push(new URLSearchParams(body).get('old')));
      return page(`${store} ${path === '/login' ? `await set('${token(0)}');` : refresh} return 'ok';`);
    });
    await crawl(site.url, 12, `${settings} login: { url: '${site.url}/login', waitFor: 'h1', perform() {} },`);
    expect(spent).toEqual(numbered(12, token));
    expect(site.count('/login')).toBe(1);
  });
});

describe('in many tabs', () => {
  const crawl = crawlOn(sharedFleet({ workerArgs: ['--tabs', '12'] }));

  test.runIf(FULL)('isolate: false keeps all pages in one context', async () => {
    const site = await serve({ '/p': page('if (n === "0") localStorage.shop = "north"; return localStorage.shop;') });
    // Handlers that keep their tabs, and use no CPU, make the worker open more.
    const route = `waitFor: 'body', async handle({ $, request, enqueue, emit }) {
      if (request.depth) await new Promise((done) => setTimeout(done, 2500));
      else for (let n = 1; n < 12; n++) enqueue('/p?' + n);
      emit({ heading: $('h1').text() });
    }`;
    expect(await crawl(site.url, 1, 'isolate: false,', route)).toEqual(numbered(12, () => 'north'));
  });
});
