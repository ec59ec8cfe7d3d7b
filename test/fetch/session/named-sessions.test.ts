import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { crawl } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { PATIENT, startFleet } from '../../support/fleet.js';
import { runsOf } from '../../support/runs.js';
import { links, serve } from '../../support/sites.js';
import { FULL, firstOf } from '../../support/size.js';

const sorted = (items: { text: string }[]) => items.map(({ text }) => text).sort();

/** Keeps each visitor's last search on the server, under a cookie. */
function serveSearch(page: (path: string, search: string) => string | object) {
  const searches = new Map<string, string>();
  return serve(({ path, headers }) => {
    const id = headers.cookie ?? `id=${randomUUID()}`;
    const [pathname = '', search] = path.split('?');
    if (search) searches.set(id, search);
    const answer = page(pathname, searches.get(id) ?? 'nothing');
    return typeof answer === 'string' ? { headers: { 'set-cookie': `${id}; Path=/` }, body: answer } : answer;
  });
}

const startUrls = (url: string) => `['oak', 'ash'].map((session) => ({ url: '${url}/find?' + session, session }))`;

test.each(firstOf(['alone', 'on workers'], 1))(
  'each session has its own cookies, storage and pages, through links, redirects and both transports, %s',
  async (where) => {
    const site = await serveSearch((path, search) => {
      if (path === '/moved') return { status: 302, headers: { location: '/plain' } };
      const next = { '/find': '/rendered', '/rendered': '/moved' }[path];
      const script = `<script>document.querySelector('h1').append(' ', (localStorage.first ??= '${search}'))</script>`;
      return `<h1>${search}</h1>${next ? links(next) : ''}${path === '/rendered' ? script : ''}`;
    });
    const { items } = await runsOf(
      spiderFile(`{
      name: 'searches', mode: 'static', startUrls: ${startUrls(site.url)},
      routes: {
        rendered: { match: '/rendered', mode: 'browser', isolate: false, handle({ $, request, emit, follow }) {
          emit({ text: request.session + ' rendered: ' + $('h1').text() });
          follow('a');
        } },
        page: { async handle({ $, request, response, emit, follow, enqueue, fetch }) {
          const called = (await fetch('/call')).text().slice(4, 7);
          emit({ text: request.session + ' ' + new URL(response.url).pathname + ': ' + $('h1').text() + ' ' + called });
          follow('a');
          enqueue('/about', { session: false });
        } },
      },
    }`),
      where === 'alone' ? undefined : await startFleet({ workerArgs: PATIENT }),
    ).next();
    expect(sorted(items)).toEqual([
      'ash /find: ash ash',
      'ash /plain: ash ash',
      'ash rendered: ash ash',
      'oak /find: oak oak',
      'oak /plain: oak oak',
      'oak rendered: oak oak',
      'undefined /about: nothing not',
    ]);
  },
);

test.runIf(FULL)('each session logs in by itself, once', async () => {
  const site = await serveSearch((path, search) => `<h1>${search}</h1>${path === '/find' ? links('/more') : ''}`);
  const items = await crawl(
    spiderFile(`{
      name: 'members', mode: 'static', startUrls: ${startUrls(site.url)},
      login: { url: '${site.url}/login', accounts: [{}, {}, {}], perform() {}, waitFor: 'h1', expired: () => false },
      routes: { page: { handle({ $, request, emit, follow }) {
        emit({ text: request.session + ' ' + $('h1').text() });
        follow('a');
      } } },
    }`),
  );
  expect(sorted(items)).toEqual(['ash ash', 'ash ash', 'oak oak', 'oak oak']);
  expect(site.count('/login')).toBe(2);
});

test.runIf(FULL)("auto mode sends no session the calls that another's cookie gave", async () => {
  const site = await serve(({ path }) => {
    const [pathname = '', query = ''] = path.split('?');
    if (pathname === '/find') return { headers: { 'set-cookie': `q=${query}; Path=/` }, body: 'found' };
    if (pathname.startsWith('/api')) return { headers: { 'content-type': 'application/json' }, body: `"${query}"` };
    return `<script>fetch('/api' + location.pathname + '?' + document.cookie.slice(2))</script>`;
  });
  const items = await crawl(
    spiderFile(`{
      name: 'calls', startUrls: ${startUrls(site.url)},
      routes: {
        find: { match: '/find*', mode: 'static', handle({ request, enqueue }) {
          const isMain = request.session === 'oak';
          for (let n = 10; n < (isMain ? 40 : 12); n++) enqueue('/p/' + n, { priority: isMain && n < 30 ? 1 : 0 });
        } },
        page: { match: '/p/*', mode: 'auto', capture: /api/,
          handle: ({ request, captured, emit }) => emit({ text: request.session + ' ' + captured[0].json() }) },
      },
    }`),
  );
  expect(sorted(items)).toEqual([...Array(2).fill('ash ash'), ...Array(30).fill('oak oak')]);
});
