import { expect, test } from 'vitest';
import { toLoadedPage } from '../../../src/devtools/explore/loader.js';
import type { Place } from '../../../src/devtools/repair/evidence.js';
import { findLiterals } from '../../../src/devtools/repair/literals.js';
import { relearn } from '../../../src/devtools/repair/relearn.js';
import { createResponse } from '../../../src/spider/response.js';

/** A page on which `.price` once matched this text. */
function placeWith(html: string, text: string): Place {
  const url = 'http://shop.test/';
  const response = createResponse({ url, status: 200, headers: { 'content-type': 'text/html' } }, html);
  const loaded = toLoadedPage(response, url, 'browser');
  const reads = [{ selector: '.price', count: 1, matches: [{ text, length: text.length, attributes: {} }] }];
  return { route: 'item', loaded, root: loaded.root, page: { root: loaded.root, url }, reads, items: [] };
}

const SOURCE = "({ routes: { item: { waitFor: '.product', handle: ({ $ }) => $('.price').text() } } })";
const fixesFor = (page: (price: string) => string) =>
  relearn(
    findLiterals(SOURCE, ['item']),
    ['$11', '$12', '$13'].map((price) => placeWith(page(price), price)),
  ).map(({ literal, fix }) => [literal.kind, fix?.value]);

test('a waitFor that matches nothing becomes a selector that the handler reads', () => {
  expect(fixesFor((price) => `<h1>Lamp</h1><p class="cost">${price}</p>`)).toEqual([
    ['search', '.cost'],
    ['waitFor', '.cost'],
  ]);
});

test('a sale on every page does not move a selector to the price that is struck out', () => {
  expect(fixesFor((price) => `<div class="product"><del>${price}</del><p class="price">$5</p></div>`)).toEqual([
    ['search', undefined],
    ['waitFor', undefined],
  ]);
});

test('selectors are found in constants, and not in comments or in those that are computed', () => {
  const source = `const css = { name: 'h1' } as const; // $('.old')
    const fields = { price: { css: '.price', match: /\\d+/ } };
    const handle = ({ $, extract }, n: number) => [$(css.name), $('.row' + n), $('<b>'), extract({ ...fields })];`;
  expect(findLiterals(source, []).map(({ start, end }) => source.slice(start, end))).toEqual([
    "'h1'",
    "{ css: '.price', match: /\\d+/ }",
  ]);
});

test('a row with one value stays the element around that value', () => {
  const names = ['Anchor', 'Basket', 'Candle'];
  const toMatch = (text: string) => ({ text, length: text.length, attributes: {} });
  const matches = names.map((name) => ({
    ...toMatch(name),
    reads: [{ selector: '.name', count: 1, matches: [toMatch(name)] }],
  }));
  const html = `<ul>${names.map((name) => `<li class="tile"><b class="label">${name}</b></li>`).join('')}</ul>`;
  const place = { ...placeWith(html, ''), reads: [{ selector: '.row', count: 3, matches }] };
  const literals = findLiterals("for (const row of $('.row')) $(row).find('.name').text();", []);
  expect(relearn(literals, [place]).map(({ fix }) => fix?.value)).toEqual(['.tile', '.label']);
});
