import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Spider } from '../../../src/spider/spider.js';
import { jsonLines, ok } from '../../support/cli.js';
import { tempFolder, writeSpider } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';
import { links, serve, servePythonDocs } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const spiderOf = (url: string, settings: string, routes = '') =>
  writeSpider(`import { defineSpider, webhook } from 'crawl-cluster';
  const handle = ({ follow, emit, request }) => { follow('a'); emit({ url: request.url }); };
  export default defineSpider({
    name: 'trapped', mode: 'static', startUrls: ['${url}'], ${settings} routes: { ${routes} page: { handle } },
  });`);

test.runIf(FULL)(
  'a session id warns while a partitioned run goes on, once, and the next run starts clean',
  async () => {
    let trapped = true;
    const site = await serve(() => (trapped ? links(`/?PHPSESSID=${randomUUID()}`) : 'mended'));
    const endpoint = await serve(() => 200);
    const fleet = await startFleet();
    const settings = `partitions: 2, notify: [webhook({ url: '${endpoint.url}' })],`;
    const id = await fleet.submit(spiderOf(site.url, settings));
    const warnings = [
      { check: 'sessionId', route: 'page', message: expect.stringContaining("ignoreParams: ['PHPSESSID']") },
    ];
    const events = () => endpoint.log.map(({ body }) => JSON.parse(body).type);
    await expect.poll(events).toEqual(['warning']);
    expect(await fleet.stat(id)).toMatchObject({ state: 'running', warnings });

    trapped = false;
    await fleet.finish(id);
    expect(await fleet.stat(id)).toMatchObject({ warnings });
    await expect.poll(events).toEqual(['warning', 'run.finished']);
    expect((await fleet.ok('logs', id)).stdout.match(/ignoreParams/g)).toHaveLength(1);
    await fleet.client.rerun(id);
    expect(await fleet.client.wait(id)).toMatchObject({ run: 2, warnings: [] });
  },
);

test('under run, a budget ends a calendar, the real pages are all fetched, and --state carries on', async () => {
  const site = await serve(({ path }) => {
    const [, year, month] = /^\/calendar\/(\d+)\/(\d+)/.exec(path)?.map(Number) ?? [];
    if (year) return links(month < 12 ? `/calendar/${year}/${month + 1}` : `/calendar/${year + 1}/1`);
    return links('/calendar/2200/1', `/${Math.min(49, Number(path.slice(1)) + 1)}`);
  });
  const spider = spiderOf(`${site.url}/0`, '', "calendar: { match: '/calendar/**', maxPages: 36, handle },");
  const run = () => ok(['run', spider, '--state', state]);
  const state = join(tempFolder(), 'state');
  const { stdout, stderr } = await run();
  expect(jsonLines(stdout)).toHaveLength(50 + 36);
  expect(stderr).toContain('1 cut off by a limit\ncut off by: maxPages of route calendar\n');
  expect(stderr).toMatch(/warning: the pages at \S+\/calendar\/\*\/\* look like an endless calendar/);
  expect(jsonLines((await run()).stdout)).toContainEqual({ url: `${site.url}/calendar/2203/1` });
});

test.runIf(FULL)(
  'with maxPagesPerHost, every run reads its start URL before what a trap left, in run and on the cluster',
  async () => {
    const site = await serve(({ path }) => links(...[1, 2, 3, 4].map((n) => `${path}/${n}`)));
    const spider = writeSpider(`import { defineSpider } from 'crawl-cluster';
    export default defineSpider({ name: 'starved', mode: 'static', maxPagesPerHost: 3,
      async *startUrls() { await new Promise((resolve) => setTimeout(resolve, 100)); yield '${site.url}/home'; },
      routes: { page: { handle: ({ follow }) => follow('a') } } });`);
    const state = join(tempFolder(), 'state');
    for (const _ of [1, 2]) await ok(['run', spider, '--state', state]);
    expect(site.count('/home')).toBe(2);
    const fleet = await startFleet();
    const id = await fleet.submit(spider);
    await fleet.finish(id);
    await fleet.client.rerun(id);
    expect(await fleet.client.wait(id)).toMatchObject({ run: 2, progress: { pages: 3 } });
    expect(site.count('/home')).toBe(4);
  },
);

test.each([
  ['maxPagesPerHost', { maxPagesPerHost: 5 }, {}],
  ["a route's maxPages", {}, { maxPages: 5 }],
])('%s is refused with partitions', (name, settings, route) => {
  const definition = { name: 'a', partitions: 2, ...settings, routes: { page: { ...route, handle() {} } } };
  expect(() => new Spider(definition, {})).toThrow(`${name} can't be kept exact across partitions`);
});

test.runIf(FULL)('the Python manual raises no warning', async () => {
  const site = await servePythonDocs();
  const { stdout, stderr } = await ok(['run', spiderOf(`${site.url}/index.html`, "deny: ['/_downloads'],")]);
  expect(jsonLines(stdout).length).toBeGreaterThan(400);
  expect(stderr).not.toContain('warning:');
});
