import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli, lines } from '../support/cli.js';
import { openDashboard } from '../support/dashboard.js';
import { tempFolder, writeSpider } from '../support/files.js';
import { sharedFleet } from '../support/fleet.js';
import { links, serve } from '../support/sites.js';
import { FULL, firstOf } from '../support/size.js';

const SHOP = { '/list': links('/item/1', '/item/2'), '/item/1': '<h1>1</h1>', '/item/2': '<h1>2</h1>' };
const EMIT = `({ $, emit }) => { for (const h1 of $('h1')) emit({ title: $(h1).text() }); }`;
const REFUSING = `sinks: [{ name: 'db', write: async (items) => ({
  refused: items.filter(({ data }) => data.title === '2').map(({ id }) => ({ id, error: 'too long' })) }) }],`;

/** `settings` and `handle` are source text, in which SITE is the site's URL. */
const spiderOf = ({ url }: { url: string }, settings = '', handle = EMIT) =>
  writeSpider(`import { defineSpider, secret, webhook } from 'crawl-cluster';
  const SITE = '${url}';
  export default defineSpider({
    name: 'shop', mode: 'static', retries: 0, startUrls: [SITE + '/list'],
    routes: {
      list: { match: '/list', list: true, handle: ({ follow }) => follow('a') },
      item: { match: '/item/*', handle: ${handle} },
    },
    ...{ ${settings} },
  });`);

/** The summary and its causes. */
const summaryIn = (stderr: string): string =>
  lines(stderr)
    .filter((line) => /^(shop|incomplete|note): /.test(line))
    .join('\n');

const SITEMAP = `startUrls: [], sitemaps: [SITE + '/urls.txt'],`;
const ELSEWHERE = 'http://localhost:1/item/1';

