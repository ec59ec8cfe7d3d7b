import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, crawl, expectRefusal } from '../support/cli.js';
import { jobFile, tempFolder } from '../support/files.js';
import { sharedFleet } from '../support/fleet.js';
import { FULL } from '../support/size.js';

const fleet = sharedFleet();
const echo = (name: string, params: string) =>
  jobFile(`{ name: '${name}', params: ${params}, run: ({ emit, params }) => emit({ ...params }) }`);

test('run, submit and set refuse a misspelt param, and --update drops one that is no longer declared', async () => {
  const file = echo('echo', `{ max: { default: 3 }, brand: { required: false } }`);
  const misspelt = /unknown param "maxx"; did you mean "max"/;
  expectRefusal(await cli(['run', file, '-p', 'maxx=3']), 1, misspelt);
  expectRefusal(await fleet.cli('submit', file, '-p', 'maxx=3'), 1, misspelt);
  expect(await crawl(file, '-p', 'max=4')).toEqual([{ max: 4 }]);

  const id = await fleet.enter(file, { params: { max: 5, brand: 'Lux' } });
  expect(await fleet.finish(id)).toEqual([{ max: 5, brand: 'Lux' }]);
  await expect(fleet.client.set(id, { params: { maxx: 6 } })).rejects.toThrow(misspelt);
  expect((await fleet.ok('submit', echo('echo', `{ max: { default: 3 } }`), '--update', id)).stderr).toContain('brand');
  await fleet.client.rerun(id);
  expect((await fleet.finish(id)).at(-1)).toEqual({ max: 5 });
});

test.runIf(FULL)(
  "a workflow's shared params reach the steps that declare them, and one that none takes is refused",
  async () => {
    const flow = join(tempFolder(), 'flow.json');
    const tasks = { a: { spider: echo('a', '{ site: {} }') }, b: { spider: echo('b', '{ depot: {} }') } };
    writeFileSync(flow, JSON.stringify({ params: { site: 'shop', depot: 'north' }, tasks }));
    expectRefusal(await fleet.cli('workflow', flow, '-p', 'sitee=x'), 1, /no step declares the param "sitee"/);
    const [a, b] = await fleet.json('workflow', flow);
    expect([await fleet.finish(a.taskid), await fleet.finish(b.taskid)]).toEqual([
      [{ site: 'shop' }],
      [{ depot: 'north' }],
    ]);
  },
);
