import { expect, test } from 'vitest';
import { Spider } from '../../../src/spider/spider.js';
import { runRoute } from '../../../src/testing.js';
import { cli } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { runInProcess } from '../../support/in-process.js';
import { serve } from '../../support/sites.js';

const HTML = `<html lang="en"><base href="/img/"><h1>Lamp</h1><p>Added: 03/04/2024</p><b class="price">1.234</b>
  <img src="a.png"><table><tr><th>Size<th>Stock<tr><td>S<td>2<tr><td>L<td></table>`;

async function read(value: string, settings = '') {
  const spider = spiderFile(`{ name: 'fields', mode: 'static', ${settings}
    routes: { page: { handle: ({ $, extract, table, emit }) => emit({ value: ${value} }) } } }`);
  return (await runRoute(spider, { url: 'https://shop.example/a', html: HTML })).items[0].value;
}

test("fields follow the spider's locale and the page's base URL", async () => {
  const fields = `{ price: { css: '.price', as: 'number' }, added: { after: 'Added', as: 'date' },
    image: { css: 'img', as: 'url' } }`;
  expect(await read(`extract(${fields})`, "locale: 'de',")).toEqual({
    price: 1234,
    added: '2024-04-03',
    image: 'https://shop.example/img/a.png',
  });
});

test('a table and a part of the page are read, and a part that is missing has no values', async () => {
  const parts = `[extract({ a: 'td' }, $('tr').last()), extract({ a: 'h1' }, '.gone'), ...table('table')]`;
  expect(await read(parts)).toEqual([{ a: 'L' }, { a: null }, { Size: 'S', Stock: '2' }, { Size: 'L', Stock: null }]);
});

test.each([
  ["extract({ a: { css: 'b', as: 'int' } })", /the field "a".*number/s],
  ["extract({ a: { selector: 'b' } })", /the field "a".*selector/s],
  ["extract('h1')", /fields by their names/],
  ["extract({ a: { after: 'Added', as: 'date' } })", /set the spider's locale/],
])('%s is refused', (value, message) => expect(read(value)).rejects.toThrow(message));

test('a first run names the selector and the label that missed', async () => {
  const site = await serve(() => HTML);
  const fields = { title: 'h1', price: '.cost', isbn: { after: 'ISBN' } };
  const routes = { item: { handle: ({ extract, emit }) => emit(extract(fields)) } };
  const startUrls = [1, 2, 3].map((n) => `${site.url}/${n}`);
  const spider = new Spider({ name: 'new', mode: 'static', startUrls, routes }, {});
  const messages = (await runInProcess(spider, tempFolder())).warnings.map(({ message }) => message).join('\n');
  expect(messages).toMatch(/".cost" matched nothing/);
  expect(messages).toMatch(/after "ISBN".* matched nothing/);
});

test('inspect shows the fields that missed', async () => {
  const site = await serve(() => HTML);
  const spider = spiderFile(`{ name: 'slips', mode: 'static', routes: { item: { handle({ extract, emit }) {
    emit(extract({ price: '.prise', added: { after: 'Aded' } }));
  } } } }`);
  const { stdout } = await cli(['inspect', spider, site.url], { cwd: tempFolder() });
  expect(stdout).toMatch(/'.prise'.*\s+did you mean:\s+\S*.price /);
  expect(stdout).toMatch(/after: 'Aded'.*\s+did you mean:\s+after "Added" +1 match +"03\/04\/2024"/);
});
