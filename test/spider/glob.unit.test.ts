import { expect, test } from 'vitest';
import { globMatcher } from '../../src/spider/glob.js';

test.each([
  ['/#/products/*', '/#/products/7', true],
  ['/#/products/*', '/?a=1#/products/7?tab=a/b', true],
  ['/#/products/*', '/#/products/7/edit', false],
  ['/#/products/*', '/shop/#/products/7', false],
  ['/#/products/*', '/products/7', false],
  ['/app/#!/café/**', '/app/#!/café/a/b', true],
  ['#/products/*', '/#/products/7', true],
  ['#/products/*', '/a/b.html#/products/7', true],
  ['/{a,b}/#/{c,d}', '/b/#/c', true],
  // These test the path alone.
  ['/', '/#/products/7', true],
  ['/item/*', '/item/7#/reviews/2', true],
  ['/item/*', '/#/item/7', false],
  ['/[^#]*', '/a#/b', true],
  ['/{a,{#,b}}', '/a#c', true],
  ['!/#/admin', '/#/admin', true],
])('%s on %s is %s', (glob, path, matches) => {
  expect(globMatcher(glob)(new URL(path, 'http://shop.test'))).toBe(matches);
});
