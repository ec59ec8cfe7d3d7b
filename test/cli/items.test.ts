import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CLI } from '../../scripts/project.mjs';
import { cli, crawl, expectRefusal, jsonLines, lines, ok } from '../support/cli.js';
import { openDashboard } from '../support/dashboard.js';
import { pathsOf, spiderFile, tempFolder, writeSpider } from '../support/files.js';
import { all, PATIENT, sharedFleet } from '../support/fleet.js';
import { serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { gate, until } from '../support/until.js';

const fleet = sharedFleet({ workerArgs: PATIENT });

const pathsIn = (file) => pathsOf(jsonLines(readFileSync(file, 'utf8')));

const spiderOf = (name, urls, body) =>
  spiderFile(`{
    name: '${name}', mode: 'static', startUrls: ${JSON.stringify(urls)},
    routes: { page: { handle({ request, emit }) { const path = new URL(request.url).pathname; ${body} } } },
  }`);

test('--follow tails a run to its end, a signal finishes a file, and --run and --type choose', async () => {
  const held = gate();
  const site = await serve({ '/a': 'a', '/b': held.page('b') });
  const body = `emit({ path }, { type: 'page' }); emit({ other: 1 });`;
  const id = await fleet.submit(spiderOf('tail', [`${site.url}/a`, `${site.url}/b`], body));
  const folder = tempFolder();
  const tail = fleet.background('items', id, '--follow', '--type', 'page', '--run', 1);
  const saving = fleet.background('items', id, '--follow', '--type', 'page', '-o', join(folder, 'a.csv'));
  await until(() => tail.output.stdout.includes('/a'));
  await expect.poll(() => readFileSync(join(folder, '.a.csv.spool'), 'utf8')).toContain('/a');
  expect((await saving.stop('SIGINT')).code).toBe(3);
  expect(readFileSync(join(folder, 'a.csv'), 'utf8')).toBe('path\r\n/a\r\n');
  held.open();
  const { code, stdout } = await tail.done;
  expect([code, jsonLines(stdout)]).toEqual([0, [{ path: '/a' }, { path: '/b' }]]);
  expectRefusal(await fleet.cli('items', id, '--run', 2), 3, /run 2 has not ended/);
});

test('a --type that no item has is refused, with the types that there are', async () => {
  const site = await serve({ '/a': 'a' });
  const id = await fleet.submit(spiderOf('typo', [`${site.url}/a`], `emit({ path }, { type: 'page' }); emit({});`));
  await fleet.finish(id);
  const folder = tempFolder();
  expectRefusal(
    await fleet.cli('items', id, '--type', 'pgae', '-o', join(folder, 'a.csv')),
    1,
    /no item of type "pgae".*: "item", "page"$/,
  );
  expect(readdirSync(folder)).toEqual([]);
});

test('run and items end quietly when their reader goes', async () => {
  const site = await serve({ '/a': 'a' });
  const spider = spiderOf(
    'head',
    [`${site.url}/a`],
    `for (let n = 0; n < 200; n++) emit({ n, text: 'x'.repeat(5000) });`,
  );
  const head = async (...args) => {
    const child = spawn(process.execPath, [CLI, ...args, '--redis', fleet.server.url, '--log-level', 'warn'], {
      cwd: tempFolder(),
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    const stderr = child.stderr.toArray();
    child.stdout.once('data', () => child.stdout.destroy());
    const [code] = await once(child, 'close');
    // A run that is slow reports its progress now and then.
    return { code, stderr: lines((await stderr).join('')).filter((line) => !/ in flight \(run 1\)$/.test(line)) };
  };
  const ends = await Promise.all([
    head('run', spider),
    fleet.submit(spider).then((id) => head('items', String(id), '--follow')),
  ]);
  expect(ends).toEqual(Array(2).fill({ code: 0, stderr: [] }));
});

test('a task with a redisList fills the list, and items says where they went and leaves an old file alone', async () => {
  const site = await serve({ '/a': 'a' });
  const id = await fleet.submit(
    writeSpider(`import { defineSpider, redisList } from 'crawl-cluster';
      export default defineSpider({
        name: 'sunk', mode: 'static', startUrls: ['${site.url}/a'], sinks: [redisList()],
        routes: { page: { handle({ emit }) { emit({ n: 1 }); } } },
      });`),
  );
  await expect.poll(() => fleet.redis.lrange('sunk:items', 0, -1)).toEqual(['{"n":1}']);
  await fleet.finish(id);
  expectRefusal(await fleet.cli('items', id), 3, /only a part: the sinks \(redisList.* took 1 of its items/);

  const folder = tempFolder();
  const file = join(folder, 'old.csv');
  writeFileSync(file, 'old');
  for (const flags of [[], ['--follow']]) {
    const { code, stderr } = await fleet.cli('items', id, '-o', file, ...flags);
    expect([code, stderr]).toEqual([3, expect.stringMatching(/sinks \(redisList.*old.csv was left as it was/s)]);
  }
  expect([readFileSync(file, 'utf8'), readdirSync(folder)]).toEqual(['old', ['old.csv']]);
});

test('a run that fails before its first item leaves an old file alone', async () => {
  const file = join(tempFolder(), 'old.jsonl');
  writeFileSync(file, 'old');
  const spider = spiderFile(`{
    name: 'broken', mode: 'static', startUrls() { throw new Error('no list'); }, routes: { page: { handle() {} } },
  }`);
  expect([(await cli(['run', spider, '-o', file])).code, readFileSync(file, 'utf8')]).toEqual([1, 'old']);
});

test("a failed run's items go beside the old file, and --release gives the whole file", async () => {
  const site = await serve({ '/a': 'a', '/b': 'b' });
  const spider = spiderFile(`{
    name: 'short', mode: 'static', startUrls: ['${site.url}/a', '${site.url}/b'], checks: { minItems: 3, hold: false },
    routes: { page: { handle: ({ response, emit }) => emit({ path: '/' + response.text() }) } },
  }`);
  const folder = tempFolder();
  const file = join(folder, 'a.jsonl');
  writeFileSync(file, 'old');
  const args = ['run', spider, '--state', tempFolder(), '-o', file];
  const { code, stderr } = await cli(args);
  expect([code, stderr]).toEqual([1, expect.stringContaining(`left as it was; the 2 items are in ${file}.partial`)]);
  expect([readFileSync(file, 'utf8'), pathsIn(`${file}.partial`)]).toEqual(['old', ['/a', '/b']]);
  await ok([...args, '--release']);
  expect([pathsIn(file), readdirSync(folder)]).toEqual([['/a', '/b'], ['a.jsonl']]);
});

test('items says why it gave only a part, as the client and the API do, and a part replaces no file', async () => {
  const held = gate();
  const site = await serve({ '/a': 'a', '/b': held.page('b'), '/c': 403 });
  const urls = ['/a', '/b', '/c'].map((path) => site.url + path);
  const id = await fleet.submit(spiderOf('part', urls, 'emit({ path });'));
  const kinds = async (task) => (await fleet.client.gaps(task)).map(({ kind }) => kind);
  const folder = tempFolder();
  const file = join(folder, 'a.jsonl');
  writeFileSync(file, 'old');
  await expect.poll(() => fleet.items(id)).toHaveLength(1);
  expect(await fleet.cli('items', id, '-o', file)).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('run 1 has not ended'),
  });
  expect([readFileSync(file, 'utf8'), pathsIn(`${file}.partial`)]).toEqual(['old', ['/a']]);
  expect(await kinds(id)).toEqual(['unfinished']);
  const { url, token } = await openDashboard(fleet);
  const { headers } = await fetch(`${url}/v1/tasks/${id}/export`, { headers: { authorization: `Bearer ${token}` } });
  expect([headers.get('crawl-gaps'), (await fleet.cli('changes', id, '--run', 1)).code]).toEqual(['unfinished', 3]);

  held.open();
  await fleet.finish(id);
  expectRefusal(await fleet.cli('items', id, '-o', file), 3, /run 1 is incomplete: 1 page failed/);
  expect([pathsIn(file), readdirSync(folder)]).toEqual([['/a', '/b'], ['a.jsonl']]);

  const broken = await fleet.submit(spiderOf('none', [`${site.url}/c`], 'emit({ path });'));
  await fleet.client.wait(broken);
  expect([(await fleet.cli('items', broken, '-o', file)).code, await kinds(broken)]).toEqual([3, ['failed']]);
  expect(pathsIn(file)).toEqual(['/a', '/b']);
});

test('a run that the task has not had is not exported', async () => {
  const site = await serve({ '/a': 'a' });
  const id = await fleet.submit(spiderOf('once', [`${site.url}/a`], 'emit({ path });'));
  await fleet.finish(id);
  const file = join(tempFolder(), 'old.json');
  writeFileSync(file, 'old');
  expectRefusal(await fleet.cli('items', id, '--run', 2, '-o', file), 1, /has no run 2/);
  expect(readFileSync(file, 'utf8')).toBe('old');
});

test('large integers are exact in what failed prints, and from the client', async () => {
  const site = await serve({ '/a': 'a' });
  const item = { id: 2n ** 53n + 1n, ids: [-(2n ** 64n), 1, 1.5], text: ':12345678901234567890' };
  const emit = `emit({ id: 2n ** 53n + 1n, ids: [-(2n ** 64n), 1, 1.5], text: '${item.text}' });`;
  const kept = await fleet.submit(spiderOf('exact', [`${site.url}/a`], emit));
  const refusing = await fleet.submit(
    spiderFile(`{
      name: 'refusing', mode: 'static', startUrls: ['${site.url}/a'],
      sinks: [{ write: (items, { signal }) => ({ refused: items.map(({ id }) => ({ id, error: 'aborted: ' + signal.aborted })) }) }],
      routes: { page: { handle({ emit }) { ${emit} } } },
    }`),
  );
  expect(await fleet.finish(kept)).toMatchObject([{ id: 2 ** 53 }]);
  await fleet.finish(refusing);
  expect((await fleet.ok('failed', refusing)).stdout).toContain('{"id":9007199254740993,"ids":[-18446744073709551616,');
  const exact = [];
  for await (const each of fleet.client.items(kept)) exact.push(each);
  for await (const each of fleet.client.failed(refusing)) exact.push(each);
  expect(exact).toEqual([item, expect.objectContaining({ item, error: 'aborted: false' })]);
});

const sinking = (name, settings, body) =>
  writeSpider(`import { defineSpider, redisList } from 'crawl-cluster';
    export default defineSpider({ name: '${name}', mode: 'static', ${settings},
      routes: { page: { handle({ request, emit }) { const path = new URL(request.url).pathname; ${body} } } } });`);

test.runIf(FULL)(
  '--follow gives every item beside a sink, to a file and in the client too, and then lets them go',
  async () => {
    const held = gate();
    const site = await serve(held.page('x'));
    const urls = Array.from({ length: 30 }, (_, n) => `${site.url}/${n}`);
    const settings = `partitions: 2, startUrls: ${JSON.stringify(urls)}, sinks: [redisList()]`;
    const id = await fleet.submit(
      sinking('beside', settings, 'for (let n = 0; n < 10; n++) emit({ at: path + "/" + n });'),
    );
    const file = join(tempFolder(), 'all.jsonl');
    const commands = [fleet.background('items', id, '--follow'), fleet.background('items', id, '--follow', '-o', file)];
    const inClient = all(fleet.client.items(id, { follow: true }));
    for (const partition of [0, 1])
      await expect.poll(() => fleet.redis.hlen(`cc:{t${id}.${partition}}:${id}:followers`)).toBe(3);
    held.open();
    const [printed, saved] = await Promise.all(commands.map(({ done }) => done));
    expect([printed.code, printed.stderr, saved.code, saved.stderr]).toEqual([0, '', 0, '']);
    const sunk = (await fleet.redis.lrange('beside:items', 0, -1)).sort();
    expect(sunk).toHaveLength(300);
    expect(lines(printed.stdout).sort()).toEqual(sunk);
    expect(lines(readFileSync(file, 'utf8')).sort()).toEqual(sunk);
    expect((await inClient).map((item) => JSON.stringify(item)).sort()).toEqual(sunk);
    expect(await fleet.items(id)).toEqual([]);
  },
);

test('a follower that is killed stalls nothing, and its items go when its hold runs out', async () => {
  const held = gate();
  const site = await serve(held.page('x'));
  const settings = `startUrls: ['${site.url}/a', '${site.url}/b'], maxBacklog: 1, sinks: [redisList()]`;
  const id = await fleet.submit(sinking('orphan', settings, 'emit({ path });'));
  const follower = fleet.background('items', id, '--follow');
  const followers = `cc:{t${id}.0}:${id}:followers`;
  const name = await until(async () => (await fleet.redis.hkeys(followers))[0]);
  await follower.kill();
  await fleet.redis.hset(followers, name, JSON.stringify({ cursor: '0-0', expiresAt: Date.now() + 3_600_000 }));
  held.open();
  expect(await fleet.finish(id)).toHaveLength(2);
  await fleet.redis.hset(followers, name, JSON.stringify({ cursor: '0-0', expiresAt: Date.now() }));
  await expect.poll(() => fleet.items(id)).toEqual([]);
});

test('items that no sink takes are kept: items prints and exports them, and so does run', async () => {
  const site = await serve({ '/a': 'a' });
  const taken = join(tempFolder(), 'taken');
  const spider = writeSpider(`import { defineSpider, fileSink } from 'crawl-cluster';
    export default defineSpider({ name: 'untaken', mode: 'static', startUrls: ['${site.url}/a'],
      sinks: [fileSink({ to: '${taken}', type: 'product' })],
      routes: { page: { handle({ emit }) { for (const n of [1, 2]) { emit({ product: n }, { type: 'product' }); emit({ n }); } } } } });`);
  const id = await fleet.submit(spider);
  const kept = [{ n: 1 }, { n: 2 }];
  expect(await fleet.finish(id)).toEqual(kept);
  expect(jsonLines((await fleet.cli('items', id)).stdout)).toEqual(kept);
  const file = join(tempFolder(), 'kept.json');
  expect((await fleet.ok('items', id, '--type', 'item', '-o', file)).stderr).toBe('');
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual(kept);
  const { code, stderr } = await fleet.cli('items', id, '-o', file);
  expect([code, stderr]).toEqual([3, expect.stringMatching(/took 2 of its items.* are in \S+kept.json.partial/s)]);
  expect(await crawl(spider)).toEqual(expect.arrayContaining(kept));
});

test('a sink of changes does not take an item that has no key', async () => {
  const site = await serve({ '/a': 'a' });
  const settings = `startUrls: ['${site.url}/a'], itemKey: ['sku'], changes: true, sinks: [redisList({ changes: true })]`;
  const id = await fleet.submit(sinking('keyless', settings, `emit({ sku: 'a' }); emit({ note: 'b' });`));
  expect(await fleet.finish(id)).toEqual([{ note: 'b' }]);
  expect(await fleet.redis.llen('keyless:items')).toBe(1);
});
