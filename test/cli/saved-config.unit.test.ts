import { expect, test } from 'vitest';
import { urlWith } from '../../src/cli/saved-config.js';

test('a Redis flag replaces its own part of the URL alone', () => {
  const changed = (url: string, parts: object) => urlWith({ url, from: '--redis' }, parts);
  expect(changed('rediss://ann:a%40@h:1/2?ca=x', { host: '::1' })).toBe('rediss://ann:a%40@[::1]:1/2?ca=x');
  expect(changed('redis://:a@h/2', { password: '', db: 0 })).toBe('redis://h:6379');
  expect(changed('redis+sentinel://a,b:1/m', { password: '@', db: 3 })).toBe('redis+sentinel://:%40@a:26379,b:1/m/3');
  expect(() => changed('redis+cluster://a,b', { port: 1 })).toThrow(/give --redis/);
});
