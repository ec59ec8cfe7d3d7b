// What every SQL sink does, whatever its database.
import { describe, expect, onTestFinished, test } from 'vitest';
import { serialise } from '../../../src/items/pipeline/serialise.js';

let lastId = 9_000_000_000_000_000_000n;

export const parsed = (value) => (typeof value === 'string' ? JSON.parse(value) : value);
export const items = (...all) =>
  all.map(({ __mysql__: to, ...data }) => ({
    id: String(++lastId),
    type: 'item',
    run: 1,
    json: serialise(data, 2 ** 30),
    data,
    to: JSON.stringify(to),
  }));
const many = (count, make) => items(...Array.from({ length: count }, (_, n) => make(n)));

/**
 * `rows` reads a table in the order of `_id`. `stat` is the start of the name of a table's stat. `lockWaits` lists the
 * clients that wait for a table's lock.
 */
export function sqlContract({ sink, rows, task, stat, connect, lockWaits, typeOf }) {
  const column = async (table, name) => (await rows(table, name)).map((row) => row[name]);

  describe('columns', () => {
    test('a new field or type in item 1,000 loses nothing', async () => {
      const out = sink({ table: 'late' });
      const at = '2024-01-02T03:04:05.000Z';
      await out.write(
        many(999, () => ({ a: 1, b: 2, c: true, d: at, e: [1], f: null, g: 2n ** 60n + 1n, h: 5 })),
        task,
      );
      const last = { a: 1.5, b: 'two', c: '1', d: 'soon', e: 'none', f: 4, extra: 'new' };
      expect((await out.write(items({ ...last, g: 0.5, h: 2n ** 60n + 1n }), task)).refused).toEqual([]);
      const all = await rows('late');
      expect(all[0]).toMatchObject({ a: 1, b: '2', c: 'true', d: at, e: '[1]', f: null, g: '1152921504606846977' });
      expect(all[999]).toMatchObject({ ...last, g: '0.5', h: '1152921504606846977' });
    });

    test('numbers that become text are spelt as in JSON', async () => {
      const large = [1234567890123456, 1234567890123456.5, 1e15, -9007199254740991, 1e21, -1.5e300];
      const small = [
        0,
        100,
        0.1 + 0.2,
        0.00001,
        0.000001,
        1e-7,
        -1.25e-7,
        1.2345678901234567e-14,
        1e-15,
        1e-16,
        5e-324,
      ];
      const out = sink({ table: 'respelt' });
      await out.write(items(...[...large, ...small, null].map((n) => ({ n }))), task);
      await out.write(items({ n: '1e5' }), task);
      expect(await column('respelt', 'n')).toEqual([...[...large, ...small].map(String), null, '1e5']);
    });

    test('a large integer is exact as a value, inside one and as a key, whatever its column began with', async () => {
      const large = [
        2n ** 53n + 1n,
        2n ** 53n + 2n,
        -(2n ** 63n) - 1n,
        2n ** 64n + 1n,
        10n ** 64n + 1n,
        10n ** 70n + 1n,
      ];
      for (const [at, first] of [7, 7.5, null, 8n].entries()) {
        const [table, all] = [`large_${at}`, [first, ...large]];
        const out = sink({ table, key: 'k' });
        for (const [count, n] of all.entries()) {
          const item = { k: n ?? 0, n, list: [n], map: { n } };
          expect((await out.write(items(item, item), task)).refused).toEqual([]);
          const stored = await rows(table, "CONCAT(k, ' ', COALESCE(CONCAT(n), ''), ' ', list, map) AS text");
          expect(stored.map(({ text }) => text.replace(': ', ':'))).toEqual(
            all.slice(0, count + 1).map((n) => `${n ?? 0} ${n ?? ''} [${n}]{"n":${n}}`),
          );
        }
      }
    });

    test('workers add and widen columns at once', async () => {
      const values = [1, 2.5, true, 'text', '2024-01-02T03:04:05.000Z', 9];
      await Promise.all(
        values.map(async (value, n) => {
          const out = sink({ table: 'race' });
          for (const round of [0, 1]) await out.write(items({ value, [`own${n}_${round}`]: n }), task);
        }),
      );
      expect((await column('race', 'value')).sort()).toEqual([...values, ...values].map(String).sort());
    });

    test('ISO dates get typed columns, and keep their values when a later one does not fit', async () => {
      const dates = { day: '2024-03-01', local: '2024-03-01T09:30:00', utc: '2024-03-01T09:30:00Z' };
      const out = sink({ table: 'days' });
      await out.write(items({ day: null }), task);
      await out.write(items({ ...dates, zoned: '2024-03-01T00:30:00+01:00', wrong: '2024-02-30' }), task);
      expect(await typeOf('days', 'day')).toBe('date');
      for (const name of ['local', 'utc', 'zoned']) expect(await typeOf('days', name)).toMatch(/^(timestamp|datetime)/);
      expect(await typeOf('days', 'wrong')).toMatch(/text/);
      const later = { day: dates.local, local: dates.utc, utc: 'soon', zoned: dates.day };
      await out.write(items(later), task);
      expect(await rows('days')).toMatchObject([{ day: null }, { ...dates, zoned: '2024-02-29T23:30:00Z' }, later]);
    });

    test('half of a surrogate pair is stored as U+FFFD, at any depth', async () => {
      const item = (half) => ({ text: `a${half}`, tags: [`a${half}`, '😀', '\\ud83d'], map: { [half]: `\\${half}` } });
      const { refused } = await sink({ table: 'halves' }).write(items(item('\ud83d'), item('\ude00')), task);
      expect(refused).toEqual([]);
      const stored = (await rows('halves')).map(({ text, tags, map }) => ({
        text,
        tags: parsed(tags),
        map: parsed(map),
      }));
      expect(stored).toEqual([item('\ufffd'), item('\ufffd')]);
    });

    test('the change columns keep when a row was first seen, changed and removed', async () => {
      const at = (day) => `2024-01-0${day}T00:00:00.000Z`;
      const change = (day, item, before) =>
        items({}).map((record) => ({ ...record, change: { type: 'item', at: at(day), item, before } }));
      const out = sink({ table: 'dated', key: 'k', changeColumns: true });
      await out.write([...change(1, { k: 1, v: 1 }, null), ...change(2, { k: 1, v: 2 }, null)], task);
      expect(await typeOf('dated', 'removed_at')).toBe(await typeOf('dated', 'first_seen_at'));
      await out.write(change(3, null, { k: 1, v: 2 }), task);
      const [first_seen_at, last_changed_at, removed_at] = [1, 2, 3].map((day) => new Date(at(day)));
      expect(await rows('dated')).toMatchObject([{ v: 2, first_seen_at, last_changed_at, removed_at }]);
    });

    test('the columns of a change have their types before anything has changed', async () => {
      await sink({ table: 'history', changes: true }).write(items({ item: { n: 1 }, before: null }), task);
      expect(await typeOf('history', 'before')).toBe(await typeOf('history', 'item'));
    });

    test('a table that is being backed up gets its column later, and its readers go on meanwhile', async () => {
      const out = sink({ table: 'dumped' });
      await out.write(items({ n: 1 }), task);
      const backup = await connect();
      onTestFinished(() => backup.end());
      await backup.query('BEGIN');
      await backup.query('SELECT * FROM dumped');
      const write = out.write(items({ n: 2, added: true }), task);
      await expect.poll(lockWaits).toHaveLength(1);
      expect(await column('dumped', 'n')).toEqual([1]);
      await backup.query('COMMIT');
      expect((await write).refused).toEqual([]);
      expect(await column('dumped', 'n')).toEqual([1, 2]);
    });
  });

  describe('keys', () => {
    test('keys that differ by case, by a space or at character 2,000 are distinct', async () => {
      const keys = ['Ab', 'ab', 'ab ', `${'k'.repeat(1999)}a`, `${'k'.repeat(1999)}b`];
      const out = sink({ table: 'distinct_keys', key: ['k'] });
      for (const v of [1, 2]) await out.write(items(...keys.map((k) => ({ k, v }))), task);
      expect(await rows('distinct_keys', 'k, v')).toEqual(keys.map((k) => ({ k, v: 2 })));
    });

    test('an item with a blank key is rejected, and merges with no other', async () => {
      const batch = items(...['a', '', '', ' \n', '\u00a0', [], 0].map((k, n) => ({ shop: 1, k, n })));
      const { refused } = await sink({ table: 'blank_keys', key: ['shop', 'k'] }).write(batch, task);
      const error = expect.stringMatching(/key field "k" is missing or blank/);
      expect(refused).toEqual(batch.slice(1, -1).map(({ id }) => ({ id, error })));
      expect(await column('blank_keys', 'n')).toEqual([0, 6]);
    });

    test('an upsert sets the fields that it has, in order, and an old batch does not undo it', async () => {
      const out = sink({ table: 'merged', key: 'k' });
      const old = items({ k: 1, a: 1, b: 1, c: 1 });
      await out.write(old, task);
      const batch = items({ k: 1, a: 2 }, { k: 1, a: 3, b: null }, { k: 1, a: 4 }, { a: 5 });
      expect((await out.write(batch, task)).refused).toEqual([
        { id: batch[3].id, error: expect.stringMatching(/key field "k"/) },
      ]);
      await out.write(old, task);
      expect(await rows('merged', 'a, b, c')).toEqual([{ a: 4, b: null, c: 1 }]);
    });
  });

  describe('repeats', () => {
    test.each([undefined, 'n'])(
      'repeated, overlapping and concurrent batches add nothing, with key %s',
      async (key) => {
        const table = `once_${key}`;
        const batch = many(300, (n) => ({ n }));
        const parts = [batch, batch.slice(100), batch.toReversed(), batch.slice(0, 200)];
        await Promise.all(parts.map((part) => sink({ table, key }).write(part, task)));
        const again = await sink({ table, key }).write(batch, task);
        expect(again).toEqual({ refused: [], stats: { [`${stat}.${table}`]: 300 } });
        expect(await rows(table)).toHaveLength(300);
      },
    );

    test('two sinks each store the same item', async () => {
      const batch = items({ n: 1 });
      for (const table of ['left_copy', 'right_copy']) await sink({ table }).write(batch, task);
      expect(await column('right_copy', 'n')).toEqual([1]);
    });
  });
}
