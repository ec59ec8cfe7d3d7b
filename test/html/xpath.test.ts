import fc from 'fast-check';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { parseHtml } from '../../src/html/parse.js';
import { ReadingTime } from '../../src/html/reading-time.js';
import { AXES } from '../../src/html/xpath/axes.js';
import { createXPath } from '../../src/html/xpath/xpath.js';
import { launch } from '../support/browser.js';
import { FULL, SEED } from '../support/size.js';

const repeat = (count: number, write: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => write(n)).join('');
const pick = fc.constantFrom;
const join = (...parts: (fc.Arbitrary<string> | string)[]) =>
  fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(''));

const PAGE = `<!doctype html><title>t</title>${repeat(
  20,
  (n) =>
    `<div id="d${n}">${n % 3 ? n % 7 : `<div><b id="b${n}">${n}</b> a  b <!--${n}--></div>`}<i>${n % 4}.5</i></div>`,
)}<b>end</b>`;

const { query } = fc.letrec<Record<string, string>>((tie) => {
  const depth = { maxDepth: 2, depthIdentifier: 'query' };
  const axes = Object.keys(AXES).filter((axis) => !/namespace|attribute/.test(axis));
  const name = pick('div', 'div', 'b', 'i', '*', 'text()', 'node()', 'comment()');
  const place = pick(
    '1',
    '2',
    'last()',
    'last() - 1',
    'position() < 3',
    'position() > 1',
    'position() = 1.5',
    'position() mod 2 = 0',
  );
  const operator = pick(' = ', ' != ', ' < ', ' >= ', ' <= ', ' > ', ' and ', ' or ', ' + ', ' - ', ' * ', ' mod ');
  const nodes = fc.oneof(tie('path'), join('//', name), pick('.', '@id', '..'));
  return {
    predicate: fc.oneof(
      depth,
      fc.constant(''),
      join('[', place, ']'),
      join('[', tie('value'), ']'),
      pick('[@id="d3"]', '[i="1.5"]'),
    ),
    step: join(fc.oneof(fc.constant(''), join(pick(...axes), '::')), name, tie('predicate'), tie('predicate')),
    path: fc.oneof(tie('step'), join(tie('step'), pick('/', '//'), tie('step'))),
    value: fc.oneof(
      depth,
      pick('3', '"1.5"', '"d3"', '""', 'true()', '-2'),
      nodes,
      join(pick('count', 'not', 'string', 'number', 'normalize-space', 'string-length', 'sum'), '(', nodes, ')'),
      join('(', nodes, ')', operator, '(', tie('value'), ')'),
    ),
    query: fc.oneof(
      join('//', tie('path'), pick('', '/@id', '/..')),
      join('//', name, '/', tie('path')),
      join('//div[', tie('value'), ']'),
      join('(//', tie('path'), ' | //', tie('step'), ')[', place, ']'),
    ),
  };
});

const WRITTEN = [
  'substring("12345", 1.5, 2.6)',
  'substring("12345", 0 div 0, 3)',
  'substring("12345", -42, 1 div 0)',
  'substring("12345", 2)',
  'concat(substring-before("a/b", "/"), substring-after("a/b", "/"), substring-before("a", "x"), 1 div 4, true())',
  'translate("--aaa--", "abca-", "ABCD")',
  'round(-2.5) + floor(1.7) * ceiling(1.2) div 4 - - 1',
  'number("1e3") = number(" 5. ")',
  'id("d1 b3")/i',
  'local-name(//*[starts-with(@id, "b") and contains(., "6")])',
  '//div/@id[. = "d4"]/../following-sibling::div[1]',
  'count(//div[div]) div count(html/body/*)',
  '//DIV[2]',
];

test('queries give what Chromium gives', async () => {
  const queries = [...WRITTEN, ...fc.sample(query, { seed: SEED, numRuns: FULL ? 10_000 : 1000 })];
  const browser = await launch(process.env.CRAWL_CLUSTER_BROWSER, pino({ enabled: false }));
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.setContent(PAGE);
  const expected = await page.evaluate((all) => {
    document.doctype?.remove();
    return all.map((each) => {
      const result = document.evaluate(each, document);
      if (result.resultType < 4) return result[['numberValue', 'stringValue', 'booleanValue'][result.resultType - 1]];
      const nodes = document.evaluate(each, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
      const read = (_, at) => nodes.snapshotItem(at)?.textContent ?? document.documentElement.textContent;
      return Array.from({ length: nodes.snapshotLength }, read);
    });
  }, queries);
  const xpath = createXPath(() => parseHtml(PAGE), new ReadingTime(Number.POSITIVE_INFINITY));
  for (const [at, each] of queries.entries()) expect(xpath(each), each).toEqual(expected[at]);
});

const table = (rows: number) =>
  parseHtml(`<table>${repeat(rows, (n) => `<tr id="r${n}"><td>SKU-${n}<td class="p">${n}`)}</table>`);

function countSteps(rows: number, query: string): number {
  let steps = 0;
  const time = Object.assign(new ReadingTime(), { spend: (more: number) => (steps += more) });
  const page = table(rows);
  const xpath = createXPath(() => page, time);
  for (let row = 1; row <= (query.includes('ROW') ? rows : 1); row++) xpath(query.replace('ROW', `${row}`));
  return steps;
}

test.each([
  '//td[@class="p"]',
  '//td[1] | //td[last()] | //tr/@id',
  '//tr/following-sibling::tr[1]',
  '//tr/preceding-sibling::tr[last()]',
  '//tr/following-sibling::tr',
  '//td/preceding::td',
  '//td/preceding::tr[1]',
  '//td/following::td[position() < 3]',
  '//td/ancestor::*',
  '//tr[not(following-sibling::tr)]',
  '//td[. = //td[@class]]',
  '//tr[ROW]/td[2]',
  'string((//tr)[ROW]//td)',
  '//tr[@id="rROW"]/td',
  '//td[normalize-space()="SKU-ROW"]/following-sibling::td',
])('%s takes linear time', (query) => {
  expect(countSteps(1200, query) / countSteps(300, query)).toBeLessThan(5);
});

test('a query that is quadratic by nature stops at the limit', () => {
  const xpath = createXPath(() => table(10_000), new ReadingTime(100));
  expect(() => xpath('//td[not(. = preceding::td)]')).toThrow('xpath() went past the limit of 0.1 s');
});

test('20,000 nested elements are searched', () => {
  const xpath = createXPath(() => parseHtml(`${'<div>'.repeat(20_000)}<a>end</a>`), new ReadingTime());
  expect([xpath('count(//div//div[. = "end"])'), xpath('count(//a/ancestor::div)')]).toEqual([19_999, 20_000]);
});

test.each([
  ['//td[', 'it ends too soon'],
  ['//td]', '] is out of place'],
  ['//td[ends-with(., "a")]', 'XPath 1.0 has no function ends-with()'],
  ['//td/string()', "string() can't be a step of a path"],
  ['count("td")', '"count()" needs nodes, and has a string'],
  ['contains(.)', 'contains() has too few arguments'],
  ['//sibling::td', 'there is no axis sibling'],
])('%s is refused, since %s', (query, cause) => {
  expect(() => createXPath(() => table(1), new ReadingTime())(query)).toThrow(`xpath can't read ${query}: ${cause}`);
});
