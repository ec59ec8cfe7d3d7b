import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { TabScope } from '../../../src/fetch/browser/pool/tab-scope.js';
import { MAX_TOTAL_BYTES } from '../../../src/fetch/cache/revalidation-cache.js';
import { HttpTransport } from '../../../src/fetch/http/http-transport.js';
import { conditional } from '../../../src/fetch/middleware/conditional.js';
import { Network } from '../../../src/fetch/network/network.js';
import { createResponse } from '../../../src/spider/response.js';
import { REVALIDATION_NAMESPACE } from '../../../src/store/task-kv.js';
import { attemptOf, taskOf } from '../../support/attempts.js';
import { crawl } from '../../support/cli.js';
import { linkSpider, pathsOf, spiderFile, tempFolder } from '../../support/files.js';
import { PATIENT, startFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const DATE = 'Wed, 01 Jan 2025 00:00:00 GMT';

/** `pages` may be changed between runs. `unchanged` collects the paths that were answered with a 304. */
async function serveLists(pages: Record<string, string>) {
  const unchanged: string[] = [];
  const site = await serve(({ path, headers }) => {
    const body = pages[path] ?? '';
    const etag = `"${body.length}"`;
    if (headers['if-none-match'] !== etag && headers['if-modified-since'] !== DATE) {
      return { body, headers: path.endsWith('dated') ? { 'last-modified': DATE } : { etag } };
    }
    if (path.startsWith('/list')) unchanged.push(path);
    return 304;
  });
  return { ...site, unchanged };
}

test('a 304 gives the items of the page and leads on to the next, and --fresh fetches in full', async () => {
  const pages = { '/list/1': links('/a', '/list/dated'), '/list/dated': links('/list/3'), '/list/3': '' };
  const site = await serveLists(pages);
  const spider = linkSpider({ name: 'lists', startUrls: [`${site.url}/list/1`] });
  const state = tempFolder();
  await crawl(spider, '--state', state);
  pages['/list/3'] = links('/new');
  expect(pathsOf(await crawl(spider, '--state', state))).toEqual(['/list/1', '/list/3', '/list/dated', '/new']);
  expect(await crawl(spider, '--state', state, '--fresh')).toHaveLength(5);
  expect(site.unchanged).toEqual(['/list/1', '/list/dated']);
});

test.runIf(FULL)('in a browser it is by opt-in, and the handler gets the DOM that was rendered', async () => {
  const shell = `<body><script>document.body.innerHTML = '${links('/list/2')}'</script>`;
  const site = await serveLists({ '/list/1': shell, '/list/2': links('/list/1') });
  const route = `list: true, waitFor: 'a', handle({ $, emit, follow }) { emit({ path: $('a').text() }); follow('a'); }`;
  const spider = spiderFile(`{ name: 'rendered', startUrls: ['${site.url}/list/1'], routes: {
    first: { match: '/list/1', conditional: true, ${route} }, rest: { ${route} } } }`);
  const fleet = await startFleet({ workerArgs: PATIENT });
  const id = await fleet.submit(spider);
  await fleet.finish(id);
  await fleet.client.rerun(id);
  expect(pathsOf(await fleet.finish(id))).toEqual(['/list/1', '/list/1', '/list/2', '/list/2']);
  expect((await fleet.stat(id)).stats['conditional/not_modified']).toBe(1);
});

function step() {
  const task = taskOf({ name: 'unit', mode: 'static', routes: { list: { list: true, handle() {} } } });
  const transport = new HttpTransport(new Network());
  const get = async (url, answer, run = 1) => {
    const context = {
      task,
      attempt: attemptOf(task, { run }),
      route: task.spider.route('list'),
      transport,
      tabs: new TabScope(),
    };
    const next = async (request) => ({ response: await answer(request) });
    return (await conditional({ url, method: 'GET', headers: {}, attempt: 1 }, next, context)).response;
  };
  return { get, kv: task.kv };
}

test('a 304 from another page than the one that was kept is not believed', async () => {
  const { get } = step();
  const landingOn = (url) => async (request) =>
    createResponse({ url, status: request.headers['if-none-match'] ? 304 : 200, headers: { etag: '"1"' } }, url);
  await get('http://a.test/', landingOn('http://a.test/old'));
  expect((await get('http://a.test/', landingOn('http://a.test/new'))).text()).toBe('http://a.test/new');
});

test("a task's copies stay within their limit, and those that runs no longer use make room", async () => {
  const { get, kv } = step();
  const body = randomBytes(350_000);
  const next = async ({ url, headers }) => ({
    ...createResponse({ url, status: headers['if-none-match'] ? 304 : 200, headers: { etag: '"1"' } }, body),
    text: () => '',
  });
  await get('http://a.test/busy', next);
  await Promise.all(Array.from({ length: 80 }, (_, page) => get(`http://a.test/${page}`, next)));
  const { length } = Object.values(await kv.all(REVALIDATION_NAMESPACE)).join('');
  expect(length).toBeLessThan(MAX_TOTAL_BYTES);
  expect(length).toBeGreaterThan(0.9 * MAX_TOTAL_BYTES);
  const held = async () =>
    Object.values(await kv.all(REVALIDATION_NAMESPACE)).flatMap((text) => /a\.test\/(\w+)/.exec(text)?.[1] ?? []);
  for (const page of ['busy', 'new']) await get(`http://a.test/${page}`, next, 2);
  expect(await held()).not.toContain('new');
  await get('http://a.test/new', next, 3);
  expect((await held()).sort()).toEqual(['busy', 'new']);
});
