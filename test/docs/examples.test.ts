import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { transformSync } from 'esbuild';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DIST, ROOT } from '../../scripts/project.mjs';
import { built } from '../support/commands.js';
import { jobFile } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { serve, serveShop } from '../support/sites.js';
import { blocksIn, blocksOf, RECIPE_PAGES, textOf } from './pages.js';

const EXAMPLES = blocksOf('ts');
// The recipes and the README's spider need sites of their own.
const OWN_SITE = ['README', ...RECIPE_PAGES].map((page) => `${basename(page)}-`);
const SPIDERS = EXAMPLES.filter(
  ({ name, code }) => !OWN_SITE.some((page) => name.startsWith(page)) && code.includes('export default define'),
);
const example = (name: string) => EXAMPLES.find((each) => each.name === name).code;

const fleet = sharedFleet({ workerArgs: PATIENT });
const folder = mkdtempSync(join(tmpdir(), 'crawl-cluster-docs-'));
const run = (file: string, ...args: string[]) =>
  promisify(execFile)(file, args, { cwd: folder }).catch((error) => expect.fail(error.stdout + error.stderr));

function save(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

beforeAll(() => {
  const installed = join(folder, 'node_modules', 'crawl-cluster');
  mkdirSync(installed, { recursive: true });
  symlinkSync(join(ROOT, 'package.json'), join(installed, 'package.json'));
  symlinkSync(DIST, join(installed, 'dist'));
  for (const name of ['zod', '@types'])
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  symlinkSync(join(ROOT, 'spiders'), join(folder, 'spiders'));
  save('package.json', '{ "type": "module" }');
});
afterAll(() => rmSync(folder, { recursive: true }));

test("the manual's examples and the example spiders type-check", async () => {
  for (const { name, code } of EXAMPLES) save(`${name}.example.ts`, code);
  const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: 'nodenext', types: ['node'] };
  save('tsconfig.json', JSON.stringify({ compilerOptions, include: ['*.example.ts', 'spiders'] }));
  expect((await run(join(ROOT, 'node_modules', '.bin', 'tsc'))).stdout).toBe('');
});

test.each(SPIDERS)('the spider in $name runs', async ({ name, code }) => {
  const product = '<h1>Lamp</h1><b class="sku">L1</b><b class="price">9</b>';
  const site = await serve(() => `${product}<a class="product" href="/item/1"></a>`);
  const local = code.replace(/https?:\/\/[\w.]*example[\w.]*(?=['`/])/g, site.url);
  // What needs a proxy, a login or a database is only loaded and checked; their own tests run those.
  const elsewhere = /\b(proxy|login|sinks|sitemaps):/.test(code);
  const { Spider } = built('spider/spider.js');
  const api = { ...built('index.js'), secret: () => 'secret' };
  const bundle = await built('spider/bundle.js').bundleSpider(save(`${name}.ts`, local.replace("'./", `'${folder}/`)));
  const params = { site: site.url };
  const spider = await built('spider/load.js').loadSpider(bundle, params, api);
  expect(spider).toBeInstanceOf(Spider);
  if (elsewhere || !(spider.job || spider.settings.startUrls)) return;
  const parent = `{ name: 'parent', run: ({ emit }) => emit({ url: '${site.url}/item/1' }) }`;
  const after = spider.readsParents ? [await fleet.enter(jobFile(parent))] : undefined;
  const { taskid } = await fleet.client.submit(join(folder, `${name}.ts`), { params, after });
  expect(await fleet.client.wait(taskid)).toMatchObject({ complete: true, failed: 0 });
});

test("the README's examples give the README's spider, and it crawls the shop", async () => {
  const shop = await serveShop({ items: 60 });
  const local = (text: string) => text.replaceAll('http://127.0.0.1:8900', shop.url);
  const project = mkdtempSync(join(folder, 'readme-'));
  const examples = save('lamps.csv', local(blocksIn(textOf('README.md'), 'csv')[0]));
  const command = [join(DIST, 'cli', 'main.js'), 'new', 'lamps', `${shop.url}/app/list/1`, '--examples', examples];
  await promisify(execFile)(process.execPath, command, { cwd: project });
  const spider = join(project, 'spiders', 'lamps.ts');
  expect(readFileSync(spider, 'utf8')).toBe(local(example('README-1')));
  const { taskid } = await fleet.client.submit(spider);
  expect(await fleet.finish(taskid)).toMatchObject(Array(60).fill({ price: expect.any(Number) }));
});

test("the client's example prints the items, and ends by itself", async () => {
  const shop = await serveShop({ items: 2 });
  const code = EXAMPLES.find((each) => each.code.includes('await connect('))
    .code.replace(/redis:\/\/[^']*/, fleet.server.url)
    .replace(/http:\/\/[^/]*/, shop.url);
  const { stdout } = await run(process.execPath, save('client.js', transformSync(code, { loader: 'ts' }).code));
  expect(stdout.match(/^finished \{/gm)).toHaveLength(2);
});

test('the workflow example is submitted as a diamond', async () => {
  const { code } = blocksOf('yaml').find(({ name }) => name === 'workflows-1');
  for (const [file] of code.matchAll(/\w+\.ts/g)) save(file, 'export function run() {}');
  const tasks = await fleet.json('workflow', save('flow.yaml', code));
  expect(await fleet.stat(tasks[3].taskid)).toMatchObject({ on: 'office', after: [tasks[1].taskid, tasks[2].taskid] });
});
