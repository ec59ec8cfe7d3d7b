import { expect, test } from 'vitest';
import { findRunawayPage } from '../../../src/fetch/browser/launch/runaway-page.js';

const MB = 2 ** 20;

test.each([
  { name: 'a large page with room to grow', total: 16_000, available: 9000, pages: [[1900, 300]] },
  { name: 'a page past the limit', total: 16_000, available: 9000, pages: [[50], [2100]], ended: 1 },
  { name: 'a large page that stays as it is on a full machine', total: 16_000, available: 300, pages: [[600]] },
  { name: 'small pages on a machine that others have filled', total: 16_000, available: 10, pages: [[90, 40], [80]] },
  {
    name: 'pages that leak together in a container',
    total: 1024,
    available: 250,
    pages: [
      [140, 60],
      [150, 60],
    ],
    ended: 1,
  },
])('$name', ({ total, available, pages, ended }) => {
  const renderers = pages.map(([size, growth = 0], pid) => ({ pid, bytes: size * MB, grownBytes: growth * MB }));
  expect(findRunawayPage(renderers, { totalBytes: total * MB, availableBytes: available * MB })?.pid).toBe(ended);
});
