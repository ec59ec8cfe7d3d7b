import { expect, test } from 'vitest';
import { learnMatch, matchExactly, matches } from '../../../src/devtools/explore/url-shape.js';

const onSite = (paths: string[]): string[] => paths.map((path) => `http://shop.test${path}`);

test.each([
  [['/products/oak'], [], '/products/*'],
  [['/issues/1', '/issues/22'], ['/issues/new'], '/issues/[0-9]*'],
  [['/2024/01/oak/', '/2024/02/ash/'], ['/tag/oak/page'], '/[0-9]*/[0-9]*/*'],
  [['/docs/a/b', '/docs/c'], [], '/docs/**'],
  [['/view.php?id=1', '/view.php?id=2'], ['/view.php?cat=1'], /[?&]id=/],
  [['/(sale)/oak', '/(sale)/ash'], [], '/*/*'],
])('%j, and not %j, give the match %s', (paths, others, expected) => {
  const match = learnMatch(onSite(paths), onSite(others));
  expect(match).toEqual(expected);
  expect(onSite([...paths, ...others]).filter((url) => matches(match, url))).toEqual(onSite(paths));
});

test("an exact match takes a URL's signs as text", () => {
  const [own = '', ...others] = onSite(['/a.b?q=(x)+', '/aXb?q=(x)+', '/a.b?q=(x)+&page=2']);
  expect([own, ...others].filter((url) => matchExactly([own]).test(url))).toEqual([own]);
});
