import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { startMembers } from '../../../fixtures/members.js';
import { ROOT } from '../../../scripts/project.mjs';
import { cli, crawl } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';
import { FULL, firstOf } from '../../support/size.js';
import { until } from '../../support/until.js';

const EXAMPLE = join(ROOT, 'spiders', 'login.ts');
const fleet = sharedFleet({ workers: 0 });
beforeAll(async () => {
  const add = (args: string[]) =>
    fleet.addWorker([...PATIENT, ...args, '--concurrency', '2'], { MEMBERS_PASSWORD: 'lovelace' });
  await Promise.all([['--browsers', '0'], [], []].map(add));
});

async function members(options) {
  const site = await startMembers(options);
  onTestFinished(() => site.stop());
  return site;
}

const reports = (count) => Array.from({ length: count }, (_, index) => `Report ${index + 1}`).sort();
const titles = (items) => items.map(({ title }) => title).sort();

function membersSpider(site, { mode = 'static', accounts = [{ user: 'ada', password: 'lovelace' }] } = {}) {
  return spiderFile(`{
    name: 'members-${site.port}', mode: 'static', startUrls: ['${site.url}/members'],
    login: {
      url: '${site.url}/login', accounts: ${JSON.stringify(accounts)},
      async perform({ page, account }) {
        await page.fill('[name=user]', account.user);
        await page.fill('[name=password]', account.password);
        await page.click('button');
      },
      expired: ({ response, $ }) => response.status === 401 || $('#login').length > 0,
    },
    routes: {
      index: { match: '/members', handle: ({ follow }) => follow('a') },
      report: {
        mode: '${mode}', waitFor: 'h1',
        handle: ({ $, emit }) => emit({ title: $('h1').text(), reader: $('.reader').text() }),
      },
    },
  }`);
}

test('three workers log in once, with a secret that only they know, and once more when the site ends it', async () => {
  const site = await members({ pages: 60, logOutAfter: 25 });
  const id = await fleet.enter(EXAMPLE, { params: { site: site.url } });
  expect(titles(await fleet.finish(id))).toEqual(reports(60));
  expect(site.logins).toEqual(['ada', 'ada']);
  const [bundle] = await fleet.redis.keys('cc:{cluster}:bundle:*');
  expect(await fleet.redis.hget(bundle, 'code')).not.toContain('lovelace');
});

test.each(
  firstOf(
    [
      ['redirect', 'browser'],
      ['status', 'static'],
      ['form', 'browser'],
    ],
    2,
  ),
)('a login that ends with a %s is renewed once on a %s route', async (refusal, mode) => {
  const site = await members({ pages: 5, logOutAfter: 2, refusal });
  const id = await fleet.submit(membersSpider(site, { mode }));
  expect(titles(await fleet.finish(id))).toEqual(reports(5));
  expect(site.logins).toHaveLength(2);
  expect(await fleet.failed(id)).toEqual([]);
});

test.runIf(FULL)('a wrong password pauses the task and says why, with no storm of attempts', async () => {
  const passwords = { ada: 'changed' };
  const site = await members({ passwords });
  const id = await fleet.submit(membersSpider(site));
  await until(async () => (await fleet.stat(id)).state === 'paused');
  const { reason, failed } = await fleet.stat(id);
  expect(reason).toMatch(/login of account "0" failed.*password/);
  expect([failed, site.logins.length]).toEqual([0, 2]);

  passwords.ada = 'lovelace';
  await fleet.client.resume(id);
  expect(titles(await fleet.finish(id))).toEqual(reports(10));
});

test('each account keeps its own user agent and cookies', async () => {
  const site = await members({ passwords: { ada: 'a', bob: 'b' } });
  const accounts = ['ada', 'bob'].map((user) => ({ user, password: user[0], userAgent: `Agent/${user}` }));
  const items = await fleet.finish(await fleet.submit(membersSpider(site, { accounts })));
  expect(new Set(items.map(({ reader }) => reader))).toEqual(new Set(['ada', 'bob']));
  expect(site.logins.sort()).toEqual(['ada', 'bob']);
  const identities = site.log
    .filter(({ headers }) => headers.cookie)
    .map(({ headers }) => headers.cookie + headers['user-agent']);
  expect(new Set(identities).size).toBe(2);
});

test("a login's storage reaches other contexts, and its headers reach only its own site", async () => {
  const other = await serve({ '/ad': 'ad' }, { host: '127.0.0.2' });
  const site = await serve({
    '/login': '<script>localStorage.token = "kept"; sessionStorage.tab = "too"</script>',
    '/': `${links('/api')}<script>document.write('<h1>' + localStorage.token + ' ' + sessionStorage.tab + '</h1>')</script>`,
    '/api': ({ headers }) => `<h1>${headers.authorization}</h1>`,
  });
  const items = await crawl(
    spiderFile(`{
      name: 'token', startUrls: ['${site.url}/'],
      login: { url: '${site.url}/login', waitFor: 'script', perform: () => ({ headers: { Authorization: 'Bearer t' } }) },
      routes: {
        home: { match: '/', waitFor: 'h1', handle({ $, emit, enqueue }) { emit({ title: $('h1').text() }); enqueue(['/api', '${other.url}/ad']); } },
        api: { mode: 'static', handle: ({ $, emit }) => emit({ title: $('h1').text() }) },
      },
    }`),
  );
  expect(titles(items)).toEqual(['', 'Bearer t', 'kept too']);
  expect(other.log.map(({ headers }) => headers.authorization)).not.toContain('Bearer t');
});

test('a secret that is missing is named, and one that is set never shows', async () => {
  const site = await members({});
  const spider = spiderFile(`{ name: 's', mode: 'static', startUrls: ['${site.url}/robots.txt'], retries: 0,
    routes: { page: { async handle() { throw new Error('bad ' + (await import('crawl-cluster')).secret('TOKEN')); } } } }`);
  expect((await cli(['run', spider])).stderr).toMatch(/secret "TOKEN" is not set/);
  const { stderr } = await cli(['run', spider], { env: { TOKEN: 'hunter22' } });
  expect(stderr).toContain('bad ***');
  expect(stderr).not.toContain('hunter22');
});
