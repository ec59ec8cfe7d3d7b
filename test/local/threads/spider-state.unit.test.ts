import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as api from '../../../src/authoring.js';
import { loadAgain } from '../../../src/local/threads/load-again.js';
import { hashSpiderState } from '../../../src/local/threads/spider-state.js';
import { bundleSpider } from '../../../src/spider/bundle.js';
import { loadSpider } from '../../../src/spider/load.js';
import { tempFolder, writeSpider } from '../../support/files.js';

const bundleWith = (top: string, body: string, settings = '', route = '') =>
  bundleSpider(
    writeSpider(`import { defineSpider } from 'crawl-cluster';
      ${top}
      export default defineSpider(({ params }) => ({
        name: 'a', mode: 'static', ${settings}
        routes: { page: { ${route} async handle({ emit, extract, response }) { ${body} } } },
      }));`),
  );

async function hashTwice(top: string, body: string, settings?: string, route?: string): Promise<string[]> {
  const bundle = await bundleWith(top, body, settings, route);
  const spiders = [await loadSpider(bundle, {}, api), await loadAgain(bundle, {}, api)];
  return spiders.map((spider) => hashSpiderState(spider, bundle));
}

test.for<[name: string, top: string, body: string, settings?: string]>([
  ['params', '', 'emit({ a: params.a })'],
  ['constants', 'const A = { b: Object.freeze([1]), c: /x/ }; let n = 2;', 'emit({ ...A, big: n >= 2 })'],
  ['a map of fields', "const FIELDS = { a: 'h1', b: { css: 'b', match: /x/ } };", 'emit(extract(FIELDS))'],
  ['maps that it joins', "const A = { a: { css: 'a' } }, B = { b: { css: 'b' } };", 'emit(extract({ ...A, ...B }))'],
  ['a set that it only asks', "const skipped = new Set(['e']);", 'emit({ is: skipped.has(response.url) })'],
  ['a helper', 'function sum(all) { let n = 0; all.forEach((x) => (n += x)); return n; }', 'emit({ n: sum([1]) })'],
  ["Node's modules", "import { hash } from 'node:crypto';", "emit({ h: hash('sha1', response.url) })"],
  ['a file that it reads', "import fs from 'fs'; const text = fs.readFileSync(__filename, 'utf8');", 'emit({ text })'],
  ['a counter that only hooks use', 'let n = 0;', 'emit({})', 'hooks: { item() { n++; } },'],
])('a spider with %s can be copied', async ([, top, body, settings]) => {
  const [first, second] = await hashTwice(top, body, settings);
  expect(second).toBe(first);
});

test.for<[shared: string, top: string, body: string, settings?: string, route?: string]>([
  ['n', 'let n = 0;', 'emit({ n: ++n })'],
  ['seen', 'const seen = new Set(); const note = (set, url) => set.add(url);', 'note(seen, response.url)'],
  ['totals', 'const totals = { a: { b: 0 } };', "if (!response) totals['a'].b += 1"],
  ['all', "const all = ['a']; const keep = (url) => all.push(url);", 'keep(response.url)'],
  ['token', 'let token;', 'emit({ token })', 'hooks: { runStarted() { ({ token } = process.env); } },'],
  ['calls', 'const count = (calls) => (item) => ({ ...item, at: calls++ });', '', 'pipeline: [count(0)],'],
  ['counter', 'const counter = { n: 0, next() { return this.n++; } };', 'emit({ n: counter.next() })'],
  ['client', 'class Client { #sent = 0; send() {} } const client = new Client();', 'client.send()'],
  ['tally', 'const tally = { n: 0 }; const bump = (it) => it.n++;', 'if (!response) bump(tally)'],
  ['F', "const F = { a: { css: 'a' } }; const set = (it) => { it.a.css = 'b'; };", 'extract(F); set(F)'],
  ['nested', 'const nested = { a: { n: 0 } }; const bump = (it) => it.n++;', 'if (!response) bump(nested.a)'],
  [
    "a schema's function",
    `const ids = new Set();
      class Schema { '~standard' = { version: 1, vendor: 'a', validate() {} }; refine() { return this; } }`,
    '',
    '',
    'schema: new Schema().refine(({ id }) => ids.add(id)),',
  ],
  ['globalThis', '', 'globalThis.last = response.url'],
  ['a bound function', '', '', 'pipeline: [((item) => item).bind(null)],'],
])('a spider whose pages share %s can not', async ([shared, top, body, settings, route]) => {
  await expect(hashTwice(top, body, settings, route)).rejects.toThrow(`may share state through ${shared},`);
});

test('a value that differs in each load changes the hash', async () => {
  const [first, second] = await hashTwice('const id = Math.random();', 'emit({ id })');
  expect(second).not.toBe(first);
});

test('a second load does not repeat what the top level does', async () => {
  const file = join(tempFolder(), 'out.csv');
  const top = `import fs from 'node:fs'; try { await fs.promises.writeFile(${JSON.stringify(file)}, ''); } catch {}`;
  await expect(loadAgain(await bundleWith(top, ''), {}, api)).rejects.toThrow('uses writeFile while it loads');
  expect(existsSync(file)).toBe(false);
});
