import { request } from 'node:http';
import { expect, test } from 'vitest';
import { startTlsSite } from '../../fixtures/tls.js';
import { ok, startCli } from '../support/cli.js';
import { openDashboard, refusal, TOKEN } from '../support/dashboard.js';
import { startSteadyCluster, startSteadySentinel } from '../support/failovers.js';
import { linkSpider } from '../support/files.js';
import { startFleet } from '../support/fleet.js';
import { forThisTest } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { grace, until } from '../support/until.js';
import { panel, sharedBrowser } from './visitor.js';

const visit = sharedBrowser();

test.runIf(FULL).each(['stops', 'freezes'])(
  'when Redis %s, the page says so, and a command is refused for good',
  async (fault) => {
    const fleet = await startFleet({ workerArgs: ['--name', 'hall'], redisArgs: ['--appendonly', 'yes'] });
    const id = await fleet.enter(linkSpider({ name: 'shop' }));
    const { link, once } = await openDashboard(fleet);
    const { sees, click, textOf } = await visit(link);
    await sees(panel('Workers'), 'hall');
    fleet.redis.disconnect();

    if (fault === 'stops') await fleet.server.kill();
    else fleet.server.process.kill('SIGSTOP');
    await click('Pause');
    await sees('#toasts', 'Redis is not answering, so nothing was done');
    await sees('[role=alert]', 'Redis is not answering');
    expect(await textOf('.live-status')).toBe('Not updating');
    expect(await once(`POST /tasks/${id}/cancel`)).toMatchObject(refusal(503, /nothing was done/));
    // Long enough for the worker's heartbeat to have run out.
    if (FULL) await grace(12_000);
    if (fault === 'stops') await fleet.server.restart();
    else fleet.server.process.kill('SIGCONT');

    await until(async () => !(await textOf('[role=alert]')));
    expect(await textOf('main')).not.toContain('No worker is alive');
    await grace();
    expect(await fleet.stat(id)).toMatchObject({ state: 'waiting' });
  },
);

test.runIf(FULL)('an open page outlives a Sentinel failover', async () => {
  const sentinel = await forThisTest(startSteadySentinel)();
  const env = { CRAWL_CLUSTER_REDIS: sentinel.url };
  await ok(['submit', linkSpider({ name: 'shop' })], { env });
  const { link } = await openDashboard({ background: (...args) => startCli(args.map(String), { env }) });
  const { sees, click, textOf } = await visit(`${link}#/tasks/1`);
  await sees('h1', 'waiting');
  await sentinel.master().kill();
  await sees('[role=alert]', 'Redis is not answering');
  await sentinel.failover();
  await until(async () => !(await textOf('[role=alert]')));
  await click('Pause');
  await sees('h1', 'paused');
});

test.runIf(FULL)('on Redis Cluster, a frozen master is noticed whichever slots it has', async () => {
  const cluster = await forThisTest(startSteadyCluster)();
  const env = { CRAWL_CLUSTER_REDIS: cluster.url };
  const { url } = await openDashboard({ background: (...args) => startCli(args.map(String), { env }) });
  const health = async () => (await fetch(`${url}/healthz`)).status;
  for (const master of cluster.nodes.slice(0, 3)) {
    master.process.kill('SIGSTOP');
    await expect.poll(health).toBe(503);
    master.process.kill('SIGCONT');
    await expect.poll(health).toBe(200);
  }
});

test('behind a TLS proxy, a pasted token signs in, a read-only one shows no commands, and signing out ends it', async () => {
  const fleet = await startFleet({ workers: 0 });
  await fleet.enter(linkSpider({ name: 'shop' }));
  const { url } = await openDashboard(
    fleet,
    '--token',
    TOKEN,
    '--read-token',
    `${TOKEN}-to-read`,
    '--allow-host',
    'crawl.localhost',
  );
  const proxy = await forThisTest(startTlsSite)((incoming, response) => {
    const { method, headers } = incoming;
    const forwarded = request(url + incoming.url, { method, headers, agent: false }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(forwarded.on('error', () => response.destroy()));
  });
  const at = (name: string) => `https://${name}.localhost:${proxy.port}/`;
  const { page, sees, click, button } = await visit(at('other'), { ignoreHTTPSErrors: true });
  await sees('body', '--allow-host');
  await page.goto(at('crawl'));
  const signIn = async (token: string) => {
    await page.getByLabel('The token').fill(token);
    await click('Sign in');
  };

  await signIn(`${TOKEN} `);
  await click('Pause');
  await sees('tbody', 'paused');
  expect(await page.context().cookies()).toMatchObject([{ secure: true, httpOnly: true }]);
  await click('Sign out');
  await sees('main', /^Sign in/);
  expect(await page.context().cookies()).toEqual([]);
  await signIn(`${TOKEN}-to-read`);
  await sees('tbody', 'paused');
  expect(await button('Resume').count()).toBe(0);
});
