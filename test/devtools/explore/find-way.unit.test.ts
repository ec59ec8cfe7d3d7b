import { describe, expect, test } from 'vitest';
import { serve } from '../../support/sites.js';
import { catalogue, PAGERS, SHAPES, type Shape } from './sites.js';
import { plan, walk } from './support.js';

async function expectAllItems({ pages, start, items }: Shape, examples: number[]): Promise<void> {
  const { url } = await serve(({ path }) => pages[path]);
  const way = await plan(
    url,
    start,
    examples.map((at) => items.at(at) as string),
  );
  expect(await walk(way)).toEqual(items.toSorted());
  expect(way.kind).toBe('details');
}

describe.each(Object.entries(SHAPES))('%s', (_, shape) => {
  test('three examples lead to all the items, and to nothing else', () => expectAllItems(shape, [0, 1, 6]));
  test('so does one from the last page', () => expectAllItems(shape, [-1]));
  test('so does none', () => expectAllItems(shape, []));
});

test.each(Object.entries(PAGERS))('paging is found by %s', (_, pager) => expectAllItems(catalogue(pager), [0]));
