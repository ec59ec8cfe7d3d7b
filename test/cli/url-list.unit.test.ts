import { expect, test } from 'vitest';
import { readUrlList } from '../../src/cli/url-list.js';

const [A, B] = ['https://shop.example/a', 'https://shop.example/b?at=1,2;3'];
const entries = (text: string, file = 'list.csv') => readUrlList(text, file).map(({ entry }) => entry);

test.each([
  `${A}\n${B}`,
  `\r\n  ${A} \r\n\r\n"${B}"\r\n`,
  `# shops, January\r${A}\r# more\r${B}\r`,
  `Shops to watch\n\nURL\n${A}\nURL\n${B}\n`,
  `Link\n${A}\n${B}\n`,
])('a list gives a URL for each line: %j', (text) => {
  expect(entries(text, 'list.txt')).toEqual([A, B]);
});

test.each([
  `url,sku\n${A},007\n"${B}",\n`,
  `sku;URL\r\n007;${A}\r\n;\r\n;"${B}"\r\n`,
  `Shops, January\n\nProduct page\tsku\t\n${A}\t007\t\n${B}\t\t\n`,
  `Source,https://shop.example/\nurl,sku\n${A},007\n"${B}",\n`,
])("a table's other columns become meta, as text: %j", (text) => {
  expect(entries(text).map((entry) => JSON.parse(entry))).toEqual([
    { url: A, meta: { sku: '007' } },
    { url: B, meta: { sku: '' } },
  ]);
});

test('a line of JSON is passed on, and a first URL that is not whole is not taken for a title', () => {
  const json = `{"url": "${A}", "meta": {"n": 1}}`;
  expect(entries(`${json}\n${A}`)).toEqual([json, A]);
  expect(readUrlList(`\nshop.example/a\n${A}`, 'list.txt')[0]).toEqual({ line: 2, entry: 'shop.example/a' });
});

test.each([
  [`${A},007\n`, /line 1: there are several cells; add a first row/],
  [`007,${A}\n`, /line 1: there are several cells/],
  [`page,image\n${A},${A}.png\n`, /URLs in the columns "page" and "image"; name the one to crawl "url"/],
  [`url,sku,sku\n${A},1,2\n`, /two columns named "sku"/],
  ['PK\x03\x04', /is a workbook; save its sheet as CSV/],
])('what is ambiguous is refused: %j', (text, message) => {
  expect(() => entries(text)).toThrow(message);
});
