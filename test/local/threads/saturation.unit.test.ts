import { expect, test } from 'vitest';
import { type LoadSample, Saturation } from '../../../src/local/threads/saturation.js';

const START = { atMs: 0, busyMs: 0, cpuMs: 0, slotMs: 0, pages: 0, queued: 0 };
const FULL = { atMs: 500, busyMs: 490, cpuMs: 500, slotMs: 4000, pages: 50, queued: 500 };

test.for<[crawl: string, differences: Partial<LoadSample>, needsMore: boolean]>([
  ['fills its core, with much waiting', {}, true],
  ['has light pages and a long way to go', { pages: 1000, queued: 50_000 }, true],
  ['has light pages and will soon end', { pages: 1000, queued: 5000 }, false],
  ['is nearly done', { queued: 10 }, false],
  ['is slow because other programs have the cores', { cpuMs: 50 }, false],
  ['waits for its site', { busyMs: 200 }, false],
  ['may have one page in flight', { slotMs: 500 }, false],
  ['has only just begun', { atMs: 100, busyMs: 100 }, false],
])('a crawl that %s', ([, differences, needsMore]) => {
  expect(new Saturation(1, 400, START).needsMore({ ...FULL, ...differences })).toBe(needsMore);
});
