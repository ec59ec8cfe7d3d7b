import { expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../../fixtures/redis.js';
import { cli, expectRefusal } from '../support/cli.js';
import { linkSpider, SHOP_SPIDER, spiderFile } from '../support/files.js';
import { sharedFleet } from '../support/fleet.js';
import { serve } from '../support/sites.js';

const fleet = sharedFleet({ workers: 0 });

test.each([[['stat']], [['worker']], [['submit', SHOP_SPIDER]]])(
  'with no Redis, %j names the address in one line',
  async (args) => {
    expectRefusal(await cli(args), 1, /Redis.*127\.0\.0\.1:1\b/);
  },
);

test('a wrong password is one line that does not show it, and the right one works', async () => {
  const server = await startRedis(['--requirepass', 'p@ss']);
  onTestFinished(() => server.stop());
  const stat = (password) =>
    cli(['stat', '--redis', `redis://:${password}@127.0.0.1:${server.port}?connectTimeout=60000`]);
  const [wrong, right] = await Promise.all([stat('hunter2'), stat('p%40ss')]);
  expectRefusal(wrong, 1, /password/i);
  expect(wrong.stderr).not.toContain('hunter2');
  expect(right.code).toBe(0);
});

test("a server that never answers is given up on, after the timeout in the URL's query", async () => {
  const server = await startRedis();
  onTestFinished(() => server.stop());
  server.process.kill('SIGSTOP');
  expectRefusal(await cli(['stat', '--redis', `${server.url}?connectTimeout=300&commandTimeout=300`]), 1, /Redis/);
});

test('every command on a task refuses an unknown one in one line', async () => {
  const commands = ['wait', 'stat', 'items', 'rerun', 'pause', 'resume', 'cancel', 'delete', 'failed', 'retry'];
  for (const result of await Promise.all(commands.map((command) => fleet.cli(command, 99)))) {
    expectRefusal(result, 1, /task 99/);
  }
});

test.each([
  [['stta']],
  [['wait']],
  [['wait', 'one']],
  [['worker', '--browsers', 'many']],
  [['run', SHOP_SPIDER, '--param', 'novalue']],
  [['submit', SHOP_SPIDER, '--keep', 'soon']],
])('%j is wrong usage', async (args) => {
  expect(await cli(args)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(/\w/) });
});

test('submit refuses a misspelt setting, an unknown route and a missing file, and makes no task', async () => {
  const route = spiderFile(
    `{ name: 'r', routes: { item: { handle({ follow }) { follow('a', { route: 'itme' }); } } } }`,
  );
  const results = await Promise.all(
    [linkSpider({ name: 's', maxDeth: 1 }), route, 'absent.ts'].map((file) => fleet.cli('submit', file)),
  );
  expectRefusal(results[0], 1, /"maxDeth".*did you mean "maxDepth"/);
  expectRefusal(results[1], 1, /"itme".*did you mean "item"/);
  expectRefusal(results[2], 1, /absent\.ts/);
  expect(await fleet.client.list()).toEqual([]);
});

test('with no browser, a browser spider is told how to install one and a static spider still runs', async () => {
  const site = await serve({ '/': '' });
  const run = (mode) =>
    cli(['run', linkSpider({ name: 'bare', mode, startUrls: [site.url] })], {
      env: { CRAWL_CLUSTER_BROWSER: '/no/browser' },
    });
  const [rendered, plain] = await Promise.all([run('browser'), run('static')]);
  expect(rendered.code).toBe(1);
  expect(rendered.stderr.match(/playwright install/g)).toHaveLength(1);
  expect(plain).toMatchObject({ code: 0, stdout: '{"path":"/"}\n' });
});
