import { expect, test } from 'vitest';
import { GENERATED_PAGES, regenerate } from '../../scripts/manual.mjs';
import { textOf } from './pages.js';

test.each(GENERATED_PAGES)('%s agrees with the code; `npm run manual` writes it again', (path) => {
  expect(textOf(path)).toMatch(/<!--\/\w+-->/);
  expect(textOf(path)).toBe(regenerate(textOf(path)));
});

test('a wrong default is corrected, and a missing or unknown setting is named', () => {
  const page = textOf('docs/reference/spiders.md');
  const edited = (text: string) => page.replace('`retries`† (2)', text);
  expect(edited('`retries` (7)')).not.toBe(page);
  expect(regenerate(edited('`retries` (7)'))).toBe(page);
  expect(() => regenerate(edited('`tries`'))).toThrow('lists tries twice, or it is no setting');
  expect(() => regenerate(page.replace(/^- `retries`.*\n/m, ''))).toThrow('lacks retries');
});
