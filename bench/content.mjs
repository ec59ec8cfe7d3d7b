// Scores article() and structured() on public test data. Build first.
//   node bench/content.mjs articles FOLDER     NAME.html.gz and NAME.expected.html.gz, from mozilla/readability's tests
//   node bench/content.mjs structured FOLDER   tests/samples of scrapinghub/extruct
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { load } from 'cheerio';
import { fail } from '../scripts/project.mjs';
import { built } from './fixtures.mjs';

const readArticle = await (await built('html/content/article.js')).loadArticleReader();
const { extractStructured } = await built('html/content/structured.js');
const { pageDom } = await built('spider/page-dom.js');
const BASE = 'http://page.invalid/';
const [task, folder] = process.argv.slice(2);

const domOf = (html) => pageDom({ headers: { 'content-type': 'text/html' }, text: () => html }).$;

function shinglesOf(text) {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  return new Set(words.slice(0, Math.max(1, words.length - 3)).map((_, at) => words.slice(at, at + 4).join(' ')));
}

function articles() {
  const read = (name) => String(gunzipSync(readFileSync(join(folder, name))));
  const scores = [];
  let ms = 0;
  for (const name of readdirSync(folder).filter((file) => file.endsWith('.expected.html.gz'))) {
    const html = read(name.replace('.expected', ''));
    const started = performance.now();
    const article = readArticle(domOf(html).html(), BASE);
    ms += performance.now() - started;
    const [ours, wanted] = [article?.text ?? '', load(read(name)).text()].map(shinglesOf);
    const f1 = (2 * [...ours].filter((shingle) => wanted.has(shingle)).length) / (ours.size + wanted.size);
    if (f1 < 0.8) console.log(`${f1.toFixed(2)} ${name}`);
    scores.push(f1);
  }
  const mean = scores.reduce((sum, score) => sum + score) / scores.length;
  console.log(
    `${scores.length} pages: a mean F1 of ${mean.toFixed(3)}, at ${Math.round(ms / scores.length)} ms a page`,
  );
}

/** The samples write a lone value with or without a list, and a URL as it was or resolved against various pages. */
function agrees(ours, wanted) {
  if (Array.isArray(ours) || Array.isArray(wanted)) {
    const [left, right] = [[ours].flat(), [wanted].flat()];
    return left.length === right.length && left.every((value, at) => agrees(value, right[at]));
  }
  if (typeof ours === 'string' && typeof wanted === 'string') {
    const url = URL.parse(wanted, BASE)?.href;
    return ours === wanted || ours === url || (ours.startsWith(BASE) && wanted.endsWith(ours.slice(BASE.length)));
  }
  if (!(ours instanceof Object && wanted instanceof Object)) return ours === wanted;
  const [left, right] = [ours, wanted].map((item) => ({ properties: {}, ...item }));
  return Object.keys({ ...left, ...right }).every(
    (key) => isDeepStrictEqual(left[key], right[key]) || agrees(left[key], right[key]),
  );
}

function structured() {
  const counts = { jsonLd: [0, 0], microdata: [0, 0] };
  const expected = (file) =>
    existsSync(join(folder, file)) ? JSON.parse(readFileSync(join(folder, file))) : undefined;
  for (const page of readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.html'))) {
    const ours = extractStructured(domOf(readFileSync(join(folder, page), 'utf8')).root()[0], BASE, () => {});
    const [jsonLd, json] = ['.jsonld', '.json'].map((extension) => expected(page.replace(/\.html$/, extension)));
    const wanted = { jsonLd: jsonLd?.items?.flat() ?? jsonLd ?? json?.['json-ld'], microdata: json?.microdata ?? json };
    for (const [kind, same] of [
      ['jsonLd', isDeepStrictEqual],
      ['microdata', agrees],
    ]) {
      if (!wanted[kind]) continue;
      counts[kind][1]++;
      if (same(ours[kind], wanted[kind])) counts[kind][0]++;
      else console.log(`differs: ${kind} of ${page}`);
    }
  }
  for (const [kind, [same, all]] of Object.entries(counts)) console.log(`${kind}: ${same} of ${all} pages agree`);
}

await ({ articles, structured }[task] ?? (() => fail('Give "articles" or "structured", and a folder.')))();
