import { expect, test } from 'vitest';
import type { Site } from '../../../fixtures/site.js';
import { startTlsSite } from '../../../fixtures/tls.js';
import { jsonLines, ok } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { MODES, redirect } from '../../support/outcomes.js';
import { forThisTest, links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const serveTls = forThisTest(startTlsSite);

const CREDENTIALS =
  "auth: { username: 'ada', password: 'pencil' }, headers: { 'x-bypass': 's3same', cookie: 'own=s3same', 'accept-language': 'de' },";
const basic = (login: string): string => `Basic ${btoa(login)}`;
const credentialed = ({ log }: Pick<Site, 'log'>): string[] => [
  ...new Set(log.filter(({ headers }) => /Basic|Bearer|s3same/.test(JSON.stringify(headers))).map(({ path }) => path)),
];

async function push(name: string, id: number, ...urls: string[]) {
  await fleet.redis.lpush(`${name}:start_urls`, ...urls);
  return fleet.finish(id);
}

test.each(MODES)('on a %s route, another host gets only harmless headers, however it is reached', async (mode) => {
  const other = await serve(() => '<p>other</p>', { host: '127.0.0.2' });
  const site = await serve({
    '/': `<script src="${other.url}/script"></script><script>fetch('/moved?call')</script><p>home</p>`,
    '/moved': redirect(`${other.url}/landed`),
    '/index.xml': `<sitemapindex><sitemap><loc>${other.url}/map.xml</loc></sitemap></sitemapindex>`,
  });
  const id = await fleet.submit(
    spiderFile(`{
      name: 'elsewhere-${mode}', mode: '${mode}', ${CREDENTIALS}
      startUrls: ['${site.url}/?key=1'], sitemaps: ['${site.url}/index.xml'],
      routes: {
        home: { match: '/', waitFor: 'p', async handle({ enqueue, fetch }) {
          enqueue(['${other.url}/linked', '/moved']);
          await fetch('${other.url}/fetched', { headers: { 'x-own': 'given' } });
        } },
        rest: { waitFor: 'p', handle() {} },
      },
    }`),
  );
  await fleet.finish(id);
  expect(other.paths()).toEqual(expect.arrayContaining(['/linked', '/landed', '/fetched', '/map.xml']));
  expect(credentialed(other)).toEqual([]);
  expect(credentialed(site)).toEqual(expect.arrayContaining(['/?key=1', '/moved', '/index.xml']));
  const sent = other.log.find(({ path }) => path === '/fetched')?.headers;
  expect(sent).toMatchObject({ 'accept-language': 'de', 'x-own': 'given' });
  expect(other.log.filter(({ headers }) => headers.referer?.includes('key'))).toEqual([]);
});

test.each([
  ['allowedDomains', "allowedDomains: ['127.0.0.1', '127.0.0.2'],", []],
  ['start and pushed hosts', '', ['/pushed']],
])('credentials go to %s', async (_, scope, toPushed) => {
  const [second, pushed] = await Promise.all(['127.0.0.2', '127.0.0.3'].map((host) => serve(() => 'page', { host })));
  const site = await serve({ '/': links(`${second.url}/linked`) });
  const name = `scope-${toPushed.length}`;
  const id = await fleet.submit(
    spiderFile(`{
      name: '${name}', mode: 'static', ${CREDENTIALS} ${scope} startUrls: ['${site.url}/', '${second.url}/start'],
      routes: { page: { handle: ({ follow }) => follow('a') } },
    }`),
  );
  await fleet.finish(id);
  await push(name, id, `${pushed.url}/pushed`);
  expect(credentialed(second).sort()).toEqual(['/linked', '/start']);
  expect([pushed.paths(), credentialed(pushed)]).toEqual([['/pushed'], toPushed]);
});

test("the login's headers stay within allowedDomains, although the login page is outside them", async () => {
  const portal = await serve(() => '<p>signed in</p>', { host: '127.0.0.2' });
  const id = await fleet.submit(
    spiderFile(`{
      name: 'portal', mode: 'static', ${CREDENTIALS} allowedDomains: ['127.0.0.1'], startUrls: ['${portal.url}/page'],
      login: { url: '${portal.url}/login', waitFor: 'p', perform: () => ({ headers: { authorization: 'Bearer t' } }) },
      routes: { page: { handle() {} } },
    }`),
  );
  await fleet.finish(id);
  expect([portal.paths(), credentialed(portal)]).toEqual([['/login', '/page'], []]);
});

test.each(MODES)('on a %s route, credentials never go from https to http, but do come back', async (mode) => {
  const secureLog = [];
  const plain = await serve(({ path }) =>
    path === '/upgrade' ? redirect(`${secure.url}/upgraded`) : links('/deeper'),
  );
  const secure = await serveTls(({ url: path, headers }, response) => {
    secureLog.push({ path, headers });
    if (path === '/down') response.writeHead(302, { location: `${plain.url}/landed` }).end();
    else {
      const page = links('/down', `${plain.url}/linked`, `${plain.url}/upgrade`);
      response.writeHead(200, { 'content-type': 'text/html' }).end(page);
    }
  });
  const name = `downgrade-${mode}`;
  const id = await fleet.submit(
    spiderFile(`{
      name: '${name}', mode: '${mode}', verifyTls: false, ${CREDENTIALS} startUrls: ['${secure.url}/'],
      routes: { page: { waitFor: 'a', async handle({ follow, fetch }) {
        follow('a');
        await fetch('${plain.url}/fetched');
      } } },
    }`),
  );
  await fleet.finish(id);
  await push(name, id, `${plain.url}/pushed`);
  expect(plain.paths()).toEqual(expect.arrayContaining(['/linked', '/deeper', '/landed', '/fetched', '/pushed']));
  expect(credentialed(plain)).toEqual([]);
  expect(credentialed({ log: secureLog }).sort()).toEqual(['/', '/down', '/upgraded']);
});

/** Each page names the user who asked for it. */
function serveMembers(passwords: Record<string, string>, pages: (path: string) => string | object) {
  return serve(({ path, headers }) => {
    const user = Object.keys(passwords).find((each) => headers.authorization === basic(`${each}:${passwords[each]}`));
    if (!user) return { status: 401, headers: { 'www-authenticate': 'Basic realm="members"' }, body: 'Sign in' };
    const page = pages(path);
    return typeof page === 'string' ? `<h1>${user}</h1>${page}` : page;
  });
}

const NAMES_USER = `routes: { page: { waitFor: 'h1', handle({ $, request, response, emit, follow }) {
  emit({ from: request.url, url: response.url, user: $('h1').text() });
  follow('a');
} } }`;
const usersByPath = (items) => Object.fromEntries(items.map(({ url, user }) => [new URL(url).pathname, user]));

test.each(MODES)('on a %s route, a login in a start URL holds for its origin and shows nowhere', async (mode) => {
  const outside = await serve({ '/out': '<h1>nobody</h1>', '/back': () => redirect(`${site.url}/returned`) });
  const pages = {
    '/ada': () => links('/relative', `${site.url}/absolute`, '/moved', `${outside.url}/out`, `${outside.url}/back`),
    '/moved': () => redirect(`${site.url}/landed`),
    '/bob': () => links(`${site.url}/bobs`),
  };
  const site = await serveMembers({ ada: 'p@ss word', bob: 'crayon' }, (path) => pages[path]?.() ?? '');
  const startUrls = [
    `${site.url.replace('//', '//ada:p%40ss word@')}/ada`,
    `${site.url.replace('//', '//bob:crayon@')}/bob`,
  ];
  const spider = spiderFile(
    `{ name: 'members', mode: '${mode}', startUrls: ${JSON.stringify(startUrls)}, ${NAMES_USER} }`,
  );
  const { stdout, stderr } = await ok(['run', spider, '--log-level', 'debug']);
  expect(usersByPath(jsonLines(stdout))).toEqual({
    ...Object.fromEntries(['/ada', '/relative', '/absolute', '/landed', '/returned'].map((path) => [path, 'ada'])),
    '/bob': 'bob',
    '/bobs': 'bob',
    '/out': 'nobody',
  });
  expect(credentialed(outside)).toEqual([]);
  const referers = [...site.log, ...outside.log].map(({ headers }) => headers.referer);
  expect(stdout + stderr + referers).not.toMatch(/p%40ss|p@ss|crayon/);
});

test.runIf(FULL)('a login in a pushed URL holds for later pushes and runs, until another replaces it', async () => {
  const passwords = { ada: 'pencil' };
  const site = await serveMembers(passwords, (path) => (path === '/1' ? links(`${site.url}/2`) : ''));
  const open = await serve(() => '<h1>nobody</h1>');
  const id = await fleet.submit(
    spiderFile(`{ name: 'pushed-login', mode: 'static', startUrls: ['${open.url}/open'], ${NAMES_USER} }`),
  );
  const withLogin = (path: string): string => site.url.replace('//', `//ada:${passwords.ada}@`) + path;
  await fleet.finish(id);
  await push('pushed-login', id, withLogin('/1'));
  await push('pushed-login', id, `${site.url}/3`);
  passwords.ada = 'eraser';
  await push('pushed-login', id, withLogin('/4'));
  const items = await push('pushed-login', id, `${site.url}/5`);
  expect(usersByPath(items)).toEqual({
    '/open': 'nobody',
    '/1': 'ada',
    '/2': 'ada',
    '/3': 'ada',
    '/4': 'ada',
    '/5': 'ada',
  });
  expect(JSON.stringify(items)).not.toMatch(/pencil|eraser/);
});

test.each(MODES)('on a %s route, a refusal that no password would fix gives its cause', async (mode) => {
  const asking = (...challenges: string[]) => ({
    status: 401,
    headers: { 'www-authenticate': challenges },
    body: 'No',
  });
  const other = await serve(() => 403, { host: '127.0.0.2' });
  const site = await serve({
    '/digest': asking('Digest realm="a, Basic b", nonce="n", qop="auth"'),
    '/windows': asking('Negotiate', 'NTLM'),
    '/basic': asking('Digest realm="a", nonce="n"', 'Basic realm="a"'),
    '/away': redirect(`${other.url}/`),
  });
  const paths = ['/digest', '/windows', '/basic', '/away'];
  const id = await fleet.submit(
    spiderFile(`{
      name: 'refused-${mode}', mode: '${mode}', ${CREDENTIALS}
      startUrls: ${JSON.stringify(paths.map((path) => site.url + path))}, routes: { page: { handle() {} } },
    }`),
  );
  await fleet.client.wait(id);
  expect(Object.fromEntries((await fleet.failed(id)).map(({ url, error }) => [new URL(url).pathname, error]))).toEqual({
    '/digest': expect.stringContaining('the site wants Digest authentication'),
    '/windows': expect.stringContaining('the site wants NTLM or Negotiate authentication'),
    '/basic': 'HTTP 401 Unauthorized',
    '/away': expect.stringContaining('credentials were not sent to 127.0.0.2'),
  });
});
