import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, expectRefusal, ok } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { startFleet } from '../support/fleet.js';
import { FULL } from '../support/size.js';

const spider = (name: string, more = '') => `import { defineSpider } from 'crawl-cluster';
  export default defineSpider(({ params }) => ({ name: '${name}', routes: { page: { handle() {} } }, ${more} }));`;

function project(files: Record<string, string>): string {
  const folder = tempFolder();
  for (const [name, text] of Object.entries({ 'package.json': '{}', ...files })) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

test.runIf(FULL)(
  "crawl finds a spider by its own name before its file's, past broken neighbours, from a subfolder",
  async () => {
    const fleet = await startFleet({ workers: 0 });
    const root = project({
      'spiders/a-broken.ts': 'export default {',
      'spiders/a-noisy.ts': "console.log('noise'); Promise.reject(new Error('stray')); process.exit(3);",
      'spiders/helper.ts': 'export const shared = 1;',
      'spiders/shop.ts': spider('books'),
      'spiders/shop.test.ts': spider('shop'),
      'spiders/more/store.js': spider('shop', 'startUrls: [params.start]'),
    });
    const options = {
      cwd: join(root, 'spiders', 'more'),
      env: { CRAWL_CLUSTER_REDIS: `${fleet.server.url}?connectTimeout=60000` },
    };
    const json = async (...args: string[]) => JSON.parse((await ok(['crawl', ...args, '--json'], options)).stdout);

    const listed = await json();
    expect(listed.map(({ name, error }) => name ?? error)).toEqual([
      expect.stringContaining('a-broken.ts:1'),
      expect.stringContaining('process.exit(3)'),
      'shop',
      'books',
    ]);
    const { taskid } = await json('shop', '-p', 'start=http://127.0.0.1:1/', '--weight', '3', '--on', '-po');
    expect(await fleet.stat(taskid)).toMatchObject({ name: 'shop', weight: 3, on: '-po' });
    expect(await json('store', '-pstart=http://127.0.0.1:1/', '-pa=1')).toMatchObject({ name: 'shop' });
    expectRefusal(await cli(['crawl', 'boks'], options), 1, /no spider "boks".*a-broken\.ts.*did you mean "books"/);
  },
);

test("vscrapy's flags reach a Redis with an odd password, which config saves and nothing shows", async () => {
  const password = '-ho p@ss:/?#%&é';
  const { server, redis, client } = await startFleet({ workers: 0 });
  const file = join(project({ 'a.ts': spider('a') }), 'a.ts');
  for (const _ of [1, 2]) await client.submit(file);
  await redis.config('SET', 'requirepass', password);
  const options = { env: { XDG_CONFIG_HOME: tempFolder(), CRAWL_CLUSTER_REDIS: undefined } };
  const stat = async (...args: string[]) => JSON.parse((await ok(['stat', ...args, '--json'], options)).stdout);

  await ok(['config', '-ho', '127.0.0.1', '-po', new URL(server.url).port], options);
  expect(await stat('-la', '-pa', password)).toMatchObject({ taskid: 2 });
  const saved = await ok(['config', '-pa', password], options);
  expect(saved.stdout).toContain('redis://:***@127.0.0.1');
  const [first, listed, empty, misspelt, both] = await Promise.all([
    stat('-ta', '1'),
    stat('-ls', '-li', '1'),
    cli(['stat', '-la', '-db', '1'], options),
    cli(['stat', `--pasword=${password}`], options),
    cli(['stat', '1', '-ls'], options),
  ]);
  expect([first, listed]).toMatchObject([{ taskid: 1 }, [{ taskid: 2 }]]);
  expectRefusal(empty, 1, /no task yet/);
  expectRefusal(both, 2, /only one of/);
  expect(misspelt.stderr).toMatch(/^error: unknown option '--pasword'$/m);
  expect((await ok(['config', '-cl'], options)).stdout).toContain('127.0.0.1:6379');
});
