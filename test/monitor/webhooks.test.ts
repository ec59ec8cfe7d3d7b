import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { describe, expect, test } from 'vitest';
import { webhook } from '../../src/spider/webhook.js';
import { cli, ok } from '../support/cli.js';
import { tempFolder, writeSpider } from '../support/files.js';
import { sharedFleet, startFleet } from '../support/fleet.js';
import { serve } from '../support/sites.js';
import { FULL } from '../support/size.js';

const spiderOf = (site: { url: string }, options: string) =>
  writeSpider(`import { defineSpider, secret, webhook } from 'crawl-cluster';
  export default defineSpider({
    name: 'notifies', mode: 'static', retries: 0, startUrls: ['${site.url}/'], notify: [webhook(${options})],
    routes: { page: { list: true, handle: ({ emit }) => emit({ n: 1 }) } },
  });`);

test('events wait for an endpoint that is down, through later runs and a killed worker, and keep their ids', async () => {
  let status = 503;
  const [site, endpoint] = await Promise.all([serve({ '/': 'page' }), serve(() => status)]);
  const fleet = await startFleet();
  const id = await fleet.submit(spiderOf(site, `{ url: '${endpoint.url}/T0KEN' }`));
  await fleet.finish(id);
  await fleet.client.rerun(id);
  await fleet.finish(id);
  const behind = { origin: endpoint.url, pending: 2, error: 'HTTP 503 Service Unavailable' };
  await expect.poll(async () => (await fleet.stat(id)).webhooks).toMatchObject([behind]);
  const { stdout } = await fleet.ok('stat', id);
  expect(stdout).toMatch(/2 events waiting; it last failed at .* \(HTTP 503/);
  expect(stdout).not.toContain('T0KEN');

  await fleet.workers[0].kill();
  status = 200;
  await fleet.addWorker();
  await expect.poll(async () => (await fleet.stat(id)).webhooks).toMatchObject([{ ...behind, pending: 0 }]);
  const runs = new Map(endpoint.log.map(({ headers, body }) => [headers['webhook-id'], JSON.parse(body).data.run]));
  expect([...runs.values()]).toEqual([1, 2]);
});

test('run sends its events before it exits, with a login from the URL and no redirect followed', async () => {
  const answers = [{ status: 302, headers: { location: '/elsewhere' } }];
  const [site, endpoint] = await Promise.all([serve({ '/': 'page' }), serve(() => answers.pop() ?? 200)]);
  const spider = spiderOf(
    site,
    `{ url: '${endpoint.url.replace('//', '//me:p%40ss@')}/hook', events: ['run.finished'] }`,
  );
  const { stderr } = await ok(['run', spider, '--state', join(tempFolder(), 'state')]);
  expect(endpoint.paths()).toEqual(['/hook', '/hook']);
  expect(endpoint.log[1].headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  expect(stderr).toContain('a webhook failed: HTTP 302');
});

test('a secret with no padding signs as the padded one does', async () => {
  const [site, endpoint] = await Promise.all([serve({ '/': 'page' }), serve(() => 200)]);
  const keys = [31, 32].map((bytes) => btoa('k'.repeat(bytes)));
  const hooks = keys.map((key) => `{ url: '${endpoint.url}', secret: 'whsec_${key.replaceAll('=', '')}' }`);
  await ok(['run', spiderOf(site, hooks.join('), webhook('))]);
  const verified = endpoint.log.map(({ body, headers }, at) => new Webhook(keys[at]).verify(body, headers));
  expect(verified).toMatchObject([{ type: 'run.finished' }, { type: 'run.finished' }]);
});

test('a secret URL that is only an origin is neither stored nor shown', async () => {
  const [site, endpoint] = await Promise.all([serve({ '/': 'page' }), serve(() => 410)]);
  const fleet = await startFleet({ env: { HOOK_URL: `${endpoint.url}/` } });
  const id = await fleet.submit(spiderOf(site, `{ url: secret('HOOK_URL') }`));
  await expect.poll(async () => (await fleet.stat(id)).webhooks).toMatchObject([{ origin: 'notify[0]', pending: 0 }]);
});

test('a task that pauses itself says so', async () => {
  const [site, endpoint] = await Promise.all([serve(() => 'page'), serve(() => 200)]);
  const spider = writeSpider(`import { defineSpider, webhook } from 'crawl-cluster';
  export default defineSpider({
    name: 'locked', mode: 'static', startUrls: ['${site.url}/'], notify: [webhook({ url: '${endpoint.url}' })],
    login: { url: '${site.url}/login', accounts: [{ user: 'ann', password: 'wrong' }], expired: () => true,
      perform() { throw new Error('no such user'); } },
    routes: { page: { handle() {} } },
  });`);
  await cli(['run', spider]);
  expect(endpoint.log.map(({ body }) => JSON.parse(body))).toMatchObject([
    { type: 'warning', data: { check: 'paused', message: expect.stringContaining('no such user') } },
  ]);
});

describe('each endpoint has its own pace', () => {
  const fleet = sharedFleet();

  test.runIf(FULL)('one that hangs, is gone or asks for a pause is left alone, and holds up no other', async () => {
    const [site, hung, gone, busy, healthy] = await Promise.all([
      serve({ '/': 'page' }),
      serve(() => new Promise(() => {})),
      serve(() => 410),
      serve(() => ({ status: 429, headers: { 'retry-after': '600' } })),
      serve(() => 200),
    ]);
    const hooks = [hung, gone, busy, healthy].map(({ url }) => `{ url: '${url}' }`);
    const id = await fleet.submit(spiderOf(site, hooks.join('), webhook(')));
    const reportOn = async ({ url }) => (await fleet.stat(id)).webhooks.find(({ origin }) => origin === url);
    for (const run of [1, 2, 3]) {
      if (run > 1) await fleet.client.rerun(id);
      await expect.poll(() => healthy.log.length).toBe(run);
    }
    await expect.poll(() => reportOn(gone)).toMatchObject({ pending: 0, error: expect.stringContaining('410 Gone') });
    expect(await reportOn(busy)).toMatchObject({ pending: 3, error: 'HTTP 429 Too Many Requests' });
    expect([hung, gone, busy].map(({ log }) => log.length)).toEqual([1, 1, 1]);
  });

  test.runIf(FULL)('one that asked for a pause gets the event after it', async () => {
    const times = [];
    const site = await serve({ '/': 'page' });
    const endpoint = await serve(() =>
      times.push(Date.now()) > 1 ? 200 : { status: 500, headers: { 'retry-after': '2' } },
    );
    await ok(['run', spiderOf(site, `{ url: '${endpoint.url}' }`)]);
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(2000);
  });
});

test.each([
  [{ url: 'ops.example/hook' }, 'expected an http:// or https:// URL'],
  [{ url: 'https://ops.example', secret: 'my password!' }, 'expected "whsec_" and then base 64'],
  [{ url: 'https://ops.example', events: ['run.finish'] }, 'did you mean "run.finished"'],
])('%j is refused', (options, message) => {
  expect(() => webhook(options)).toThrow(message);
});
