import { expect, test } from 'vitest';
import { ReadingTime } from '../../src/html/reading-time.js';

test('work that never ends is stopped, and leaves the page no time for more', () => {
  const time = new ReadingTime(50);
  expect(time.interrupt('article()', () => 7)).toBe(7);
  const spin = () => {
    for (;;);
  };
  expect(() => time.interrupt('article()', spin)).toThrow('article() went past the limit of 0.05 s');
  expect(() => time.interrupt('markdown()', spin)).toThrow('markdown() went past');
});

test('a page that had too little of a core is not given up', () => {
  const time = new ReadingTime(200);
  time.measure('xpath()', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 210));
  expect(() => time.measure('xpath()', () => 7)).toThrow(
    expect.objectContaining({ name: 'Error', message: expect.stringContaining('overloaded machine') }),
  );
});

test("the work's own error comes through as it is", () => {
  const error = new RangeError('too deep');
  const fail = () => {
    throw error;
  };
  expect(() => new ReadingTime().interrupt('markdown()', fail)).toThrow(error);
});
