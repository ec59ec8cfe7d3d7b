import { runInThisContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { literal, wrappedLiteral } from '../../../src/devtools/new/source-text.js';
import { SEED } from '../../support/size.js';

const text = fc.string({ unit: fc.constantFrom(...'\'"\\`{$}\n\r\u2028\u202e\0u a😀', '\ud800') });

test('any text stays text in generated code', () => {
  const values = fc.dictionary(text, fc.oneof(text, fc.array(text), fc.integer(), fc.constant(null)));
  fc.assert(
    fc.property(values, (value) => {
      expect(runInThisContext(`(${wrappedLiteral(value, 30)})`)).toEqual(value);
    }),
    { seed: SEED },
  );
});

test('a field is written as a person would write it', () => {
  expect(literal({ css: '[rel="tag"]', match: /(\d+)\/5/, attr: undefined, 'a b': true })).toBe(
    String.raw`{ css: '[rel="tag"]', match: /(\d+)\/5/, 'a b': true }`,
  );
});
