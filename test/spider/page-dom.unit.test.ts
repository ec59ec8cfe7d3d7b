import { load } from 'cheerio';
import { expect, test } from 'vitest';
import { pageDom } from '../../src/spider/page-dom.js';
import { createResponse } from '../../src/spider/response.js';

const dom = (body: string, type = 'text/html') =>
  pageDom(createResponse({ url: 'http://a.test/', status: 200, headers: { 'content-type': type } }, body));
const paths = ($) =>
  $('*')
    .toArray()
    .map((node) => `${[node, ...$(node).parents()].map(({ name }) => name).join('<')}: ${$(node).text().trim()}`)
    .filter((path) => path !== 'head<html: ');

test.each([
  '<table><tr><td>a<td>b<tr><td>c</table>',
  '<table><thead><tr><th>h</thead><tr><td>a</td></tr><tfoot><tr><td>f</table>',
  '<table><caption>c</caption><td>a<table><tr><td>in</table></table>',
  '<table><thead><tr><th>h<tbody><tr><td>a</table>',
  '<!doctype html><title>t</title><p>a<p>b',
  '<html><head><title>t</title></head><h1>a</h1></html>',
  '<title>t</title><body><ul><li>a<li>b</ul></body>',
  '<html><body><p>a</p></body><p>b</p></html><p>c</p>',
  '<P CLASS=x>a&nbsp;&amp;&copy\r\nb<script>"<p>"</script>',
  '<table><tr><td><b>a<td><p>b<tr><td>c</table>',
  '<table><form><tr><td>a</td></tr></form></table>',
  '<ul><li><span>a<li><p>b<ul><li>in</ul><li>c</ul>',
  'just text',
])('%j has the elements that a standard parser gives', (html) => {
  expect(paths(dom(html).$)).toEqual(paths(load(html)));
});

test("cheerio's static methods read the page", () => {
  const html = '<html><head></head><body><h1>é &amp; b</h1><a href="/1">x</a><a href="/2">y</a><br></body></html>';
  const { $ } = dom(html);
  expect($.html()).toBe(html);
  expect($.html($('h1'))).toBe('<h1>é &amp; b</h1>');
  expect($.html('br')).toBe('<br>');
  expect($.text()).toBe('é & bxy');
  expect($.root().find('a')).toHaveLength(2);
  expect($.extract({ title: 'h1', links: [{ selector: 'a', value: 'href' }] })).toEqual({
    title: 'é & b',
    links: ['/1', '/2'],
  });
  expect($('a', 'body').last().prev().text()).toBe('x');
  expect($('a:contains(y), a:first')).toHaveLength(2);
  expect($($('a')[0]).is('body > a')).toBe(true);
});

test('pages that are open together stay apart', () => {
  const [first, second] = [dom('<p>1</p>').$, dom('<p>2</p>').$];
  first('p').append('<b>!</b>');
  expect([first('p').text(), second('p').text(), first.text()]).toEqual(['1!', '2', '1!']);
});

test('XML keeps its case, CDATA and self-closed tags, and needs no namespaces', () => {
  const xml =
    '<?xml version="1.0"?><Set xmlns="urn:a" xmlns:g="urn:g"><link>a</link><e/><g:id><![CDATA[<1>]]></g:id></Set>';
  const { $, xpath } = dom(xml, 'application/rss+xml');
  expect([$('Set > link').text(), $('Set > g\\:id').text(), $('body').length]).toEqual(['a', '<1>', 0]);
  expect([xpath('/Set/link'), xpath('//id')]).toEqual([['a'], ['<1>']]);
  expect($.xml()).toBe(xml);
});

test('xpath gives texts, attributes and the values of functions', () => {
  const { xpath } = dom('<table @click="x" :a=b><tr><td><a href="/1">one <b>1</b></a><td><o:p>two</o:p></table>');
  expect(xpath('/html/body/table/tbody/tr/td')).toEqual(['one 1', 'two']);
  expect([xpath('//a/@href'), xpath('//a/text()'), xpath('//nav')]).toEqual([['/1'], ['one '], []]);
  expect([xpath('count(//td)'), xpath('string(//b)'), xpath('boolean(//i)')]).toEqual([2, '1', false]);
});

test('a fragment of a table keeps its rows', () => {
  expect(dom('<tr><td>a</td></tr><tr><td>b</td></tr>').$('tr > td')).toHaveLength(2);
});

test.each([
  ['<tr><td>a<td><b>b<tr><td>c', '<tr><td>a</td><td><b>b</b></td></tr><tr><td>c</td></tr>'],
  ['<td>a</td><td>b</td>'],
  ['<thead><tr><th>a</th></tr></thead><tr><td>b</td></tr><p>more</p>'],
  ['<input name="page"><div><tr><td>a</td></tr></div><p>b</p>'],
  ['<colgroup><col><col></colgroup><tr><td><table><tbody><tr><td>a</td></tr></tbody></table></td><td>b</td></tr>'],
])('the fragment %j keeps its table parts where they stand', (html, expected = html) => {
  expect(dom(html).$('body').html()).toBe(expected);
});

test.each([
  ['well-formed', ''],
  ['misnested', '<b><p></b>'],
])('noscript, template and SVG are selected like other elements on a %s page', (_, rest) => {
  const { $ } = dom(`<head><noscript><img src="pixel"></noscript><title>t</title></head>
    <p><noscript><div>off</div></noscript></p><template><i>later</i></template>
    <svg viewBox="0 1"><clipPath/><use xlink:href="#a"/></svg>${rest}`);
  expect([$('noscript > img').attr('src'), $('head > title').text()]).toEqual(['pixel', 't']);
  expect([$('p > noscript > div').text(), $('template > i').text()]).toEqual(['off', 'later']);
  expect([$('svg').attr('viewbox'), $('clipPath').length, $('use').attr('xlink:href')]).toEqual(['0 1', 1, '#a']);
});

test('xpath reads a misnested page as a browser does', () => {
  expect(dom('<table><tr><td><p>a<tr><td>b</table>').xpath('//tbody/tr/td')).toEqual(['a', 'b']);
});

test('an empty page selects nothing', () => {
  const { $, xpath } = dom('');
  expect([$('a').length, $.text(), xpath('//a')]).toEqual([0, '', []]);
});

test('20,000 nested divs are parsed and searched', () => {
  const { $ } = dom(`${'<div>'.repeat(20_000)}<a href="/deep">end</a>`);
  expect([$('div').length, $('a').attr('href'), $('a').text()]).toEqual([20_000, '/deep', 'end']);
});

test.each(['td', 'div td, b', 'td:first', '> td', 'tr td'])(
  'find(%j) from many elements gives what cheerio gives',
  (selector) => {
    const html = `<div><table>${Array.from({ length: 450 }, (_, n) => `<tr><td><b>${n}</b><td>x`).join('')}</table></div>`;
    for (const from of ['tr', 'tr, div, td']) {
      const find = ($) =>
        $(from)
          .find(selector)
          .toArray()
          .map((node) => $.html(node));
      expect(find(dom(html).$)).toEqual(find(load(html)));
    }
    expect(dom(html).$('tr').find(selector).end().length).toBe(450);
  },
);
