import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bundleSpider } from '../../src/spider/bundle.js';
import { defineSpider } from '../../src/spider/define.js';
import { loadSpider } from '../../src/spider/load.js';
import { FailRequest } from '../../src/util/errors.js';
import { project } from './project.js';

const API = { defineSpider, FailRequest };
const source = (body: string, above = '') => `import { defineSpider, FailRequest } from 'crawl-cluster';
${above}
export default defineSpider({ name: 'shop', routes: { page: { handle({ follow, enqueue }) {
  ${body}
} } } });`;
const bundle = async (files) => bundleSpider(join(await project(files), Object.keys(files)[0]));
const load = async (files, params = {}) => loadSpider(await bundle(files), params, API);
const handle = async (spider) => spider.route('page').handle({});

test('local files, JSON, npm packages and Node modules come along', async () => {
  const imports = `import { one } from './lib/one.js'; import two from './two.json'; import old from 'old';
    import { modern } from 'modern'; import path from 'node:path'; import { sep } from 'path';`;
  const spider = await load({
    'spider.ts': source('return [one, two, old(), modern, path.basename("/a/b"), sep];', imports),
    'lib/one.ts': 'export const one: number = 1;',
    'two.json': '2',
    'node_modules/old/index.js': 'module.exports = () => require("util").format("%d", 3);',
    'node_modules/modern/package.json': '{ "type": "module", "exports": "./main.js" }',
    'node_modules/modern/main.js': 'export const modern = 4;',
  });
  expect(await handle(spider)).toEqual([1, 2, '3', 4, 'b', '/']);
});

test.each([
  ['top-level await', 'a.ts', source('return value;', 'const value = await Promise.resolve(7);')],
  ['a dynamic import', 'a.mjs', source('return import("node:os").then((os) => os.EOL && 7);')],
  ['a BOM and CRLF', 'a.ts', `\ufeff${source('return 7;').replaceAll('\n', '\r\n')}`],
  ['a hashbang', 'a.js', `#!/usr/bin/env node\n${source('return 7;')}`],
  ['an odd file name', `it's "my" #1.ts`, source('return 7;')],
  ['its own file name', 'a.ts', source('return __filename === import.meta.filename && 7;')],
  ['CommonJS', 'a.cjs', 'module.exports = { name: "a", routes: { page: { handle: () => 7 } } };'],
])('a spider with %s loads', async (_, name, text) => {
  expect(await handle(await load({ [name]: text }))).toBe(7);
});

test('crawl-cluster is the running copy even when another is installed', async () => {
  const files = { 'a.ts': source('return FailRequest;'), 'node_modules/crawl-cluster/index.js': 'throw 1;' };
  expect(await handle(await load(files))).toBe(FailRequest);
});

test('the hash follows the content, not the folder', async () => {
  const hash = async (body) => (await bundle({ 'a.ts': source(body) })).hash;
  expect(await hash('return 1;')).toBe(await hash('return 1;'));
  expect(await hash('return 1;')).not.toBe(await hash('return 2;'));
});

test('each task has its own module state and params', async () => {
  const code = await bundle({
    'a.ts':
      'let n = 0; export default ({ params }) => ({ name: params.name, routes: { page: { handle: () => ++n } } });',
  });
  for (const name of ['x', 'y']) {
    const spider = await loadSpider(code, { name }, API);
    expect([spider.name, await handle(spider)]).toEqual([name, 1]);
  }
});

test.each([
  ['a syntax error', source('const = 1;'), /^a\.ts:4:9: Expected identifier/],
  ['a missing import', source('x();', 'import x from "./nope.js";'), /^a\.ts:2:15: Could not resolve "\.\/nope\.js"/],
  ['no default export', 'export const a = 1;', /no spider found; write "export default/],
  ['a throw while loading', source('', 'throw new Error("boom");'), /while loading: boom, at .*a\.ts:2:7/],
  [
    'an unknown route in follow',
    source("follow('a', { route: 'pgae' });"),
    /unknown route "pgae"; did you mean "page"/,
  ],
  ['an unknown route in enqueue', source("enqueue({ url: '/a', route: 'pag' });"), /unknown route "pag"/],
])('%s is refused with its place or its fix', async (_, text, message) => {
  await expect(load({ 'a.ts': text })).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringMatching(message),
  });
});

test('a field named route in meta is not taken for a route', async () => {
  await expect(load({ 'a.ts': source("follow('a', { meta: { route: '66' } });") })).resolves.toBeDefined();
});

test('a missing file is named', async () => {
  await expect(bundleSpider(join(await project({}), 'nope.ts'))).rejects.toThrow(/no spider file at .*nope\.ts/);
});

test.each(['\n', '\r\n'])("a trace holds only the author's own lines, with line ending %j", async (ending) => {
  const spider = await load({
    'a.ts': source('price();', 'import { price } from "./lib/price.js";').replaceAll('\n', ending),
    'lib/price.ts': ['type A = 1;', '', 'export function price() {', '  throw new Error("no");', '}'].join(ending),
  });
  const trace = spider.trace(await handle(spider).catch((error) => error));
  expect(trace).toBe('at price (lib/price.ts:4:9)\nat Object.handle (a.ts:4:3)');
});

test('an extension in upper case is read as in lower case', async () => {
  expect(await handle(await load({ 'SPIDER.TS': source('return 1 as number;') }))).toBe(1);
});