test.each(
  firstOf(
    [
      ['a dead link', { pages: { '/item/2': 404 } }, 0, /finished in .* 1 items, 0 failed, 1 gone/],
      [
        'a page that fails',
        { pages: { '/item/2': 500 } },
        3,
        /\(incomplete\).*\nincomplete: 1 page failed \(.*\/2: HTTP 500/,
      ],
      [
        'a failure that checks allow',
        { pages: { '/item/2': 500 }, settings: 'checks: { maxFailedShare: 0.5 }' },
        0,
        /note: 1 page failed .* within checks.maxFailedShare/,
      ],
      [
        'a start URL that is gone',
        { settings: `startUrls: [SITE + '/list', SITE + '/item/9']` },
        3,
        /1 page failed .*404/,
      ],
      [
        'a start URL that is none',
        { settings: `startUrls: () => [SITE + '/list', 'shop']` },
        3,
        /not be queued \(shop: /,
      ],
      [
        'a sink that refuses',
        { settings: REFUSING },
        3,
        /2 items, 1 failed\n.*1 item refused by a sink \(db: too long\)/,
      ],
      [
        'a hook that throws',
        { settings: `hooks: { item() { throw Error('no') } }` },
        3,
        /2 hook calls failed .*item: no/,
      ],
      [
        'a link that is too long',
        { pages: { '/list': links('/item/1', `/item/${'2'.repeat(9000)}`) } },
        3,
        /length limit/,
      ],
      ['maxPages before the first item', { settings: 'maxPages: 1' }, 0, /0 items, 0 failed, 2 cut off/],
      ['a pipeline that drops all', { settings: 'pipeline: [() => null]' }, 0, /finished in/],
      ['a cache warmer', { handle: `(page) => page.follow('a')` }, 0, /3 pages, 0 items/],
      [
        'a maintenance page',
        { pages: { '/list': 'Back soon' } },
        1,
        /\(it gave nothing\).*\n.*no item and no link \(.*\/list\)/,
      ],
      [
        'a robots.txt that forbids all',
        { pages: { '/robots.txt': 'User-agent: *\nDisallow: /' } },
        1,
        /robots.txt \(.*\/list\)/,
      ],
      ['links to another host', { pages: { '/list': links(ELSEWHERE) } }, 1, /another host .*allowedDomains/],
      [
        'a sitemap of another host',
        { pages: { '/urls.txt': ELSEWHERE }, settings: SITEMAP },
        1,
        /sitemap URL .*another host/,
      ],
      [
        'lines that are no URL',
        {
          pages: { '/urls.txt': ({ headers }) => `# all\nhttp://${headers.host}/item/1\n\nshop/2` },
          settings: SITEMAP,
        },
        0,
        /note: 1 line of a list .*\(shop\/2\)/,
      ],
    ],
    7,
  ),
)('how run ends with %s', async (_, { pages, settings, handle }, code, summary) => {
  const result = await cli(['run', spiderOf(await serve({ ...SHOP, ...pages }), settings, handle)]);
  expect([result.code, summaryIn(result.stderr)]).toEqual([code, expect.stringMatching(summary)]);
});

test.runIf(FULL)('an earlier refusal does not taint a run with nothing new, and no cause shows a secret', async () => {
  const site = await serve({ ...SHOP, '/item/3': 404 });
  const settings = `${REFUSING} startUrls: ({ params }) => [SITE + '/list', SITE + '/item/3?key=' + KEY].slice(0, +params.n)`;
  const args = [
    'run',
    spiderOf(site, settings.replace('KEY', "secret('KEY')")),
    '--state',
    join(tempFolder(), 'state'),
  ];
  const env = { KEY: 'made-up-value' };
  const first = await cli([...args, '-p', 'n=2'], { env });
  expect([first.code, first.stderr]).toEqual([3, expect.stringMatching(/1 page failed \(.*key=\*\*\*/)]);
  expect(first.stderr).not.toContain(env.KEY);
  expect((await cli([...args, '-p', 'n=1'], { env })).code).toBe(0);
});

describe('in a cluster', () => {
  const fleet = sharedFleet({ workerArgs: ['--browsers', '0'] });

  test.each(firstOf([3, 1], 1))(
    'with %i partitions, wait, the webhook, the metrics and the API agree',
    async (partitions) => {
      let answer: number | string = 500;
      const [site, endpoint] = await Promise.all([serve({ ...SHOP, '/item/1': () => answer }), serve(() => 200)]);
      const notify = `notify: [webhook({ url: '${endpoint.url}', events: ['run.finished'] })]`;
      const id = await fleet.enter(spiderOf(site, `partitions: ${partitions}, ${REFUSING} ${notify}`));
      const events = () => endpoint.log.map(({ body }) => JSON.parse(body).data);
      const gauge = async () => (await fleet.ok('metrics')).stdout.match(`task_complete{task="${id}",.*} (.)`)?.[1];

      const waited = await fleet.cli('wait', id, '--json');
      const { complete, causes } = JSON.parse(waited.stdout);
      expect([waited.code, complete, await gauge()]).toEqual([3, false, '0']);
      expect(causes).toMatchObject([{ kind: 'failedPages' }, { kind: 'refusedItems' }]);
      await expect.poll(events).toMatchObject([{ complete, causes }]);

      answer = SHOP['/item/1'];
      expect([(await fleet.cli('rerun', id, '--wait')).code, await gauge()]).toEqual([0, '1']);
      await expect.poll(events).toMatchObject([{ run: 1 }, { run: 2, complete: true, causes: [] }]);
      const { api } = await openDashboard(fleet);
      expect((await api(`GET /tasks/${id}/runs`)).body.runs).toMatchObject([{ complete: true }, { complete, causes }]);
    },
  );

  test.runIf(FULL)('run.finished tells of a sink that refuses after the run has ended', async () => {
    let isDown = true;
    const [site, endpoint] = await Promise.all([
      serve({ ...SHOP, '/db': () => (isDown ? 500 : 200) }),
      serve(() => 200),
    ]);
    const sinks = `sinks: [{ async write(items) {
      if (!(await fetch(SITE + '/db')).ok) throw Error('it is down');
      return { refused: items.map(({ id }) => ({ id, error: 'too long' })) };
    } }]`;
    const id = await fleet.enter(spiderOf(site, `${sinks}, notify: [webhook({ url: '${endpoint.url}' })]`));
    await expect
      .poll(() => fleet.stat(id))
      .toMatchObject({ state: 'finished', causes: [{ kind: 'undeliveredItems' }] });
    isDown = false;
    await expect
      .poll(() => endpoint.log.map(({ body }) => JSON.parse(body).data))
      .toMatchObject([{ complete: false, causes: [{ kind: 'refusedItems', count: 2 }] }]);
  });
});
