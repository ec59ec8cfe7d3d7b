import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../../../fixtures/proxy.js';
import { expectRefusal } from '../../support/cli.js';
import { linkSpider, pathsOf, spiderFile, tempFolder, writeSpider } from '../../support/files.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';
import { gate, until } from '../../support/until.js';

const fleet = sharedFleet({ workers: 2, workerArgs: PATIENT });

/** A worker that is slow to look would miss an idle task, so an empty push keeps it in sight. */
const followed = (id: number, revision: number) =>
  until(async () => {
    const { name } = await fleet.client.stat(id);
    await fleet.client.push(id, []);
    return fleet.workers.every(({ output }) => output.stderr.includes(`"${name}", revision ${revision}`));
  });

test("set changes a running task's params, user agent and a route's mode, and reset goes back", async () => {
  const site = await serve(() => '<h1>one</h1><h2>two</h2><script>document.querySelector("h2").append("!")</script>');
  const id = await fleet.enter(
    spiderFile(`({ params }) => ({ name: 'tuned', mode: 'static', userAgent: 'own', routes: {
      page: { handle: ({ $, emit }) => emit({ text: $(params.selector).text() }) },
    } })`),
    { params: { selector: 'h1' } },
  );
  const visit = async (path: string) => {
    await fleet.client.push(id, [site.url + path]);
    await until(() => site.count(path));
    const { text } = (await fleet.finish(id)).at(-1);
    return [text, site.log.find((each) => each.path === path).headers['user-agent']];
  };
  expect(await visit('/a')).toEqual(['one', 'own']);
  await fleet.ok('set', id, '-p', 'selector=h2', '--user-agent', 'central', '--mode', 'page=browser', '--weight', 2);
  await followed(id, 1);
  expect(await visit('/b')).toEqual(['two!', 'central']);
  await fleet.client.set(id, { reset: true });
  await followed(id, 2);
  expect(await visit('/c')).toEqual(['two', 'own']);
  expect((await fleet.stat(id)).weight).toBe(2);
  await expect(fleet.client.set(id, { modes: { pgae: 'static' } })).rejects.toThrow(/did you mean "page"/);
});

test('raising the politeness limit frees a host that was full', async () => {
  const hold = gate();
  const site = await serve(({ path }) => (path === '/' ? links('/1', '/2', '/3', '/4') : hold.page('page')()));
  const politeness = { concurrency: 1, robots: false };
  const { taskid } = await fleet.client.submit(linkSpider({ name: 'polite', startUrls: [site.url], politeness }));
  await until(() => site.paths().length === 2);
  await fleet.client.set(taskid, { politeness: { concurrency: 4 } });
  await until(() => site.paths().length === 5);
  hold.open();
  expect(await fleet.finish(taskid)).toHaveLength(5);
});

test('tasks follow a named proxy list, whose passwords are never shown', async () => {
  const site = await serve(() => 'page');
  const proxies = await Promise.all([2, 3].map((at) => startProxy({ exit: `127.0.0.${at}`, password: 'hush-hush' })));
  onTestFinished(async () => void (await Promise.all(proxies.map((proxy) => proxy.stop()))));
  const spider = writeSpider(`import { proxyList } from 'crawl-cluster';
    export default { name: 'listed', mode: 'static', proxy: proxyList('pool'), routes: { page: { handle() {} } } };`);
  await expect(fleet.client.submit(spider)).rejects.toThrow(/no proxy list "pool"/);
  await fleet.client.setProxyList('pool', [proxies[0].url]);
  const { taskid } = await fleet.client.submit(spider);
  let pushes = 0;
  const leavesBy = (proxy) =>
    until(async () => {
      await fleet.client.push(taskid, [`${site.url}/${pushes++}`]);
      await fleet.finish(taskid);
      return proxy.log.length;
    });
  await leavesBy(proxies[0]);

  const file = join(tempFolder(), 'proxies.txt');
  writeFileSync(file, `\ufeff# bought in May\r\n ${proxies[1].url} \r\n\r\n`);
  await fleet.ok('set', '--proxy-list', 'pool', '--proxy-file', file);
  await leavesBy(proxies[1]);
  expect(await fleet.client.proxyLists()).toEqual({ pool: [proxies[1].url.replace('hush-hush', '***')] });
  writeFileSync(file, 'a.test:1\na.test:2:ann:hush/hush\nann:hush@hush@a.test:3\n');
  await fleet.ok('set', '--proxy-list', 'bought', '--proxy-file', file, '--proxy', 'a.test:4:ann:hush');
  const bought = ['http://ann:***@a.test:4', 'http://a.test:1', 'http://ann:***@a.test:2', 'http://ann:***@a.test:3'];
  expect(await fleet.client.proxyLists()).toMatchObject({ bought });
  await fleet.redis.lpush('listed:start_urls', '{"url":"nowhere","options":{"proxy":"a.test:1:ann:hush"}}');
  const refused = await until(async () => (await fleet.failed(taskid))[0]);
  expect(refused.url).toBe('{"url":"nowhere","options":{"proxy":"***"}}');
  writeFileSync(file, 'http://ann:hush/hush@proxy:1\n');
  expectRefusal(await fleet.cli('set', taskid, '--proxy-file', file), 1, /^(?!.*hush).*line 1: not a valid proxy/);
});

test('an update keeps the queue and the filters, and hands on the requests of a renamed route', async () => {
  const site = await serve(({ path }) => (path === '/list' ? links('/1', '/2', '/3', '/4') : 'page'));
  const version = (route: string, more: string) =>
    spiderFile(`{ name: 'updated', mode: 'static', startUrls: ['${site.url}/list'], ${more}, routes: {
      list: { match: '/list', list: true, handle: ({ follow }) => follow('a') },
      ${route}: { handle: ({ request, emit }) => emit({ path: '${route}' + new URL(request.url).pathname }) },
    } }`);
  const { taskid } = await fleet.client.submit(version('old', 'maxPages: 3'));
  expect(pathsOf(await fleet.finish(taskid))).toEqual(['old/1', 'old/2']);
  await expect(fleet.client.update(taskid, version('old', "queue: 'lifo'"))).rejects.toThrow(/can't change its queue/);
  expect(await fleet.submit(version('renamed', 'retries: 1'), '--update', taskid)).toBe(taskid);
  await followed(taskid, 1);
  await fleet.client.rerun(taskid);
  expect(pathsOf(await fleet.finish(taskid))).toEqual(['old/1', 'old/2', 'renamed/3', 'renamed/4']);
  expect(await fleet.redis.keys('cc:{cluster}:bundle:*')).toHaveLength((await fleet.client.list()).length);
});

test('a sink that replaces a broken one gets its backlog', async () => {
  const site = await serve({ '/': 'page', '/sink': 'ok' });
  const version = (sink: string) =>
    spiderFile(`{ name: 'resunk', mode: 'static', startUrls: ['${site.url}'], sinks: [${sink}],
      routes: { page: { handle: ({ emit }) => emit({ kept: true }) } } }`);
  const { taskid } = await fleet.client.submit(version(`{ name: 'broken', write() { throw new Error('no'); } }`));
  await expect.poll(() => fleet.stat(taskid)).toMatchObject({ sinks: [{ name: 'broken', backlog: 1, error: 'no' }] });
  const write = `write: (items) => fetch('${site.url}/sink', { method: 'POST', body: JSON.stringify(items) }).then(() => {})`;
  await fleet.client.update(taskid, version(`{ name: 'fixed', ${write} }`));
  await fleet.finish(taskid);
  expect(site.log.find(({ path }) => path === '/sink').body).toContain('"kept":true');
});
