import { expect, test } from 'vitest';
import { withoutParams } from '../../src/store/ignored-params.js';

test.each([
  ['/p?utm_source=a&id=1&UTM_medium', '/p?id=1'],
  ['/a;JSESSIONID=1;v=2/b;jsessionid=3?x=1;jsessionid=4', '/a;v=2/b?x=1'],
  ['/p?utm%5Fa=1&q=%E9+utm_b&xutm_a=2&jsessionid2=3', '/p?q=%E9+utm_b&xutm_a=2&jsessionid2=3'],
  ['/p?a=1&ref[0]id=2&refid=3&ref=4', '/p?a=1&ref=4'],
  ['/?a#/list?utm_a=1', '/?a#/list'],
])('%s counts as %s', (given, expected) => {
  const base = 'https://shop.example';
  expect(withoutParams(new URL(base + given), ['utm_*', 'jsessionid', 'ref*id']).href).toBe(base + expected);
});
