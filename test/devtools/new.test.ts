import { execFile } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { product } from '../../fixtures/shop.mjs';
import { DIST, ROOT } from '../../scripts/project.mjs';
import { scaffold } from '../../src/devtools/new/scaffold.js';
import * as api from '../../src/index.js';
import { bundleSpider } from '../../src/spider/bundle.js';
import { loadSpider } from '../../src/spider/load.js';
import { crawl, ok } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { serveShop } from '../support/sites.js';
import { FULL } from '../support/size.js';

test.runIf(FULL)(
  'a new project passes its own test and type check, and its spider crawls a rendered site',
  async () => {
    const shop = await serveShop({ items: 2 });
    const cwd = tempFolder();
    const { stdout } = await ok(['new', 'lamps', `${shop.url}/app/list/1`], { cwd });
    expect(stdout).toContain(`crawl-cluster inspect spiders/lamps.ts ${shop.url}/app/list/1`);

    const link = join(cwd, 'node_modules', 'crawl-cluster');
    expect(realpathSync(link)).toBe(realpathSync(ROOT));
    rmSync(link);
    const items = await crawl(join(cwd, 'spiders', 'lamps.ts'));
    expect(items.map(({ title }) => title).sort()).toEqual(['Shop', product(1).title, product(2).title].sort());

    // The package names dist, and the build under test may be elsewhere.
    mkdirSync(link);
    copyFileSync(join(ROOT, 'package.json'), join(link, 'package.json'));
    symlinkSync(DIST, join(link, 'dist'));
    symlinkSync(join(ROOT, 'node_modules', '@types'), join(cwd, 'node_modules', '@types'));
    const run = promisify(execFile);
    expect((await run(process.execPath, ['--test', '--test-reporter=tap'], { cwd })).stdout).toContain('# pass 1');
    await run(join(ROOT, 'node_modules', '.bin', 'tsc'), { cwd });
  },
);

test('nothing is overwritten, and what was typed stays text', async () => {
  const folder = tempFolder();
  writeFileSync(join(folder, '.gitignore'), 'mine');
  const url = new URL("http://shop.test/');throw(1)//?q=\\`$&{x}#'\\");
  expect(scaffold(folder, 'one', url.href).created).not.toContain('.gitignore');
  expect(() => scaffold(folder, 'one')).toThrow('spiders/one.ts exists already');
  expect(() => scaffold(folder, '../out')).toThrow("the spider's name");
  expect(() => scaffold(folder, 'two', 'shop.test')).toThrow('not a valid URL');
  expect(scaffold(folder, 'two').created).toEqual(['spiders/two.ts']);
  expect(readFileSync(join(folder, '.gitignore'), 'utf8')).toBe('mine');
  const spider = await loadSpider(await bundleSpider(join(folder, 'spiders', 'one.ts')), {}, api);
  expect(spider.settings.startUrls).toEqual([{ url: url.href }]);
});
