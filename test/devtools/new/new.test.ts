import { execFile } from 'node:child_process';
import {
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { product } from '../../../fixtures/shop.mjs';
import { DIST, ROOT } from '../../../scripts/project.mjs';
import { PageLoader } from '../../../src/devtools/explore/loader.js';
import { draftSpider } from '../../../src/devtools/new/draft.js';
import { readExamples } from '../../../src/devtools/new/examples.js';
import { scaffold } from '../../../src/devtools/new/scaffold.js';
import { starterSpider } from '../../../src/devtools/new/templates.js';
import * as api from '../../../src/index.js';
import { bundleSpider } from '../../../src/spider/bundle.js';
import { loadSpider } from '../../../src/spider/load.js';
import { crawl, ok } from '../../support/cli.js';
import { tempFolder } from '../../support/files.js';
import { byUrl, serve, serveShop } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const run = promisify(execFile);

/** Runs the project's own test. The package names dist, and the build under test may be elsewhere. */
async function testProject(cwd: string): Promise<string> {
  const link = join(cwd, 'node_modules', 'crawl-cluster');
  expect(realpathSync(link)).toBe(realpathSync(ROOT));
  rmSync(link);
  mkdirSync(link);
  copyFileSync(join(ROOT, 'package.json'), join(link, 'package.json'));
  symlinkSync(DIST, join(link, 'dist'));
  symlinkSync(join(ROOT, 'node_modules', '@types'), join(cwd, 'node_modules', '@types'));
  if (FULL) await run(join(ROOT, 'node_modules', '.bin', 'tsc'), { cwd });
  return (await run(process.execPath, ['--test', '--test-reporter=tap'], { cwd })).stdout;
}

const lampName = (n: number) => `Lamp ${n}'); \`\${${n}}\` \\ "oak"`;

/** Three lists of three lamps. */
async function serveLamps(day = (n: number) => `May ${n}, 2024`) {
  const site = await serve(({ path }) => {
    const [, kind, n] = path.split('/').map((part, at) => (at === 2 ? Number(part) : part)) as [string, string, number];
    if (kind === 'item') {
      return `<main><h1>${lampName(n)}</h1><p class="price">$${n},970.50</p><p class="added">${day(n)}</p></main>`;
    }
    if (kind !== 'list') return 404;
    const rows = [2, 1, 0].map((back) => n * 3 - back);
    const cards = rows.map(
      (id) => `<li class="card"><a href="/item/${id}">Lamp ${id}</a><b class="stock">${id * 11} left</b></li>`,
    );
    return `<main><h1>Shelf ${'ABC'[n - 1]}</h1><ul>${cards.join('')}</ul><nav>${n < 3 ? `<a rel="next" href="/list/${n + 1}">Next</a>` : ''}</nav></main>`;
  });
  return site.url;
}

function draft(start: string, csv?: string) {
  const loader = new PageLoader({ log: pino({ enabled: false }) });
  onTestFinished(() => loader.close());
  const examples = csv ? readExamples(csv, 'e.csv', start) : [];
  return draftSpider({ name: 'lamps', start: new URL(start), examples }, loader, api);
}

test('two examples give a spider that reads the whole site, and a test that passes', async () => {
  const url = await serveLamps();
  const cwd = tempFolder();
  const lamp = (n: number) => ({
    url: `${url}/item/${n}`,
    'the name': lampName(n),
    price: n * 1000 + 970.5,
    added: `2024-05-0${n}`,
  });
  writeFileSync(join(cwd, 'lamps.json'), JSON.stringify([lamp(1), lamp(5)]));
  const { stdout } = await ok(['new', 'lamps', `${url}/list/1`, '--examples', 'lamps.json'], { cwd });
  expect(stdout).toMatch(/on other pages:\n.*\n +\/item\/2 .* 2970\.5 +2024-05-02\n/);
  expect(stdout).toContain('crawl-cluster run spiders/lamps.ts');
  const [items, report] = await Promise.all([crawl(join(cwd, 'spiders', 'lamps.ts')), testProject(cwd)]);
  expect(byUrl(items)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9].map(lamp));
  expect(report).toContain('# pass 4');
});

test('several rows of one URL give an item for each row of each list', async () => {
  const url = await serveLamps();
  const { trials, source } = await draft(`${url}/list/1`, 'url,name,stock\n/list/1,Lamp 1,11\n/list/1,Lamp 2,22');
  expect(trials[0]?.items).toEqual([1, 2, 3].map((n) => ({ url: `${url}/list/1`, name: `Lamp ${n}`, stock: n * 11 })));
  expect(trials[0]?.requests.map((request) => request.url)).toEqual([`${url}/list/2`]);
  expect(source).toContain('list: true');
});

test('a value above the rows is given to each of them', async () => {
  const url = await serveLamps();
  const csv = 'url,shelf,name\n/list/1,Shelf A,Lamp 1\n/list/1,Shelf A,Lamp 2';
  const { trials } = await draft(`${url}/list/1`, csv);
  expect(trials[1]?.items).toEqual(
    [4, 5, 6].map((n) => ({ url: `${url}/list/2`, shelf: 'Shelf B', name: `Lamp ${n}` })),
  );
});

test("a list's URL with no values gives proposed fields for its rows", async () => {
  const url = await serveLamps();
  const { trials } = await draft(`${url}/list/1`, 'url\n/list/1');
  expect(trials[0]?.items).toMatchObject([1, 2, 3].map((n) => ({ url: `${url}/list/1`, link: `${url}/item/${n}` })));
});

