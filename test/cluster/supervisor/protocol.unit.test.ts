import { expect, test } from 'vitest';
import { divide } from '../../../src/cluster/supervisor/protocol.js';

test('slots are divided whole, and no process is left without any', () => {
  expect(divide({ browsers: 1, concurrency: 3 }, 2)).toEqual([
    { browsers: 1, concurrency: 2 },
    { browsers: 0, concurrency: 1 },
  ]);
  expect(divide({ browsers: 2, concurrency: 0 }, 8)).toHaveLength(2);
});
