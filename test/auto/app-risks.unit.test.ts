import { expect, test } from 'vitest';
import { gatherFacts } from '../../src/auto/app/page-facts.js';
import { Evidence, listRisks } from '../../src/auto/app/risks.js';
import { TimeBudget } from '../../src/auto/app/time-budget.js';
import { describeWay } from '../../src/engine/reports/way-text.js';

const outputOf = (item) => ({ items: [{ id: '', type: 'item', json: JSON.stringify(item) }] });
const lamp = (id, more = {}) => ({ title: `Lamp ${id}`, status: 'usual', ...more });

/** A tab that has shown twenty ordinary pages, all of which agreed with their fresh loads. */
function warmTab() {
  const evidence = new Evidence();
  let before: ReturnType<typeof gatherFacts>;
  function visit(reply, item = reply, url = 'https://shop.test/p/1', stored = []) {
    const facts = gatherFacts(outputOf(item), [reply]);
    const page = { url, fromRoute: 'item', facts, before, sources: [reply], observed: [], emptyFields: [], stored };
    const untested = evidence.untested(listRisks(page), '');
    before = facts;
    evidence.noteAgreement(untested, '');
    return untested.map(({ what }) => what);
  }
  for (let id = 1; id <= 20; id++) visit(lamp(id));
  return visit;
}

test('an ordinary page has no untested risk', () => {
  expect(warmTab()(lamp(21))).toEqual([]);
});

test('a member that comes, stays and goes is tested once for each', () => {
  const visit = warmTab();
  const shown = (id) => ({ title: `Lamp ${id}` });
  expect(visit(lamp(21, { discount: 5 }), shown(21))).toEqual(['discount is new in its answers']);
  expect(visit(lamp(22, { discount: 5 }), shown(22))).toEqual(['discount is again in its answers']);
  expect(visit(lamp(23, { discount: null }), shown(23))).toEqual(['discount is missing from its answers']);
  expect([visit(lamp(24, { discount: 5 }), shown(24)), visit(lamp(25), shown(25))]).toEqual([[], []]);
});

test('leaving a rare state is tested, although no member goes', () => {
  const visit = warmTab();
  visit(lamp(21, { status: 'sale' }));
  expect(visit(lamp(22))).toEqual(['status has changed']);
});

test('a field that repeats the page before is a risk, unless the answers hold its value', () => {
  const visit = warmTab();
  expect(visit(lamp(21), lamp(20))).toEqual(['item.title is the same as on the page before']);
  expect(visit(lamp(20))).toEqual([]);
});

test('a list that still holds all of the page before is a risk', () => {
  const visit = warmTab();
  visit(lamp(21), lamp(21, { reviews: ['bright'] }));
  expect(visit(lamp(22), lamp(22, { reviews: ['bright', 'heavy'] }))).toEqual([
    'item.reviews is the same as on the page before',
  ]);
});

test('a new shape of URL is tested', () => {
  expect(warmTab()(lamp(21), lamp(21), 'https://shop.test/p/1?variant=2')).toEqual(['its URL has a new shape']);
});

test('a dictionary whose keys are always new stops being tested', () => {
  const visit = warmTab();
  const tested = [...'abcdefghijklmnopqrstuvwxyz'].map((name, id) =>
    visit(lamp(21 + id, { specs: { [name]: 1 } }), lamp(21 + id)),
  );
  expect(tested.filter((risks) => risks.length)).toHaveLength(12);
});

test('the time budget survives one stall and rare losses, but not steady ones', () => {
  const budget = new TimeBudget();
  budget.noteLoad(100);
  budget.lose(60_000);
  for (let page = 1; page <= 1000; page++) budget.lose(page % 20 ? -80 : 400);
  expect(budget.isSpent).toBe(false);
  for (let page = 1; page <= 100; page++) budget.lose(page % 2 ? -80 : 400);
  expect(budget.isSpent).toBe(true);
});

test('a report says the shares, the reason and the hint in one line', () => {
  const pages = { http: 0, api: 0, app: 197, browser: 3 };
  expect(describeWay({ route: 'item', host: 'a.test', way: 'app', reason: 'it is so', hint: 'do this', pages })).toBe(
    'app (200 pages of the route: 98.5% app, 1.5% browser), since it is so. To go faster, do this',
  );
});

test('a page that follows a new write to storage is tested, until that key has shown many values', () => {
  const visit = warmTab();
  const after = (id, key, start, isNew = false) =>
    visit(lamp(id), undefined, undefined, [{ key, start, isNew }]).length;
  expect([21, 22, 23, 24, 25, 26].map((id) => after(id, 'last', `${id}`))).toEqual([1, 1, 1, 1, 1, 0]);
  expect([after(27, 'quantity', '1', true), after(28, 'quantity', '10'), after(29, 'quantity', '10')]).toEqual([
    1, 1, 0,
  ]);
});
