import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { expectRefusal, ok } from '../../support/cli.js';
import { jobFile, linkSpider, pathsOf, spiderFile, writeSpider } from '../../support/files.js';
import { sharedFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';
import { gate, grace, until } from '../../support/until.js';

const fleet = sharedFleet({ workers: 2 });

test("a dependant waits for its parent, and starts from the parent's items", async () => {
  const hold = gate();
  const site = await serve(({ path }) => (path === '/' ? hold.page(links('/a', '/b'))() : 'page'));
  const parent = await fleet.enter(linkSpider({ name: 'finder', startUrls: [site.url] }), { keepMs: 0 });
  const spider = spiderFile(`{
    name: 'reader', mode: 'static',
    async *startUrls({ parents }) { for await (const { path } of parents.items()) yield '${site.url}/more' + path; },
    routes: { page: { handle: ({ request, emit }) => emit({ path: new URL(request.url).pathname }) } },
  }`);
  const child = await fleet.submit(spider, '--after', parent);
  await fleet.client.push(child, [`${site.url}/pushed`]);
  await grace();
  expect(await fleet.stat(child)).toMatchObject({ state: 'waiting', run: 0, blocked: true, after: [parent] });
  hold.open();
  expect(pathsOf(await fleet.finish(child))).toEqual(['/more/', '/more/a', '/more/b', '/pushed']);
});

test('a failed shard fails its job and stops all its dependants with the cause, until they are run again', async () => {
  const status = { code: 500 };
  const site = await serve(() => status.code);
  const flaky = jobFile(`{ name: 'flaky', retries: 0, async run({ shard }) {
    if (shard.index && !(await fetch('${site.url}')).ok) throw new Error('the disk is full');
  } }`);
  const next = jobFile(`{ name: 'next', run: ({ emit }) => emit({ ran: true }) }`);
  const parent = await fleet.enter(flaky, { shards: 2 });
  const child = await fleet.enter(next, { after: [parent] });
  const grandchild = await fleet.enter(next, { after: [child] });
  expect(await fleet.client.wait(grandchild)).toMatchObject({
    state: 'failed',
    run: 0,
    reason: `its parent, task ${child} (next), failed: its parent, task ${parent} (flaky), failed: the job failed`,
  });
  expect(await fleet.failed(parent)).toMatchObject([{ url: 'job:flaky/1', error: 'the disk is full' }]);

  status.code = 200;
  await fleet.client.retry(parent);
  for (const id of [child, grandchild]) await fleet.client.rerun(id);
  expect(await fleet.finish(grandchild)).toEqual([{ ran: true }]);
});

test("reading a parent's items that have left for its sinks is an error, not an empty list", async () => {
  const parent = await fleet.enter(jobFile(`{ name: 'sunk', sinks: [{ write() {} }], run: ({ emit }) => emit({}) }`));
  await fleet.finish(parent);
  const reader = jobFile(`{ name: 'late', async run({ parents }) { for await (const _ of parents.items()); } }`);
  const child = await fleet.enter(reader, { after: [parent] });
  expect((await fleet.client.wait(child)).state).toBe('failed');
  expect(await fleet.failed(child)).toMatchObject([{ error: expect.stringMatching(/left Redis.*one workflow/) }]);
});

test('a workflow file submits its graph, and a wrong one submits nothing', async () => {
  const job = writeSpider(
    'export const run = ({ emit, params, parents }) => emit({ ...params, parents: parents.ids });',
  );
  const file = join(dirname(job), 'flow.yaml');
  const yaml =
    'params: { code: 007 }\r\ntasks:\r\n  b: { spider: spider.ts, after: a }\r\n  a: { spider: spider.ts }\r\n';
  writeFileSync(file, Buffer.from(`\ufeff${yaml}`, 'utf16le'));
  const [a, b] = await fleet.json('workflow', file, '--wait', '-p', 'tag=x');
  expect([a.step, b.step]).toEqual(['a', 'b']);
  expect(await fleet.items(b.taskid)).toEqual([{ code: '007', tag: 'x', parents: [a.taskid] }]);
  expect((await ok(['run', job])).stdout).toBe('{"parents":[]}\n');

  const step = (...after: string[]) => ({ spider: job, after });
  writeFileSync(file, JSON.stringify({ tasks: { fine: step(), a: step('c'), b: step('a'), c: step('b') } }));
  expectRefusal(await fleet.cli('workflow', file), 1, /cycle: a after c after b after a/);
  await expect(fleet.client.workflow({ first: step(), b: step('frist') })).rejects.toThrow(/did you mean "first"/);
  await expect(fleet.client.workflow({ a: step(), b: { spider: 'gone.ts' } })).rejects.toThrow(/step "b": there is no/);
  expect((await fleet.client.list(1))[0].taskid).toBe(b.taskid);
});

test("a handler's submit starts one task, however often its page is tried", async () => {
  const site = await serve({ '/': 'page' });
  const known = await fleet.enter(jobFile(`{ name: 'detail', run: ({ emit, params }) => emit(params) }`));
  const caller = await fleet.enter(
    spiderFile(`{ name: 'caller', mode: 'static', startUrls: ['${site.url}'], routes: { page: { handle({ submit, request }) {
      submit('detail', { params: { sku: 7 } });
      submit('unheard-of');
      if (request.attempt < 3) throw new Error('not yet');
    } } } }`),
  );
  await fleet.finish(caller);
  const tasks = (await fleet.client.list(3)).map(({ taskid, name }) => [taskid - known, name]);
  expect(tasks).toEqual([
    [2, 'detail'],
    [1, 'caller'],
    [0, 'detail'],
  ]);
  expect(await fleet.finish(known + 2)).toEqual([{ sku: '7' }]);
  await until(async () => (await fleet.failed(caller)).length);
  expect(await fleet.failed(caller)).toMatchObject([{ error: expect.stringMatching(/no spider named "unheard-of"/) }]);
});
