import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, expectRefusal, jsonLines, ok } from '../../support/cli.js';
import { openDashboard, refusal } from '../../support/dashboard.js';
import { pathsOf, tempFolder, writeSpider } from '../../support/files.js';
import { all, PATIENT, sharedFleet, startFleet } from '../../support/fleet.js';
import { serve } from '../../support/sites.js';
import { FULL, firstOf } from '../../support/size.js';
import { until } from '../../support/until.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const PATHS = ['/a', '/b', '/c'];

/** Every run fails its checks. Each page gives two items, and the sink writes to the list `<name>:items`. */
async function failingSpider(more = '') {
  const [site, name] = [await serve(() => 'x'), `held-${randomUUID()}`];
  const file = writeSpider(`import { defineSpider, redisList } from 'crawl-cluster';
    export default defineSpider({ name: '${name}', mode: 'static', startUrls: ${JSON.stringify(PATHS.map((path) => site.url + path))},
      checks: { minItems: 100, hold: true }, sinks: [redisList()], ${more}
      routes: { page: { handle({ request, emit }) {
        for (const type of ['item', 'other']) emit({ path: new URL(request.url).pathname }, { type });
      } } } });`);
  const delivered = async () =>
    pathsOf((await fleet.redis.lrange(`${name}:items`, 0, -1)).map((json) => JSON.parse(json)));
  return { file, delivered };
}

async function failedTask(more?: string) {
  const { file, delivered } = await failingSpider(more);
  const id = await fleet.enter(file);
  expect(await fleet.client.wait(id)).toMatchObject({ state: 'failed', held: 6 });
  return { id, delivered };
}

const TWICE = PATHS.flatMap((path) => [path, path]);

test.each(firstOf([3, 1], 1))(
  "with %i partitions, a cancelled task's held items are read, and reach its sinks",
  async (count) => {
    const { id, delivered } = await failedTask(`partitions: ${count},`);
    expect((await fleet.ok('cancel', id)).stderr).toMatch(/6 items are held.*release.*discard.*--held/);
    expect(pathsOf(jsonLines((await fleet.ok('items', id, '--held')).stdout))).toEqual(TWICE);
    expect(pathsOf(await all(fleet.client.items(id, { held: true, type: 'other' })))).toEqual(PATHS);
    expect((await fleet.ok('release', id)).stderr).toContain('run 1: 6 held items were released');
    expect(await fleet.client.wait(id)).toMatchObject({ state: 'cancelled', held: undefined });
    expect(await delivered()).toEqual(TWICE);
  },
);

test('release and discard are refused for a run that is not the latest, and delete leaves no key', async () => {
  const { id, delivered } = await failedTask();
  await fleet.client.rerun(id);
  expect(await fleet.client.wait(id)).toMatchObject({ run: 2, held: 6 });
  const { api } = await openDashboard(fleet);
  expectRefusal(await fleet.cli('release', id, '--run', 1), 1, /has started run 2 since run 1/);
  expect(await api(`POST /tasks/${id}/discard`, { run: 1 })).toMatchObject(refusal(409, /has started run 2/));
  expect(await api(`POST /tasks/${id}/release`, { run: 3 })).toMatchObject(refusal(409, /has no run 3/));

  const path = `/tasks/${id}/items?held=true`;
  const lines = (await api(path)).body;
  expect(lines).toMatchObject(Array(6).fill({ run: 2 }));
  for (const [at, { cursor }] of lines.slice(0, -1).entries())
    expect((await api(`${path}&after=${cursor}`)).body).toEqual(lines.slice(at + 1));
  expect(await api(`${path}&after=1-1`)).toMatchObject(refusal(400, /cursor/));
  expect((await api(`/tasks/${id}/export?held=true&format=csv&type=item`)).text).toMatch(/path(\s+\/[abc]){3}\s*$/);

  expect((await api(`POST /tasks/${id}/discard`, { run: 2 })).body.decided).toEqual({ run: 2, items: 6 });
  await fleet.client.rerun(id);
  await fleet.client.wait(id);
  await fleet.client.delete(id);
  expect([await delivered(), await fleet.redis.keys(`cc:{t${id}.*`)]).toEqual([[], []]);
});

test.runIf(FULL)("a state folder's held items are read, and dropped by run --discard", async () => {
  const site = { up: true };
  const { url } = await serve(() => (site.up ? 'x' : 403));
  const file = writeSpider(`import { defineSpider } from 'crawl-cluster';
    export default defineSpider({ name: 'local', mode: 'static', startUrls: ['${url}/a'], checks: { minItems: 2, hold: true },
      routes: { page: { handle: ({ emit }) => emit({ path: '/a' }) } } });`);
  const [state, copy] = [join(tempFolder(), 'state'), join(tempFolder(), 'held.jsonl')];
  expect((await cli(['run', file, '--state', state])).stderr).toContain(`items --held --state ${state}`);
  site.up = false;
  await cli(['run', file, '--state', state]);
  await ok(['items', '--held', '--state', state, '-o', copy]);
  expect(jsonLines(readFileSync(copy, 'utf8'))).toEqual([{ path: '/a' }]);
  await cli(['run', file, '--state', state, '--discard']);
  expect(await ok(['items', '--held', '--state', state])).toMatchObject({ stdout: '', stderr: /no items are held/ });
});

test.each(firstOf(['release', 'discard'], 1))(
  '%s lets a crawl go on whose held items have filled Redis',
  async (command) => {
    const full = await startFleet({ redisArgs: ['--maxmemory', '6mb'], workerArgs: PATIENT });
    const site = await serve(() => 'x');
    const id = await full.enter(
      writeSpider(`import { defineSpider } from 'crawl-cluster';
      export default defineSpider({ name: 'full', mode: 'static', checks: { minItems: 1, hold: true },
        startUrls: Array.from({ length: 110 }, (_, n) => '${site.url}/' + n), sinks: [{ name: 'none', write() {} }],
        routes: { page: { handle: ({ emit }) => emit({ pad: crypto.randomUUID().repeat(1400) }) } } });`),
    );
    await until(async () => (await full.stat(id)).store?.pressure === 'full');
    expect((await full.ok('stat', id)).stdout).toMatch(/mostly for held items; .*--held.*release.*discard/);
    expect(jsonLines((await full.ok('items', id, '--held')).stdout).length).toBeGreaterThan(40);
    const { decided } = await full.json(command, id);
    const { state, held, progress } = await full.client.wait(id);
    expect([state, held, progress.items]).toEqual([
      'finished',
      undefined,
      command === 'release' ? 110 : 110 - decided.items,
    ]);
  },
);
