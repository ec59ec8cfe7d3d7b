import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readTextFile } from '../../../src/cli/text-file.js';
import { readExamples } from '../../../src/devtools/new/examples.js';
import { tempFolder } from '../../support/files.js';

const [A, B] = ['http://shop.test/a', 'http://shop.test/b'];
const CLEAN = `url,title,price\n${A},"Café, 12"" tall",9.5\n${B},Oak; ash,12\n`;
const PAGES = [
  { url: A, rows: [{ title: 'Café, 12" tall', price: '9.5' }] },
  { url: B, rows: [{ title: 'Oak; ash', price: '12' }] },
];
const read = (text: string) => readExamples(text, 'e.csv', 'http://shop.test/list');

test.each<[string, string | Buffer]>([
  ['no change', CLEAN],
  ['a byte order mark and CRLF', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
  ['Windows-1252', Buffer.from(CLEAN, 'latin1')],
  ['UTF-16 and tabs', Buffer.from(`\ufeffurl\ttitle\tprice\n${A}\tCafé, 12" tall\t9.5\n${B}\tOak; ash\t12`, 'utf16le')],
  ['semicolons and decimal commas', `sep=;\nURL;title;price\n${A};Café, 12" tall;9,5\n${B};"Oak; ash";12`],
  ['a title, empty rows and a note', `Lamps; by url, 2025\n,,\n${CLEAN}\n,,\nCopied on Monday,,\n`],
  ['a repeated header and repeated rows', CLEAN + CLEAN],
  ['numbered rows and empty columns', `,Url,title,price,,\n0,/a, "Café, 12"" tall",9.5,,\n1, /b ,Oak; ash,12`],
  [
    'JSON',
    JSON.stringify(
      PAGES.map(({ url, rows }) => ({ url, ...rows[0] })),
      null,
      2,
    ),
  ],
  ['JSON lines', PAGES.map(({ url, rows }) => JSON.stringify({ url, ...rows[0] })).join('\r\n')],
])('a file with %s gives the same examples', (_, content) => {
  const file = join(tempFolder(), 'examples');
  writeFileSync(file, content);
  expect(read(readTextFile(file))).toEqual(PAGES);
});

test('rows of one URL are one page, and a JSON array is a list', () => {
  expect(read('url,tags\n/a,"[""x"",""y""]"\n/b,\n/a,[1]\n,z')).toEqual([
    { url: A, rows: [{ tags: ['x', 'y'] }, { tags: [1] }, { tags: 'z' }] },
    { url: B, rows: [] },
  ]);
});

test("a footnote's mark is no list", () => {
  expect(read('url,note\n/a,[1]')[0]?.rows).toEqual([{ note: '[1]' }]);
});

test('an id too large for a number keeps its digits', () => {
  expect(read('{"url":"/a","id":1790123456789012345}')[0]?.rows).toEqual([{ id: '1790123456789012345' }]);
});

test.each([
  ['', 'e.csv has no "url" column'],
  ['url,title\n', 'e.csv has no examples'],
  ['url,title\n,y\n/a,x', 'e.csv, line 2: it has no url'],
  ['url,title\nshop.test/a,x', 'line 2: not a valid URL'],
  ['url,price\n/a,$9,970', 'line 2: there are more cells than headings'],
  ['url,title\n/a,"x\n/b,y', 'is not valid CSV'],
  ['url,a,a\n/a,x,y', 'two fields are named "a"'],
  ['url,,a\n/a,x,y', '"x" needs a name'],
  ['{"url":"/a","__proto__":"x"}', '"x" needs a name'],
  ['[{"url":"/a","size":{"cm":3}}]', 'example 1: "size" must be text or a number'],
  ['[{"url":"/a",]', 'is not valid JSON'],
  ['PK\x03\x04', 'save its sheet as CSV'],
  [`url\n${Array.from({ length: 51 }, (_, n) => `/${n}`).join('\n')}`, 'the limit is 50'],
])('%j is refused: %s', (text, message) => {
  expect(() => read(text)).toThrow(message);
});
