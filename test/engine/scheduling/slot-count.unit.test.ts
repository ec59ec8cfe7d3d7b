import { expect, test } from 'vitest';
import { SlotCount } from '../../../src/engine/scheduling/slot-count.js';

const SAMPLE_MS = 200;
const USUAL = { cores: 2, othersUse: 0, cpuMs: 50, networkMs: 300, loopMs: 10, tabsThatFit: 1000, queued: 1000 };

/** Runs pages on a fake machine, and gives the count after each sample. */
function crawl(count: SlotCount, seconds: number, changes: Partial<typeof USUAL> = {}): number[] {
  const { cores, othersUse, cpuMs, networkMs, loopMs, tabsThatFit, queued } = { ...USUAL, ...changes };
  let ended = 0;
  return Array.from({ length: (1000 * seconds) / SAMPLE_MS }, () => {
    const taken = Math.min(count.value, queued);
    const pageMs = Math.max(cpuMs + networkMs, (taken * cpuMs) / cores);
    for (ended += (taken * SAMPLE_MS) / pageMs; ended >= 1; ended--) count.noteEase();
    const cpuWait = 1 - (cpuMs + networkMs) / pageMs;
    count.adjust({
      taken,
      working: taken,
      cpuUse: Math.min(1, othersUse + (taken * cpuMs) / pageMs / cores),
      cpuWait,
      loopUse: (taken * loopMs) / pageMs,
      spareTabs: tabsThatFit - taken,
    });
    return count.value;
  });
}

test('the count fills the CPU within a second, and stays near that', () => {
  const counts = crawl(new SlotCount(64, 2), 30);
  // Two cores are full with 2 * 350 / 50 pages.
  expect(counts[4]).toBeGreaterThanOrEqual(12);
  expect(Math.max(...counts)).toBeLessThanOrEqual(16);
  expect(new Set(counts.slice(10)).size).toBe(1);
});

test('pages that need only the CPU get two slots for each core, however little of it other programs leave', () => {
  expect(Math.max(...crawl(new SlotCount(64, 1), 10, { cores: 1, networkMs: 0 }))).toBe(2);
  expect(new Set(crawl(new SlotCount(64, 2), 10, { cores: 0.1, networkMs: 0 }))).toEqual(new Set([4]));
});

test('slow sites take it to the limit, but past 16 only as pages end', () => {
  const counts = crawl(new SlotCount(64, 2), 60, { networkMs: 10_000 });
  expect(counts[2]).toBe(16);
  expect(counts.at(-1)).toBe(64);
  expect(Math.max(...crawl(new SlotCount(3, 2), 5, { networkMs: 10_000 }))).toBe(3);
});

test('pages that hardly need the CPU get their slots although other programs fill it', () => {
  expect(crawl(new SlotCount(8, 2), 1, { othersUse: 1, networkMs: 2000 }).at(-1)).toBe(8);
});

test('a full event loop stops it, although cores are idle', () => {
  expect(Math.max(...crawl(new SlotCount(64, 64), 30, { cores: 64, loopMs: 40 }))).toBe(7);
});

test('slots are given back when the CPU, the memory or the work runs short, and taken again afterwards', () => {
  const count = new SlotCount(64, 2);
  const settle = (changes = {}): number | undefined => crawl(count, 30, changes).at(-1);
  for (const [shortage, most] of [
    [{ cores: 0.3 }, 5],
    [{ tabsThatFit: 3 }, 3],
    [{ tabsThatFit: -5 }, 1],
    [{ queued: 0 }, 4],
  ] as const) {
    expect(settle()).toBeGreaterThanOrEqual(12);
    expect(settle(shortage)).toBeLessThanOrEqual(most);
    expect(count.value).toBeGreaterThan(0);
  }
});

test('after an overload it stays down until a page ends with time to spare', () => {
  const count = new SlotCount(64, 2);
  const alone = { taken: 1, working: 1, cpuUse: 0.5, cpuWait: 0, loopUse: 0, spareTabs: 100 };
  for (const pages of [4, 4, 2]) count.noteOverload(pages);
  count.adjust(alone);
  expect(count.value).toBe(1);
  count.noteEase();
  count.adjust(alone);
  expect(count.value).toBe(2);
});
