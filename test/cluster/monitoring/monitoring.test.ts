import { expect, test } from 'vitest';
import type { Client } from '../../../src/cluster/client/client.js';
import { clusterMetrics } from '../../../src/cluster/monitoring/cluster-metrics.js';
import { readRecentItems } from '../../../src/frontier/redis/reports.js';
import { type Command, expectRefusal, jsonLines } from '../../support/cli.js';
import { jobFile, linkSpider, spiderFile, writeSpider } from '../../support/files.js';
import { all, type Fleet, PATIENT, sharedFleet, startFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { gate, until } from '../../support/until.js';

const SECRET = 'open "sesame"';
const fleet = sharedFleet({
  workerArgs: ['--processes', '2', '--metrics', '0', ...PATIENT],
  env: { SHOP_KEY: SECRET },
});

const clientOf = ({ client }: Fleet) => client as Client;
const urlOf = ({ output }: Command) => /http:\S+\/metrics/.exec(output.stderr)[0];
const health = async (url: string) => (await fetch(new URL('/healthz', url))).status;
const scrape = async (url: string) => samples(await (await fetch(url)).text());
const samples = (text: string) =>
  Object.fromEntries([...text.matchAll(/^crawl_cluster_(.*) (\S+)$/gm)].map(([, name, value]) => [name, +value]));

test("a task's log has its handlers' lines, with no secret and no live escape code, and goes with the task", async () => {
  const [last, end] = [gate(), gate()];
  const site = await serve({ '/': links('/last', '/end'), '/last': last.page(''), '/end': end.page('') });
  const { taskid } = await fleet.client.submit(
    writeSpider(`import { defineSpider, secret } from 'crawl-cluster';
      export default defineSpider({ name: 'talk', mode: 'static', retries: 0, startUrls: ['${site.url}/'], routes: {
        last: { match: '/last', handle({ log }) { log.warn('the end'); throw Object.create(null); } },
        end: { match: '/end', handle() {} },
        first: { handle({ log, follow }) {
          const fields = { level: 7, time: 'soon', db: 'mysql://me:hunter2@db/x', form: { password: 'hunter2' } };
          log.info(fields, '\\x1b[2J' + secret('SHOP_KEY') + '\\nforged');
          log.info('x'.repeat(100_000));
          follow('a');
        } },
      } });`),
  );
  const following = fleet.background('logs', taskid, '--follow');
  const shown = (pattern: RegExp) => until(() => pattern.test(following.output.stdout));
  // Each process sends its lines in its own time, so the run lasts until all have come.
  await Promise.all([shown(/forged/), shown(/working on.*working on/s)]);
  last.open();
  await shown(/failed: /);
  end.open();
  const { code, stdout } = await following.done;
  expect(code).toBe(0);
  expect(stdout).toMatch(/ info {2}\[\S+\] \\u001b\[2J\*\*\*\\nforged route=first .* level=7 time=soon /);
  expect(stdout).toMatch(/the end.*\n.*failed: a value that has no text/);
  expect(stdout + fleet.workers[0].output.stderr).not.toMatch(/hunter2|sesame/);
  expect(stdout.length).toBeLessThan(5000);
  expect(jsonLines((await fleet.ok('logs', taskid, '--json')).stdout)).toEqual(await all(fleet.client.logs(taskid)));
  await fleet.client.delete(taskid);
  await expect.poll(() => fleet.redis.keys(`cc:{t${taskid}.*`)).toEqual([]);
});

test.runIf(FULL)(
  'a flood of lines is dropped but for its warnings, the store keeps the newest, and a job counts shards',
  async () => {
    const job = jobFile(
      `{ name: 'flood', run({ log }) { for (let n = 0; n < 1500; n++) log.info(n); log.warn('kept'); } }`,
    );
    const { stdout, stderr } = await fleet.ok('submit', job, '--wait', '--json');
    expect(stderr).toMatch(/: 1 shards, 0 items/);
    const { taskid } = JSON.parse(stdout);
    const messages = async () => (await all(fleet.client.logs(taskid))).map(({ msg }) => msg);
    await expect
      .poll(messages)
      .toEqual(expect.arrayContaining(['kept', expect.stringMatching(/^50\d lines were dropped/)]));

    const { logs } = (await clientOf(fleet).view(taskid)).frontier;
    const append = (length: number, msg: string) => logs.appendLog(Array(length).fill(JSON.stringify({ msg })));
    await append(10_001, 'short');
    expect(await messages()).toHaveLength(10_000);
    await append(600, 'x'.repeat(4086));
    expect(await messages()).toHaveLength(512);
  },
);

test('routes and hosts are tallied, and the last items stay in sight after a sink has taken them', async () => {
  const site = await serve({ '/list': links('/a', '/b', '/gone', '/shut'), '/a': '', '/b': '', '/shut': 403 });
  const { taskid } = await fleet.client.submit(
    spiderFile(`{ name: 'tally', mode: 'static', partitions: 2, startUrls: ['${site.url}/list'],
      sinks: [{ name: 'drain', async write() {} }],
      routes: {
        list: { match: '/list', handle: ({ follow }) => follow('a') },
        page: { handle({ emit }) { for (let n = 0; n < 600; n++) emit({ n }); } },
      } }`),
  );
  expect(await fleet.finish(taskid)).toEqual([]);
  const view = await clientOf(fleet).view(taskid);
  expect(await view.breakdown()).toEqual({
    routes: [
      { name: 'page', pages: 2, items: 1200, failures: 1 },
      { name: 'list', pages: 1, items: 0, failures: 0 },
    ],
    hosts: [{ name: `127.0.0.1:${site.port}`, pages: 3, items: 1200, failures: 1 }],
  });
  const recent = await readRecentItems(view.frontier.partitions, 5);
  expect([recent.length, recent[0]]).toMatchObject([5, { run: 1, type: 'item', json: '{"n":599}' }]);
  await expect
    .poll(() => scrape(urlOf(fleet.workers[0])))
    .toMatchObject({ worker_items_total: 1200, worker_processes: 2, 'worker_slots{transport="static"}': 32 });
  const { stats } = await fleet.stat(taskid);
  const counted = async () => (await scrape(urlOf(fleet.workers[0])))['worker_wire_bytes_total{direction="received"}'];
  await expect.poll(counted).toBeGreaterThanOrEqual(stats['wire/bytes_received']);
});

test("a browser request's last failure keeps what its own page showed, without passwords", async () => {
  const form = `<h1>Sign in</h1><input type="password" value="hun&quot;ter2"><input name="passwordShown">
    <script>document.body.dataset.copy = document.querySelector('[name]').value = ['sword', 'fish'].join('')</script>`;
  const site = await serve({
    '/form': form,
    '/throw': '<main>ready</main>',
    '/ban': { status: 403, body: 'Go away' },
    '/drop': (_, response) => void response.writeHead(200).destroy(),
  });
  const urls = ['/throw', '/ban', '/gone', '/drop', '/form'].map((path) => site.url + path);
  const { taskid } = await fleet.client.submit(
    spiderFile(`{ name: 'shots', retries: 0, startUrls: ${JSON.stringify(urls)}, politeness: { concurrency: 1 }, routes: {
      form: { match: '/form', waitFor: 'main', timeoutMs: 7000, handle() {} },
      other: { waitFor: 'main', handle() { throw new Error('no price'); } },
    } }`),
  );
  await fleet.client.wait(taskid);
  const { logs } = (await clientOf(fleet).view(taskid)).frontier;
  await expect.poll(() => logs.snapshots()).toHaveLength(3);
  const snapshots = await logs.snapshots();
  expect(snapshots).toMatchObject([
    { url: urls[4], error: expect.stringMatching(/^waitFor "main"|timeoutMs/), screenshot: true, html: true },
    { url: urls[1], error: 'HTTP 403 Forbidden', screenshot: false, html: true },
    { url: urls[0], error: 'no price', screenshot: true, html: true },
  ]);
  const html = String(await logs.snapshot(snapshots[0].id, 'html'));
  expect(html).toContain('<h1>Sign in</h1>');
  expect(html).not.toMatch(/ter2|swordfish/);
  expect((await logs.snapshot(snapshots[0].id, 'screenshot')).toString('hex', 0, 3)).toBe('ffd8ff');
  await expect.poll(() => fleet.client.workers()).toMatchObject([{ openBrowsers: 1, browserSlots: 4 }]);

  for (let id = 0; id < 25; id++) await logs.addSnapshot({ id: `${id}`, url: '', error: '', html: 'x' });
  expect(await fleet.redis.hlen(`cc:{t${taskid}.0}:${taskid}:snapshots:html`)).toBe(20);
});

test('neither a refused entry nor a spider that fails to load shows a password', async () => {
  const { taskid } = await fleet.client.submit(linkSpider({ name: 'refuse' }));
  await fleet.client.push(taskid, [{ url: 'nowhere', method: 'POST', password: 'hunter"2' }]);
  await expect
    .poll(() => fleet.failed(taskid))
    .toMatchObject([{ url: expect.stringMatching(/"password":"\*\*\*"}$/) }]);
  const broken = await fleet.client.submit(
    spiderFile(`() => { if (process.env.SHOP_KEY) throw new Error('no mysql://me:hunter2@db');
      return { name: 'broken', startUrls: ['http://127.0.0.1:1/'], routes: { page: { handle() {} } } }; }`),
  );
  expect((await fleet.client.wait(broken.taskid)).reason).toContain('me:***@db');
});

test.runIf(FULL)(
  'the backlog shows with no worker, leaves paused tasks out, and health follows Redis and a stop',
  async () => {
    const own = await startFleet({ workers: 0 });
    const { client, redis } = own;
    const backlog = async () => samples(await clusterMetrics(clientOf(own)));
    const slow = gate();
    const site = await serve({ '/': links('/slow'), '/slow': slow.page('') });
    expect(await backlog()).toMatchObject({ demand: 0, workers: 0 });
    await client.submit(linkSpider({ name: 'seeded', startUrls: [site.url] }));
    await client.submit(linkSpider({ name: 'fed' }));
    await redis.lpush('fed:start_urls', site.url, site.url);
    await redis.lpush('nobody:start_urls', site.url);
    expect(await backlog()).toMatchObject({
      demand: 3,
      queued_requests: 1,
      'task_pushed_urls{task="2",spider="fed"}': 2,
    });
    await Promise.all([client.pause(1), client.pause(2)]);
    expect(await backlog()).toMatchObject({ demand: 0, busy_tasks: 0 });
    await client.submit(linkSpider({ name: 'child' }), { after: [2] });
    expect(await backlog()).toMatchObject({ demand: 0 });
    await client.cancel(2);
    expect(await backlog()).toMatchObject({ demand: 1, due_tasks: 1 });

    await client.resume(1);
    const exporter = own.background('metrics', '--listen', '0');
    const [worker] = await Promise.all([
      own.addWorker(['--metrics', '127.0.0.1:0', ...PATIENT]),
      exporter.logged(/serving/),
    ]);
    const [ofWorker, ofCluster] = [urlOf(worker), urlOf(exporter)];
    await until(() => site.count('/slow'));
    await expect
      .poll(() => scrape(ofCluster))
      .toMatchObject({ demand: 1, in_flight_requests: 1, 'pending_pages{transport="static"}': 1, workers: 1 });
    await expect
      .poll(() => scrape(ofWorker))
      .toMatchObject({ 'worker_pages_total{transport="static"}': 1, 'worker_slots_in_use{transport="static"}': 1 });
    expectRefusal(await own.cli('worker', '--metrics', new URL(ofWorker).port), 1, /EADDRINUSE.*choose another port/);

    own.server.process.kill('SIGSTOP');
    await expect.poll(() => Promise.all([health(ofWorker), health(ofCluster)])).toEqual([503, 503]);
    own.server.process.kill('SIGCONT');
    await expect.poll(() => Promise.all([health(ofWorker), health(ofCluster)])).toEqual([200, 200]);
    const stopped = worker.stop();
    await expect.poll(() => health(ofWorker)).toBe(503);
    slow.open();
    expect(await Promise.all([stopped, exporter.stop()])).toMatchObject([{ code: 0 }, { code: 0 }]);
    // The run still needs its review.
    expect(await backlog()).toMatchObject({ demand: 1, workers: 0 });
    const next = await own.addWorker();
    await client.wait(1);
    await next.stop();
    await client.schedule(1, { everyMs: 1000 });
    await expect.poll(backlog).toMatchObject({ due_tasks: 1, workers: 0 });
  },
);
