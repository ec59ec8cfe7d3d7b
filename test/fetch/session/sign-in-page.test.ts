import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { spiderFile } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { MODES, redirect } from '../../support/outcomes.js';
import { serve } from '../../support/sites.js';
import { FULL, firstOf } from '../../support/size.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const FORM = '<h1>Sign in</h1><form method="post" action="/session"><input name="user"><button>Go</button></form>';
const PASSWORD = '<input type="password">';

/** A site whose first login lasts for `lasts` pages. `guest` answers a page that has none. */
async function startClub({
  guest = undefined,
  member = (n) => `<h1>${n}</h1>`,
  lasts = 2,
  home = '',
  bySignOn = false,
}) {
  const pagesLeft = new Map<string, number>();
  const signOn = await serve(({ method }) => (method === 'POST' ? redirect(`${site.url}/session`) : FORM), {
    host: '127.0.0.2',
  });
  const site = await serve(({ path, headers }) => {
    if (path === '/login') return bySignOn ? redirect(`${signOn.url}/tenant`) : FORM;
    if (path === '/session') {
      const id = randomUUID();
      pagesLeft.set(`id=${id}`, pagesLeft.size ? Number.POSITIVE_INFINITY : lasts);
      return redirect('/home', 303, { 'set-cookie': `id=${id}; Path=/` });
    }
    if (path === '/home') return `<a id="logout">Log out</a>${home}`;
    if (!path.startsWith('/p/')) return 404;
    const left = pagesLeft.get(headers.cookie) ?? 0;
    if (!left) return guest?.(path.slice(3)) ?? redirect(`${signOn.url}/${randomUUID()}`);
    pagesLeft.set(headers.cookie, left - 1);
    return member(path.slice(3));
  });
  return async (mode: string, { login = '', pages = 4 } = {}) => {
    const id = await fleet.enter(
      spiderFile(`{
        name: 'club-${site.port}', mode: '${mode}', politeness: { concurrency: 1 },
        startUrls: Array.from({ length: ${pages} }, (_, n) => '${site.url}/p/' + n),
        login: { url: '${site.url}/login', waitFor: '#logout', perform: ({ page }) => page.click('button'), ${login} },
        routes: { page: { waitFor: 'h1', handle: ({ $, emit }) => emit({ heading: $('h1').text() }) } },
      }`),
    );
    const headings = (await fleet.finish(id)).map(({ heading }) => heading).sort();
    expect(headings).toEqual(Array.from({ length: pages }, (_, n) => String(n)).sort());
    return pagesLeft.size;
  };
}

describe.each(firstOf(MODES, 1))('with no "expired", on a %s route', (mode) => {
  test('a single sign-on that has ended is renewed', async () => {
    expect(await (await startClub({ bySignOn: true }))(mode)).toBe(2);
  });

  test('a page that asks for a password is fetched again after a new login', async () => {
    expect(await (await startClub({ guest: () => `<h1>Sign in</h1><form>${PASSWORD}</form>` }))(mode)).toBe(2);
  });
});

test.each([
  ["beside the login's waitFor", `<a id="logout"></a><form>${PASSWORD}</form>`, ''],
  ['in a form that changes it', `<form>${PASSWORD.repeat(3)}</form>`, ''],
  ['in a dialog that every page has', `<dialog>${PASSWORD}</dialog>`, `<dialog>${PASSWORD}</dialog>`],
])('a password field %s is no sign-in page', async (_, more, home) => {
  const crawl = await startClub({ member: (n) => `<h1>${n}</h1>${more}`, home, lasts: 9 });
  expect(await crawl('static')).toBe(1);
});

const later = (html: string, ms: number) =>
  `<script>setTimeout(() => document.body.insertAdjacentHTML('beforeend', '${html}'), ${ms})</script>`;

test.runIf(FULL).each([
  ['before waitFor matches', (n) => `<body>${later(`<a id=logout></a><h1>${n}</h1>`, 1200)}`],
  ['after waitFor has matched', (n) => `<h1>${n}</h1>${later('<a id=logout></a>', 300)}`],
])('expired does not judge a page that is still being drawn %s', async (_, member) => {
  const crawl = await startClub({ member, lasts: 9 });
  expect(await crawl('browser', { pages: 1, login: "expired: ({ $ }) => !$('#logout').length," })).toBe(1);
});

test.each(
  firstOf(
    [
      ['browser', 2, 4],
      ['auto', 12, 20],
    ],
    1,
  ),
)('expired sees what a script shows a guest, on a %s route', async (mode, lasts, pages) => {
  const crawl = await startClub({ lasts, guest: () => `<h1>guest</h1>${later('<a id=signin></a>', 100)}` });
  expect(await crawl(mode, { pages, login: "expired: ({ $ }) => $('#signin').length > 0," })).toBe(2);
});
