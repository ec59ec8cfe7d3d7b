import { expect, test } from 'vitest';
import { APP } from '../../src/auto/app/app-way.js';
import { API, HTTP } from '../../src/auto/browserless-ways.js';
import { UNKNOWN } from '../../src/auto/decision.js';
import { giveUp, isSameWay, judge, screen } from '../../src/auto/judge.js';
import { fastestWay } from '../../src/auto/ways.js';

const yielding = (item) => ({ items: [{ id: '', type: 'item', json: JSON.stringify(item) }] });
const [LAMP, CHAIR] = [yielding({ title: 'Lamp', price: 7 }), yielding({ title: 'Chair', price: 9 })];
const TRYING_APP = giveUp(UNKNOWN, { reason: 'it needs scripts' });
const ON_TRIAL = [
  { way: HTTP, start: UNKNOWN },
  { way: API, start: UNKNOWN },
  { way: APP, start: TRYING_APP },
];

const after = (times: number, start, comparison) =>
  Array(times)
    .fill(comparison)
    .reduce((decision, each) => judge(decision, each), start);

test.each(ON_TRIAL)('$way.name is taken after three agreements, until a check differs', ({ way, start }) => {
  const agreement = { way, trial: { output: LAMP }, fresh: LAMP };
  expect(after(2, start, agreement).way).toBe('learning');
  const inUse = after(3, start, agreement);
  expect(inUse.way).toBe(way.name);
  expect(judge(inUse, { way, trial: { failure: 'HTTP 500' }, fresh: LAMP })).toBe(inUse);
  expect(judge(inUse, { ...agreement, fresh: CHAIR })).toMatchObject({ way: 'browser', wasWrong: true });
});

test.each(ON_TRIAL)('$way.name is given up after four misses, and empty pages count for nothing', ({ way, start }) => {
  expect(after(9, start, { way, trial: { output: {} }, fresh: {} })).toBe(start);
  const miss = { way, trial: { failure: 'HTTP 500' }, fresh: LAMP };
  const route = { capture: way === API };
  expect(fastestWay(after(3, start, miss), route)).toBe(way);
  const closed = after(4, start, miss);
  expect(fastestWay(closed, route)).toBe(way === APP ? undefined : APP);
  expect(closed.reason).toContain(`${way.title} is not enough (HTTP 500)`);
});

test('a field that only a script fills is remembered, and its gap fails no check', () => {
  const gap = { way: HTTP, trial: { output: yielding({ title: 'Lamp' }) }, fresh: LAMP };
  const inUse = after(3, judge(UNKNOWN, gap), { ...gap, trial: { output: LAMP } });
  expect(inUse).toMatchObject({ way: 'http', scripted: ['item.price'] });
  expect(judge(inUse, gap)).toBe(inUse);
});

test('a script that no sample had makes a sample of its page, which shows whether its like must be rendered', () => {
  const page = (...scripts: string[]) => ({ output: LAMP, scripts });
  const inUse = after(3, UNKNOWN, { way: HTTP, trial: page('menu'), fresh: LAMP });
  expect(screen(inUse, page('menu'))).toEqual(page('menu'));
  expect(screen(inUse, page('menu', 'video'))).toMatchObject({ unlikeSamples: true });
  const withVideo = judge(inUse, { way: HTTP, trial: page('menu', 'video'), fresh: LAMP });
  const withSale = judge(withVideo, { way: HTTP, trial: page('menu', 'sale'), fresh: CHAIR });
  expect(withSale.way).toBe('http');
  expect(screen(withSale, page('menu', 'video'))).toHaveProperty('output');
  expect(screen(withSale, page('sale'))).toEqual({ failure: 'it has a script that changed a sample' });
});

test('samples that differ while hidden are tried again shown, and only then end the app way', () => {
  const mismatch = { way: APP, trial: { output: LAMP }, fresh: CHAIR };
  const shown = judge(TRYING_APP, mismatch);
  expect(shown).toMatchObject({ way: 'learning', app: { hidden: false } });
  expect(isSameWay(shown, TRYING_APP)).toBe(false);
  expect(judge(shown, mismatch)).toMatchObject({
    way: 'browser',
    reason: 'it needs scripts, and navigating inside the app gives another result than a fresh load',
  });
});
