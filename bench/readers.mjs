// Times what a handler reads a page with, on a small and a large page. Growth near 4 is linear, and near 16 quadratic.
// Usage, after a build: node bench/readers.mjs [rows of the small page] [words of a case's name]
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { built } from './fixtures.mjs';

const { runRoute } = await built('testing.js');
const [ROWS, WORDS] = [Number(process.argv[2] ?? 2000), new RegExp(process.argv[3] ?? '')];

const repeat = (count, write) => Array.from({ length: count }, (_, n) => write(n)).join('');
const TEXT = 'A sturdy thing, well made, and fairly priced, which lasts for years.';

const PAGES = {
  table: (rows) =>
    `<table>${repeat(rows, (n) => `<tr id="r${n}"><td>SKU-${n}<td><a href="/${n}">Lamp</a><td class="p">${n}.99`)}</table>`,
  story: (rows) =>
    `<title>Lamps</title><article><h1>Lamps</h1>${repeat(rows, (n) => `<p>${n}. ${TEXT}</p>`)}</article>`,
  cards: (rows) =>
    repeat(rows, (n) => `<div itemscope><h2 itemprop="name">${n}</h2><div><p itemprop="about">${TEXT}</p></div></div>`),
  form: (rows) =>
    `<form method="post">${repeat(rows, (n) => `<input name="f${n}" value="${n}"><input type="radio" name="r${n >> 1}" checked>`)}</form>`,
};

const CASES = [
  ...[
    '//td[@class="p"]',
    '//tr/td[last()]',
    '//td[1] | //td[3] | //a/@href',
    '//tr/following-sibling::tr[1]',
    '//tr/preceding-sibling::tr',
    '//a/ancestor::tr/td[1]',
    '//a/following::td[@class][1]',
    '//tr[not(following-sibling::tr)]',
    '//td[@class][not(. < //td[@class])]',
  ].map((query) => ['table', `xpath('${query}')`]),
  ['table', "rows.map((n) => xpath('string(//tr[' + (n + 1) + ']/td[3])'))"],
  ['table', `rows.map((n) => xpath('//tr[@id="r' + n + '"]/td'))`],
  ['table', "$('td.p').text()"],
  ['table', "$('tr:nth-child(2n) td:last-child')"],
  ['table', "$('tr:has(a) ~ tr')"],
  ['table', "$('tr').find('td')"],
  ['table', "$('td').parent().next()"],
  ['table', "$('a').closest('tr')"],
  ['table', "$('tr').each((_, row) => void $(row).find('td.p').text())"],
  ['table', "$('tr').each((_, row) => void extract({ price: 'td.p' }, row))"],
  ['table', "extract({ prices: { css: 'td.p', as: 'number', all: true }, name: { after: 'SKU-7' } })"],
  ['table', "table('table')"],
  ['table', "follow('a')"],
  ['form', "submitForm('form', { f1: 'x' })"],
  ['cards', 'structured()'],
  ...['table', 'story', 'cards'].flatMap((page) => [
    [page, 'markdown()'],
    [page, 'await article()'],
  ]),
];

const folder = mkdtempSync(join(tmpdir(), 'readers-'));

/** Milliseconds of CPU, not counting the page's parse. */
async function time(page, code, rows) {
  const file = join(folder, 'spider.js');
  writeFileSync(
    file,
    `import { defineSpider } from 'crawl-cluster';
    export default defineSpider({ name: 'readers', mode: 'static', routes: { page: {
      async handle({ $, xpath, extract, table, follow, submitForm, structured, markdown, article, emit }) {
        const rows = [...Array(${rows}).keys()];
        $('title');
        const start = process.cpuUsage();
        ${code};
        emit({ ms: Math.round(process.cpuUsage(start).user / 1000) });
      } } } });`,
  );
  return (await runRoute(file, { url: 'https://shop.example/', html: PAGES[page](rows) })).items[0].ms;
}

for (const [page, code] of CASES.filter((each) => WORDS.test(each.join(' ')))) {
  try {
    await time(page, code, 200);
    const [small, large] = [await time(page, code, ROWS), await time(page, code, 4 * ROWS)];
    console.log(`${page}, ${code}: ${small} ms, then ${large} ms, growth ${(large / Math.max(1, small)).toFixed(1)}`);
  } catch (error) {
    console.log(`${page}, ${code}: ${error.message}`);
  }
}
rmSync(folder, { recursive: true });