test("dates and numbers that a spreadsheet rewrote give the clean file's spider", async () => {
  const start = `${await serveLamps()}/list/1`;
  const clean = await draft(start, 'url,price,added\n/item/1,1970.5,2024-05-01\n/item/2,2970.5,2024-05-02');
  const saved = await draft(start, 'url;price;added\n/item/1;1.970,5;01/05/2024\n/item/2;2.970,5;02/05/2024');
  expect(saved.source).toBe(clean.source);
});

test('codes that a spreadsheet took for numbers keep their digits', async () => {
  const url = await serveLamps((n) => `<b class="zip">0288${n}</b> <b class="isbn">978031600000${n}</b>`);
  const { trials } = await draft(`${url}/list/1`, 'url,zip,isbn\n/item/1,2881,9.78032E+12');
  expect(trials.flatMap(({ items }) => items)).toContainEqual({
    url: `${url}/item/2`,
    zip: '02882',
    isbn: '9780316000002',
  });
});

test.each([
  ['one example', 'url,saying,author\n/,Saying 1,Person 1'],
  ['no examples', undefined],
])('rows that link to nothing are all read, from %s', async (_, csv) => {
  const quotes = [1, 2, 3, 4, 5].map((n) => ({ saying: `Saying ${n}`, author: `Person ${n}` }));
  const rows = quotes.map(
    ({ saying, author }) => `<div class="quote"><p class="saying">${saying}</p><i class="author">${author}</i></div>`,
  );
  const { url } = await serve(() => `<h1>Quotes</h1>${rows.join('')}`);
  const { trials } = await draft(`${url}/`, csv);
  expect(trials[0]?.items).toMatchObject(quotes);
});

test('the examples settle whether a page puts the day or the month first', async () => {
  const url = await serveLamps((n) => `0${n}/11/2024`);
  const { trials } = await draft(`${url}/list/1`, 'url,added\n/item/1,2024-11-01');
  expect(trials.flatMap(({ items }) => items)).toContainEqual({ url: `${url}/item/2`, added: '2024-11-02' });
});

test('with no examples, it proposes fields for the detail pages', async () => {
  const url = await serveLamps();
  const { trials } = await draft(`${url}/list/1`);
  expect(trials.flatMap(({ items }) => items)[0]).toMatchObject({ title: lampName(1), price: 1970.5 });
});

test('a site that refuses gives a general spider, unless there are examples to learn', async () => {
  const { url } = await serve(() => 404);
  expect(await draft(url)).toMatchObject({
    source: starterSpider('lamps', new URL(url)),
    notes: [expect.stringContaining('404')],
  });
  await expect(draft(url, 'url,title\n/a,Oak')).rejects.toThrow('404');
});

test('a value that is not on its page is named, with the nearest text', async () => {
  const url = await serveLamps();
  await expect(draft(`${url}/list/1`, 'url,added\n/item/1,"Mai 1, 2024."')).rejects.toThrow(
    `added: "Mai 1, 2024." is not on ${url}/item/1; the nearest text is "May 1, 2024"`,
  );
});

test.runIf(FULL)('examples from a rendered site give a spider that renders', async () => {
  const shop = await serveShop({ items: 5 });
  const cwd = tempFolder();
  const lamp = (n: number) => ({ url: `${shop.url}/app/item/${n}`, title: product(n).title, price: product(n).price });
  writeFileSync(join(cwd, 'lamps.json'), JSON.stringify([lamp(2)]));
  await ok(['new', 'lamps', `${shop.url}/app/list/1`, '--examples', 'lamps.json'], { cwd });
  expect(byUrl(await crawl(join(cwd, 'spiders', 'lamps.ts')))).toEqual([1, 2, 3, 4, 5].map(lamp));
  expect(await testProject(cwd)).toContain('# pass 4');
});

test.runIf(FULL)('a project with no URL passes its own test', async () => {
  const cwd = tempFolder();
  expect((await ok(['new', 'lamps'], { cwd })).stdout).toContain('run spiders/lamps.ts -p start=URL');
  expect(await testProject(cwd)).toContain('# pass 1');
});

test('nothing is overwritten, and what was typed stays text', async () => {
  const folder = tempFolder();
  writeFileSync(join(folder, '.gitignore'), 'mine');
  const url = new URL("http://shop.test/');throw(1)//?q=\\`$&{x}#'\\");
  const write = (name: string) => scaffold(folder, name, starterSpider(name, url), []);
  expect(write('one').created).not.toContain('.gitignore');
  expect(() => write('one')).toThrow('spiders/one.ts exists already');
  expect(() => write('../out')).toThrow("the spider's name");
  expect(write('two').created).toEqual(['spiders/two.ts']);
  expect(readFileSync(join(folder, '.gitignore'), 'utf8')).toBe('mine');
  const spider = await loadSpider(await bundleSpider(join(folder, 'spiders', 'one.ts')), {}, api);
  expect(spider.settings.startUrls).toEqual([{ url: url.href }]);
});

test('a file that cannot be written leaves none of the others', () => {
  const folder = tempFolder();
  writeFileSync(join(folder, 'test'), '');
  expect(() => scaffold(folder, 'one', '', [])).toThrow("can't write");
  expect(readdirSync(folder)).toEqual(['test']);
});
