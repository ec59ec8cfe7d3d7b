import { expect, test } from 'vitest';
import { joinHeaders } from '../../src/fetch/response-headers.js';
import { MODES, outcomes } from '../support/outcomes.js';
import { serve } from '../support/sites.js';

const DATE = 'Wed, 21 Oct 2026 07:28:00 GMT';

test.each([
  ['content-type', ['text/html; charset=koi8-r', 'text/html; charset=gbk'], 'text/html; charset=gbk'],
  ['content-type', ['text/html; charset=koi8-r', 'TEXT/html'], 'TEXT/html; charset=koi8-r'],
  ['content-type', ['text/plain; charset=koi8-r', 'text/html'], 'text/html'],
  ['content-type', ['text/html', '*/*', 'junk', ''], 'text/html'],
  ['content-type', ['text/html, text/plain'], 'text/plain'],
  ['content-type', ['text/html, charset=koi8-r'], 'text/html; charset=koi8-r'],
  ['content-type', ['multipart/mixed; boundary="a,b/c"'], 'multipart/mixed; boundary="a,b/c"'],
  ['location', ['/a,b', '/a,b'], '/a,b'],
  ['content-disposition', ['attachment; filename=a.csv', 'attachment; filename=a.csv'], 'attachment; filename=a.csv'],
  ['retry-after', [DATE, DATE], DATE],
  ['etag', ['"a"', '"b"'], '"a"'],
  ['cache-control', ['private', 'no-store'], 'private, no-store'],
  ['set-cookie', ['a=1', 'b=2'], 'a=1\nb=2'],
])('%s sent as %j is read as %j', (name, values, expected) => {
  const forms = [values.map((value) => [name.toUpperCase(), value]), [[name, values]], [[name, values.join('\n')]]];
  for (const pairs of forms) expect(joinHeaders(pairs)).toEqual({ [name]: expected });
});

test.each(MODES)('%s: repeated headers are read as a browser reads them', async (mode) => {
  const body = Buffer.from('<h1>\xcf\xf0\xe8</h1><script>document.querySelector("h1").append("!")</script>', 'latin1');
  const typed = (...types: string[]) => ({ body, headers: { 'content-type': types } });
  const cyrillic = 'text/html; charset=windows-1251';
  const site = await serve({
    '/page': typed(cyrillic),
    '/moved': { status: 302, headers: { location: ['/page', '/page'] } },
    '/equal': typed(cyrillic, cyrillic),
    '/bare': typed('text/html', 'text/html'),
    '/last': typed('text/plain; charset=koi8-r', cyrillic),
    '/torn': { status: 302, headers: { location: ['/page', '/equal'] } },
  });
  const paths = ['/moved', '/equal', '/bare', '/last', '/torn'];
  const found = await outcomes(mode, site.url, paths, { settings: 'retries: 0,' });
  const heading = mode === 'browser' ? 'При!' : 'При';
  expect(found).toMatchObject({
    '/moved': { url: `${site.url}/page`, heading },
    '/equal': { heading },
    '/bare': { heading: expect.stringMatching(mode === 'browser' ? /^...!$/ : /^...$/) },
    '/last': { heading },
    '/torn': { error: expect.stringMatching(/Location headers that differ|MULTIPLE_LOCATION/) },
  });
});
