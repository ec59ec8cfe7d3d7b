import { expect, test } from 'vitest';
import { readLastmod } from '../../../src/engine/system/lastmod.js';
import { listedIn } from '../../../src/engine/system/sitemap-file.js';

test.each([
  ['2020-03-04T05:06:07.5+01:00', '2020-03-04T04:06:07.500Z'],
  ['2020-03-04T05:06-0100', '2020-03-04T06:06Z'],
  ['2020-03-04 05:06:07', '2020-03-04T17:06:07Z'],
  ['2020-03-04T00:00:00Z', '2020-03-05T00:00Z'],
  ['2020-03-04', '2020-03-05T12:00Z'],
  ['2020-02', '2020-03-01T12:00Z'],
  ['2020', '2021-01-01T12:00Z'],
  ['Wed, 04 Mar 2020 05:06:07 +0100', '2020-03-04T04:06:07Z'],
])('a page dated %s has changed by %s', (text, time) => {
  expect(readLastmod(text)).toBe(Date.parse(time));
});

test.each([undefined, 'today', '04/03/2020', '2020-13-01', '1970-01-01', '0001-01-01'])('%s is never past', (text) => {
  expect(readLastmod(text)).toBeGreaterThan(Date.UTC(2200));
});

async function readDates(xml: string) {
  const dates: unknown[] = [];
  for await (const { lastmod } of listedIn(Buffer.from(xml), 1e7, 'http://a.test/')) dates.push(lastmod);
  return dates;
}

test.each([
  ['after its address', '<urlset><url><loc>/a</loc><lastmod> 1 </lastmod></url><url><loc>/b</loc></url></urlset>'],
  ['before it', '<urlset><url><lastmod>1</lastmod><loc>/a</loc></url><url><loc>/b</loc></url></urlset>'],
  [
    'in the next chunk',
    `<urlset><url><loc>/a</loc>${' '.repeat(70_000)}<lastmod>1</lastmod></url><url><loc>/b</loc></url></urlset>`,
  ],
  [
    'in Atom',
    '<feed><updated>2</updated><entry><link href="/a"/><updated>1</updated></entry><entry><link href="/b"/></entry></feed>',
  ],
  [
    'in RSS',
    '<rss><item><atom:updated>1</atom:updated><link>/a</link><pubDate>2</pubDate></item><item><link>/b</link></item></rss>',
  ],
])("a page's date is read %s", async (_, xml) => {
  expect(await readDates(xml)).toEqual(['1', undefined]);
});
