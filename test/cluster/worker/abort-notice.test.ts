import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { ok } from '../../support/cli.js';
import { openDashboard } from '../../support/dashboard.js';
import { writeSpider } from '../../support/files.js';
import { type Fleet, startFleet } from '../../support/fleet.js';
import { serve } from '../../support/sites.js';
import { FULL, firstOf } from '../../support/size.js';

const KEY = `whsec_${btoa('a key that only the workers have')}`;

const spiderWith = (name: string, notify: string, prelude = '') =>
  writeSpider(`import { defineSpider, secret, webhook } from 'crawl-cluster';
  ${prelude}
  const loud = (text) => '*' + text + '*';
  export default defineSpider({
    name: '${name}', mode: 'static', startUrls: () => [], notify: [${notify}], routes: { page: { handle() {} } },
  });`);

async function everythingIn({ redis }: Fleet): Promise<string> {
  await redis.config('SET', 'rdbcompression', 'no');
  const dumps = await Promise.all((await redis.keys('*')).map((key) => redis.dumpBuffer(key)));
  return dumps.join();
}

async function setUp(env = {}) {
  const endpoint = await serve(() => 200);
  const secrets = { HOOK_URL: `${endpoint.url}/T0KEN`, HOOK_KEY: KEY, ROUTING: 'R0UTING"KEY' };
  const fleet = await startFleet({ workers: 0, env });
  const heard = async (count: number) => {
    await expect.poll(() => endpoint.log.length).toBeGreaterThanOrEqual(count);
    return endpoint.log.map(({ body }) => JSON.parse(body));
  };
  return { endpoint, secrets, fleet, heard };
}

test.each(
  firstOf(
    [
      ['throws', `throw new Error('no <b>"luck"</b>')`, /threw while loading: no ‹b›"luck"/],
      [
        'kills its process',
        `process.kill(process.pid, 'SIGKILL')`,
        /while the spider was loading, its process was killed/,
      ],
    ],
    1,
  ),
)("a spider that %s on a worker is reported once, with secrets that aren't stored", async (_, fault, reason) => {
  const { endpoint, secrets, fleet, heard } = await setUp({ CRAWL_CLUSTER_SECRET: 'signs the tasks' });
  const body = `({ type, data }) => ({ key: secret('ROUTING'), id: data.taskid, text: loud(type + ' ' + data.message) })`;
  const notify = `webhook({ url: secret('HOOK_URL'), secret: secret('HOOK_KEY'), body: ${body} })`;
  const id = await fleet.submit(spiderWith('broken', notify, `if (process.env.HOOK_URL) ${fault};`));
  const worker = await fleet.addWorker(['--processes', '2', '--exit-when-idle', '0'], secrets);
  await worker.done;
  expect(await heard(1)).toEqual([{ key: secrets.ROUTING, id, text: expect.stringMatching(reason) }]);
  const [{ path, body: sent, headers }] = endpoint.log;
  expect(path).toBe('/T0KEN');
  expect(new Webhook(KEY).verify(sent, headers).text).toMatch(/^\*run.failed task 1 failed: .*\*$/);
  expect(await everythingIn(fleet)).not.toMatch(new RegExp(`T0KEN|R0UTING|${KEY}`));
});

test('a submitter that has the secrets stores none, in any form, and each failed run is reported', async () => {
  const { endpoint, secrets, fleet, heard } = await setUp();
  const notify = `webhook({ url: secret('HOOK_URL'), secret: secret('HOOK_KEY') }),
    webhook({ url: '${endpoint.url}/' + btoa(secret('ROUTING')) }), webhook({ url: process.env.OTHER_URL })`;
  const env = {
    ...secrets,
    OTHER_URL: `${endpoint.url}/other-T0KEN`,
    FORGOTTEN: 'by the workers',
    CRAWL_CLUSTER_REDIS: fleet.server.url,
  };
  await ok(['submit', spiderWith('forgetful', notify, `secret('FORGOTTEN');`)], { env });
  await fleet.addWorker([], secrets);
  await heard(1);
  await fleet.client.rerun(1);
  const reason = expect.stringContaining('secret "FORGOTTEN" is not set');
  expect(await heard(2)).toMatchObject([1, 2].map((run) => ({ type: 'run.failed', data: { run, reason } })));
  expect(await everythingIn(fleet)).not.toMatch(new RegExp(`T0KEN|${btoa(secrets.ROUTING)}|${KEY}`));
});

test.runIf(FULL)(
  'a deployed spider that does not load is reported, and so is each start that its failure stops',
  async () => {
    const { secrets, fleet, heard } = await setUp();
    await fleet.addWorker([], secrets);
    const notify = `webhook({ url: secret('HOOK_URL'), body: async ({ data }) => ({ text: loud(data.reason) }) })`;
    await fleet.ok('deploy', spiderWith('parent', `webhook({ url: secret('HOOK_URL') })`, `secret('FORGOTTEN');`));
    const { body } = await (await openDashboard(fleet)).api('POST /tasks', { spider: 'parent' });
    const { taskid } = body;
    expect(await heard(1)).toMatchObject([{ type: 'run.failed', data: { taskid, spider: 'parent' } }]);

    await fleet.submit(spiderWith('child', notify), '--after', taskid, '--every', '1s');
    const text = expect.stringMatching(/^\*its parent, task 1 \(parent\), failed: secret "FORGOTTEN"/);
    expect((await heard(3)).slice(1, 3)).toEqual([{ text }, { text }]);
  },
);

test('a worker that checks signatures calls no webhook of an unsigned task', async () => {
  const { endpoint, secrets, fleet } = await setUp();
  const id = await fleet.submit(spiderWith('unsigned', `webhook({ url: secret('HOOK_URL') })`));
  await (await fleet.addWorker(['--exit-when-idle', '0'], { ...secrets, CRAWL_CLUSTER_SECRET: 'signs the tasks' }))
    .done;
  expect(await fleet.stat(id)).toMatchObject({ state: 'failed', webhooks: [] });
  expect(endpoint.log).toEqual([]);
});
