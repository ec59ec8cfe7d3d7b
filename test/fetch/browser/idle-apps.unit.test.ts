import { expect, test } from 'vitest';
import { IdleApps } from '../../../src/fetch/browser/app/idle-apps.js';
import { WarmApp } from '../../../src/fetch/browser/app/warm-app.js';

function createTab(key: string, pages: number, state: WarmApp['state'] = 'right') {
  const boot = { calls: [], replies: [], work: {}, observed: [], interference: false, hasOtherSources: false };
  const app = new WarmApp(key, { proxy: undefined, 'user agent': undefined }, boot);
  return { reusable: true, app: Object.assign(app, { pages, state }) };
}

function holdIdle(...tabs: ReturnType<typeof createTab>[]) {
  const idle = new IdleApps();
  for (const tab of tabs) idle.add(tab);
  return idle;
}

test('a page goes to the most used copy of its app, and a load replaces the least used', () => {
  const [much, none, some] = [createTab('shop', 300), createTab('shop', 0), createTab('shop', 40)];
  const idle = holdIdle(much, none, some, createTab('news', 900));
  expect([idle.takeBest('shop'), idle.takeLeastUsed(), idle.takeBest('shop')]).toEqual([much, none, some]);
  expect(idle.takeBest('shop')).toBeUndefined();
});

test('an app takes no page until its last one has been checked', () => {
  const tab = createTab('shop', 300, 'unchecked');
  const idle = holdIdle(tab);
  expect([idle.bestKey, idle.takeBest('shop')]).toEqual([undefined, undefined]);
  tab.app.state = 'right';
  expect([idle.bestKey, idle.takeBest('shop')]).toEqual(['shop', tab]);
});

test('only a little used copy of the same app is spare', () => {
  const young = createTab('shop', 2);
  const idle = holdIdle(createTab('news', 0), young, createTab('shop', 300));
  expect([idle.takeSpare('shop'), idle.takeSpare('shop')]).toEqual([young, undefined]);
});
