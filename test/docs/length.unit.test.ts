import { expect, test } from 'vitest';
import { PAGES } from './pages.js';

test('the README and the manual have under 32,000 words, as wc counts them', () => {
  const manual = PAGES.filter(({ path }) => path === 'README.md' || path.startsWith('docs/'));
  expect(manual.flatMap(({ text }) => text.match(/\S+/g)).length).toBeLessThan(32_000);
});
