import { expect, onTestFinished, test, vi } from 'vitest';
import { OverdueChecks } from '../../src/auto/overdue-checks.js';
import { readBatch } from '../../src/frontier/guesses.js';
import { MemoryFrontier } from '../../src/frontier/memory/memory-frontier.js';
import { drive, item, pushed, RULES } from '../frontier/driver.js';

test('a batch that waits for long gets its check, though the run goes on', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const task = drive(new MemoryFrontier(RULES));
  await task.push(pushed('guessed'), pushed('endless'));
  const [guessed] = await task.claim();
  await task.done(guessed, { items: [item('a')], guess: { batch: 'slow@a.test', place: 1, about: '', entries: [] } });

  const observer = new OverdueChecks(task.frontier);
  const checksAfter = async (ms: number) => {
    vi.advanceTimersByTime(ms);
    await observer.statusRead(await task.maintain());
    return (await task.claim()).map(readBatch);
  };
  expect([await checksAfter(0), await checksAfter(5000), await checksAfter(5000)]).toEqual([[], [], ['slow@a.test']]);
});
