import { expect, test } from 'vitest';
import { pairsFor, parseCookies } from '../../../src/fetch/session/jar.js';

test.each([
  ['intranet', 'intranet', ['intranet']],
  ['intranet', '.INTRANET', ['intranet']],
  ['localhost', 'localhost', ['localhost']],
  ['10.0.0.5', '10.0.0.5', ['10.0.0.5']],
  ['[::1]', '[::1]', ['[::1]']],
  ['github.io', 'github.io', ['github.io']],
  ['shop.example', 'shop.example', ['.shop.example']],
  ['www.shop.example', 'shop.example', ['.shop.example']],
  ['wiki.intranet', 'intranet', []],
  ['ann.github.io', 'github.io', []],
  ['intranet', 'other', []],
])('a cookie from %s with Domain=%s is kept for %j', (host, domain, domains) => {
  const url = `http://${host}:8080/`;
  const cookies = parseCookies(url, [`id=1; Domain=${domain}`]);
  expect(cookies.map((cookie) => cookie.domain)).toEqual(domains);
  expect(pairsFor(new URL(url), cookies)).toEqual(domains.map(() => 'id=1'));
});
