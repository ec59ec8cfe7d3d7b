import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type PostgresServer, startPostgres } from '../../../fixtures/postgres.js';
import { ROOT } from '../../../scripts/project.mjs';
import { postgres } from '../../../src/items/sinks/postgres/postgres.js';
import { incomplete, jsonLines, ok } from '../../support/cli.js';
import { tempFolder, writeSpider } from '../../support/files.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { heldContract } from './held-contract.js';
import { ownTableContract } from './own-table-contract.js';
import { items, sqlContract } from './sql-contract.js';

const task = { taskid: 7, spider: 'shop', params: {} };
const open = [];
let server: PostgresServer;

pg.types.setTypeParser(pg.types.builtins.INT8, Number);
const query = (sql) => server.query(sql);
const rows = (table, columns = '*') => query(`SELECT ${columns} FROM ${table} ORDER BY _id`);
const sink = (options) => open[open.push(postgres({ url: server.url, ...options })) - 1];
const loginAs = (user) => `postgres://${user}:${user}@127.0.0.1:${server.port}/postgres`;
const causesOf = ({ refused }) => refused.map(({ error }) => error);

beforeAll(async () => {
  server = await startPostgres();
  await query('CREATE DOMAIN amount AS numeric(6, 2); CREATE DOMAIN cents AS amount');
});
afterEach(() => Promise.all(open.splice(0).map((made) => made.close())));
afterAll(() => server?.stop());

async function connect() {
  const client = new pg.Client(server.url);
  await client.connect();
  return client;
}

sqlContract({
  sink,
  rows,
  task,
  stat: 'postgres/rows/public',
  connect,
  lockWaits: () => query('SELECT 1 FROM pg_locks WHERE NOT granted'),
  typeOf: async (table, name) => (await rows(table, `pg_typeof(${name})::text AS type`))[0].type,
});

heldContract({ sinkName: 'postgres', url: () => server.url, rows });

ownTableContract({ sink, query, task }, [
  ['numeric(5,-2)', [1200, 1200], 1250],
  ['cents', ['9.5', '9.50'], 9.999],
  ['numeric(6,2)[]', [[1.5, null], '{1.50,NULL}'], [1, [9.999]]],
  ['money', ['$1,200.50', '$1,200.50'], '$9.999'],
  ['real', [12345.67, 12345.67], 16777217, 0.123456789],
  ['double precision', ['0.1', 0.1], 2n ** 53n + 1n, '0.12345678901234567890'],
  ['date', ['March 1, 2024', '2024-03-01'], 'March 1, 2024 11:30 PM', 'yesterday', '20240301T233000'],
  ['timestamp', ['2024-03-01T23:30:00-08:00', '2024-03-02 07:30:00'], '2024-01-02T03:04:05.123456789Z'],
  ['timestamp(0)', ['Fri, 01 Mar 2024 23:30:00 -0800', '2024-03-02 07:30:00'], '2024-01-02T03:04:05.6001Z'],
  ['timestamp[]', [['2024-03-01T23:30+01:00'], '{"2024-03-01 22:30:00"}'], ['03/04/2024']],
  ['timetz(0)', ['10:30+01', '10:30:00+01'], '10:30:00.5+01'],
  ['name', ['a', 'a'], 'a'.repeat(64)],
  ['jsonb', [10n ** 70n + 1n, 10n ** 70n + 1n]],
]);

describe('values and names', () => {
  test.each(['awkward', 'awkward_own'])('in %s, values read back equal, and NUL becomes U+FFFD', async (table) => {
    // A column with a length has the rows sent in another form.
    await query('CREATE TABLE IF NOT EXISTS awkward_own (_id serial, word varchar(9))');
    const plain = {
      text: `'"\\ $1 \\u0000 😀 中文 `,
      long: 'x😀'.repeat(200_000),
      real: 0.1 + 0.2,
      n: -3,
      none: null,
      word: 'NULL',
    };
    const typed = { when: new Date('2024-02-29T23:59:58.123Z'), yes: true, nested: { list: [1, { quote: `"'\\` }] } };
    const nul = (char) => ({ cut: `a${char}b`, deep: { [char]: [`\\${char}`] } });
    const large = { big: 2n ** 64n + 1n, inner: { n: 2n ** 70n } };
    await sink({ table }).write(items({ ...plain, ...typed, ...nul('\0'), ...large }), task);
    expect(await rows(table, `*, "inner" ->> 'n' AS exact, pg_typeof(nested)::text AS type`)).toMatchObject([
      { ...plain, ...typed, ...nul('\ufffd'), big: '18446744073709551617', exact: `${2n ** 70n}`, type: 'jsonb' },
    ]);
  });

  test('quotes, spaces and SQL words stay names', async () => {
    const item = { select: 1, 'a"b': 2, 'two words': 3, $1: 4, "'; --\\": 5, stored: 6, camelCase: 7 };
    await sink({ table: `drop "t".'\\`, key: 'a"b' }).write(items(item, item), task);
    expect(await rows(`"drop ""t"".'\\"`)).toMatchObject([item]);
  });

  test('names that PostgreSQL would cut short or keeps for itself each have one column', async () => {
    const long = (start) => [`${start}a`, `${start}b`];
    const fields = [...long('n'.repeat(63)), ...long('表'.repeat(21)), ...long('😀'.repeat(60))];
    const entries = [...fields, 'name', 'Name', '', 'a\0', 'xmin', 'ctid', '_id', '_key'].map((field, n) => [field, n]);
    for (const order of [entries, entries.toReversed()])
      await sink({ table: 'names' }).write(items(Object.fromEntries(order)), task);
    const stored = (await rows('names')).map((row) => Object.values(row).slice(1));
    expect(stored).toEqual([0, 1].map(() => entries.map(([, n]) => n)));
    await expect(sink({ table: '表'.repeat(22) }).check(task)).rejects.toThrow(/63 bytes/);
  });

  test.runIf(FULL)('a batch may have more values than a statement may have parameters', async () => {
    const wide = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}`, n]));
    const result = await sink({ table: 'wide' }).write(items(...Array(130).fill(wide(600)), wide(1601)), task);
    expect(causesOf(result)).toEqual([expect.stringMatching(/at most 1600 columns/)]);
    expect(await rows('wide', 'f599')).toEqual(Array(130).fill({ f599: 599 }));
  });

  test('a table is in the schema that is named, or else on the search path', async () => {
    await query("CREATE USER ann PASSWORD 'ann'; CREATE SCHEMA AUTHORIZATION ann");
    const batch = items({});
    const places = [
      { table: 'made.{type}-s' },
      { schema: 'a b', table: 'c.d' },
      { url: loginAs('ann'), table: 'hers' },
      {},
    ];
    const stats = await Promise.all(places.map(async (place) => (await sink(place).write(batch, task)).stats));
    const names = ['made.item-s', 'a b.c.d', 'ann.hers', 'public.shop_7'];
    expect(stats).toEqual(names.map((name) => ({ [`postgres/rows/${name}`]: 1 })));
    for (const table of ['made."item-s"', '"a b"."c.d"', 'ann.hers', 'shop_7'])
      expect(await rows(table)).toHaveLength(1);
  });

  test('an item that chooses a table which cannot take it is set aside, and the rest are stored', async () => {
    await query('CREATE VIEW a_view AS SELECT 1 AS n; CREATE UNLOGGED TABLE brief (n int UNIQUE)');
    const bad = ['n'.repeat(64), 'a_view', 'brief', 'brief_n_key', '_crawl_cluster_delivered'];
    const batch = items(...[...bad, 'pg_class'].map((to) => ({ to })));
    const { refused, stats } = await sink({ table: ({ to }) => to }).write(batch, task);
    expect(refused.map(({ id }) => id).sort()).toEqual(batch.slice(0, -1).map(({ id }) => id));
    expect(stats).toEqual({ 'postgres/rows/public.pg_class': 1 });
    await expect(sink({ table: 'brief' }).check(task)).rejects.toThrow(/SET LOGGED/);
  });

  test('an index that needs its column to keep its type sets aside only the item that does not fit', async () => {
    const out = sink({ table: 'indexed' });
    await out.write(items({ tags: ['a'], price: 1 }), task);
    await query('CREATE INDEX ON indexed USING gin (tags); CREATE INDEX ON indexed (_id) WHERE price > 0');
    const { refused } = await out.write(items({ tags: 'a' }, { price: 'none' }, { price: 2 }), task);
    expect([refused.length, await rows('indexed', 'price')]).toEqual([2, [{ price: 1 }, { price: 2 }]]);
  });

  test('a view keeps its column from widening, which sets aside only the items that need that', async () => {
    const out = sink({ table: 'viewed' });
    await out.write(items({ n: 1, note: null }), task);
    await query('CREATE VIEW viewer AS SELECT * FROM viewed');
    expect(causesOf(await out.write(items({ n: 'two' }, { n: 3, note: 'c' }), task))).toEqual([
      expect.stringMatching(/used by a view/),
    ]);
    expect(await rows('viewed', 'n, note')).toMatchObject([{ n: 1 }, { n: 3, note: 'c' }]);
  });
});

describe("a user's table", () => {
  test('values take its types and defaults, and refused rows arrive once when retried', async () => {
    await query(`CREATE TABLE own (_id serial, title varchar(3) NOT NULL, n int DEFAULT 5, seen timestamp, tags text[],
      extra jsonb, price numeric(6, 2) CHECK (price > 0))`);
    const good = { Title: 'a', seen: new Date('2024-01-02T03:04:05Z'), tags: ['x', 'y,"'], extra: '1', price: '9.50' };
    const batch = items(good, { Title: 'too long' }, { Title: 'b', n: 1.5 }, { Title: 'c', n: null }, { Title: 'd' });
    expect(causesOf(await sink({ table: 'own' }).write([...batch, ...items({ Title: 'e', price: 0 })], task))).toEqual(
      [/too long/, /whole number/, /check constraint/].map((cause) => expect.stringMatching(cause)),
    );
    await query('ALTER TABLE own ALTER title TYPE text, ALTER n TYPE real');
    await sink({ table: 'own' }).write(batch, task);
    const stored = await rows('own', 'title, n, seen::text, tags, extra, price');
    expect(stored.map(({ title, n }) => `${title} ${n}`)).toEqual(['a 5', 'c null', 'd 5', 'too long 5', 'b 1.5']);
    expect(stored[0]).toMatchObject({ seen: '2024-01-02 03:04:05', tags: good.tags, extra: '1', price: '9.50' });
  });

  test.each([
    ['folded', 'text COLLATE loose', ['Ab', 'áB']],
    ['caseless', 'citext', ['Ab']],
  ])('in the table %s, no key overwrites the row of another', async (table, type, rivals) => {
    await query(`CREATE EXTENSION IF NOT EXISTS citext;
      CREATE COLLATION IF NOT EXISTS loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
      CREATE TABLE ${table} (sku ${type}, size numeric, n int, UNIQUE (sku, size)); INSERT INTO ${table} VALUES ('aB', 1.50)`);
    const batch = items(...['aB', 'aB', ...rivals].map((sku, n) => ({ sku, size: 1.5, n })));
    expect(causesOf(await sink({ table, key: ['sku', 'size'] }).write(batch, task))).toEqual(
      rivals.map((key) => expect.stringContaining(`the key ["${key}","1.5"] would overwrite`)),
    );
    expect(await query(`SELECT sku, n FROM ${table}`)).toEqual([{ sku: 'aB', n: 1 }]);
  });

  test("a policy, or a trigger's own state, rejects one row, and a broken trigger none", async () => {
    await query(`CREATE USER guest PASSWORD 'guest'; CREATE SCHEMA AUTHORIZATION guest; CREATE TABLE guest.t (state text);
      GRANT ALL ON guest.t TO guest; ALTER TABLE guest.t ENABLE ROW LEVEL SECURITY;
      CREATE POLICY open ON guest.t USING (true) WITH CHECK (state <> 'shut');
      CREATE FUNCTION raiser() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF NEW.state = 'broken' THEN DELETE FROM absent; END IF;
        IF length(NEW.state) = 5 THEN RAISE 'raised' USING ERRCODE = NEW.state; END IF; RETURN NEW; END $$;
      CREATE TRIGGER raiser BEFORE INSERT ON guest.t FOR EACH ROW EXECUTE FUNCTION raiser()`);
    const states = ['U0001', '42501', '42P01', '40001', '55000'];
    const out = sink({ url: loginAs('guest'), table: 't' });
    const batch = items(...['a', 'shut', ...states, 'b'].map((state) => ({ state })));
    expect(causesOf(await out.write(batch, task))).toEqual([
      expect.stringMatching(/row-level security/),
      ...states.map(() => 'raised'),
    ]);
    expect(await query('SELECT state FROM guest.t')).toEqual([{ state: 'a' }, { state: 'b' }]);
    await expect(out.write(items({ state: 'broken' }), task)).rejects.toThrow(/"absent" does not exist/);
  });

  test("a second login in a schema keeps a ledger of its own, even once it may use the first's", async () => {
    await sink({ table: 'firsts' }).write(items({ n: 1 }), task);
    await query("CREATE USER second PASSWORD 'second'; GRANT ALL ON SCHEMA public TO second");
    const batch = items({ n: 2 });
    await sink({ url: loginAs('second'), table: 'seconds' }).write(batch, task);
    await query('GRANT ALL ON _crawl_cluster_delivered TO second');
    await sink({ url: loginAs('second'), table: 'seconds' }).write(batch, task);
    expect(await query('SELECT n::int FROM seconds')).toEqual([{ n: 2 }]);
  });

  test('a key uses its unique index', async () => {
    await query(`CREATE TABLE stock (sku int, shop text, n int, note text DEFAULT 'mine', UNIQUE (shop, sku) INCLUDE (n))
      PARTITION BY LIST (shop); CREATE TABLE stock_all PARTITION OF stock DEFAULT`);
    const batch = items(
      { sku: '1', shop: 'a', n: 1 },
      { sku: 1, shop: 'a', n: 3, note: 'mine' },
      { sku: '1', shop: 'a', n: 2 },
    );
    expect((await sink({ table: 'stock', key: ['sku', 'shop'] }).write(batch, task)).refused).toEqual([]);
    expect(await query('SELECT * FROM stock')).toEqual([{ sku: 1, shop: 'a', n: 2, note: 'mine' }]);
    await expect(sink({ table: 'stock', key: 'sku' }).check(task)).rejects.toThrow(/no unique index/);
  });
});

describe('logins and outages', () => {
  test('check names what is wrong and its fix, and changes nothing', async () => {
    await query("CREATE USER clerk PASSWORD 'clerk'; CREATE TABLE shut (n int)");
    const faults: [object, RegExp][] = [
      [{ url: loginAs('clerk'), table: 'fresh' }, /GRANT CREATE ON SCHEMA "public"/],
      [{ url: loginAs('clerk'), table: 'shut' }, /GRANT INSERT ON TABLE "public"."shut"/],
      [{ url: loginAs('clerk'), schema: 'absent', table: '{type}' }, /GRANT CREATE ON DATABASE "postgres"/],
      [{ url: loginAs('stranger') }, /authentication failed.*correct the url's user and password/],
      [{ url: `${server.url}x` }, /"postgresx" does not exist; make it with CREATE DATABASE/],
      [{ url: `${server.url}?ssl_mode=require` }, /did you mean "sslmode"/],
      [{ url: `${server.url}?sslmode=require` }, /does not support SSL/],
    ];
    for (const [options, message] of faults) await expect(sink(options).check(task)).rejects.toThrow(message);
    for (const url of [
      server.url,
      '<secret:URL>',
      server.url.replace(/@.*/, `@/postgres?host=${server.socketFolder}&port=${server.port}`),
    ])
      await sink({ url, schema: 'absent' }).check(task);
    expect(await query("SELECT to_regnamespace('absent') AS made")).toEqual([{ made: null }]);
    expect(() => sink({ url: 'mysql://u:hunter22@h/d' })).toThrow(
      /^postgres\(\): url: expected postgres:(?!.*hunter22)/,
    );
  });

  test("a plus in the URL's query is a plus", async () => {
    await query(`CREATE USER "a+b" SUPERUSER PASSWORD 'c+d e'; CREATE SCHEMA "f+g"`);
    const url = `postgres://127.0.0.1:${server.port}/postgres?user=a+b&password=c+d%20e&options=-c%20search_path=f+g`;
    expect((await sink({ url }).write(items({}), task)).stats).toEqual({ 'postgres/rows/f+g.shop_7': 1 });
  });

  test('a write that is aborted while it waits for a lock ends at once, and stores nothing', async () => {
    const out = sink({ table: 'aborted', key: 'k' });
    await out.write(items({ k: 1, v: 'first' }), task);
    const rival = await connect();
    onTestFinished(() => rival.end());
    await rival.query('BEGIN; SELECT * FROM aborted FOR UPDATE');
    const waiting = () => query('SELECT 1 FROM pg_locks WHERE NOT granted');
    const abort = new AbortController();
    const write = out.write(items({ k: 1, v: 'old' }), { ...task, signal: abort.signal });
    await expect.poll(waiting).toHaveLength(1);
    abort.abort(new Error('too slow'));
    await expect(write).rejects.toThrow('too slow');
    await rival.query('COMMIT');
    await expect.poll(waiting).toHaveLength(0);
    expect(await query('SELECT v FROM aborted FOR UPDATE')).toEqual([{ v: 'first' }]);
  });

  test('the ledger forgets only ids older than 30 days', async () => {
    await sink({ table: 'pruned' }).write(items({}), task);
    await query(
      "INSERT INTO _crawl_cluster_delivered SELECT 0, d, now() - d * '1 day'::interval FROM unnest('{29,31}'::int[]) d",
    );
    await sink({ table: 'pruned' }).write(items({}), task);
    expect(await query('SELECT item FROM _crawl_cluster_delivered WHERE target = 0')).toEqual([{ item: 29 }]);
  });

  test('items outlast a crash of the server', async () => {
    const [out, batch] = [sink({ table: 'outage' }), items({ n: 1 }, { n: 2 })];
    await out.write(batch.slice(0, 1), task);
    await server.halt();
    await expect(out.write(batch, task)).rejects.toThrow(/^PostgreSQL at 127.0.0.1:\d+: /);
    await expect(out.check(task)).rejects.toThrow(/start the server/);
    await server.resume();
    await out.write(batch, task);
    expect(await rows('outage', 'n')).toEqual([{ n: 1 }, { n: 2 }]);
  });

  test('the built command line makes the table and writes to it', async () => {
    const site = await serve(() => '');
    const spider = writeSpider(`import { postgres } from 'crawl-cluster';
      export default { name: 'first', mode: 'static', startUrls: ['${site.url}'], sinks: [postgres({ url: '${server.url}' })],
        routes: { page: { handle: ({ emit }) => emit({ n: 1 }) } } };`);
    await ok(['run', spider]);
    expect(await rows('first_local', 'n')).toEqual([{ n: 1 }]);
  });

  test("a site's ids are exact keys, and the run counts the items that have none as failed", async () => {
    const ids = ['9007199254740992', '9007199254740993', '18446744073709551617'];
    const site = await serve(() => `[${['1', ...ids, '""', '""']}]`);
    const spider = writeSpider(`import { postgres } from 'crawl-cluster';
      export default { name: 'ids', mode: 'static', startUrls: ['${site.url}'], itemKey: ['id'],
        sinks: [postgres({ url: '${server.url}', key: 'id' })],
        routes: { page: { handle({ response, emit }) { for (const id of response.json()) emit({ id }); } } } };`);
    const { stdout, stderr } = await incomplete(['run', spider]);
    expect(await rows('ids_local', 'id::text')).toEqual(['1', ...ids].map((id) => ({ id })));
    expect(jsonLines(stdout)).toHaveLength(6);
    expect(stderr).toMatch(/missing or blank.*6 items, 2 failed/s);
  });

  test.runIf(FULL)(
    "a new state folder keeps clear of task 1's table, and one from an earlier release keeps that table",
    async () => {
      const site = await serve(() => '');
      const spider = writeSpider(`import { postgres } from 'crawl-cluster';
      export default { name: 'released', mode: 'static', startUrls: ['${site.url}'], politeness: { robots: false },
        middleware: [() => fetch('${site.url}')], sinks: [postgres({ url: '${server.url}' })],
        routes: { list: { list: true, handle: ({ emit }) => emit({ n: 0 }) }, product: { handle: ({ emit }) => emit({ n: 0 }) } } };`);
      const [fresh, old] = [tempFolder(), tempFolder()];
      const { journal } = JSON.parse(readFileSync(join(ROOT, 'fixtures/released/0.1.0/state-folder.json'), 'utf8'));
      writeFileSync(join(old, 'journal.jsonl'), `${journal.join('\n')}\n`);
      for (const folder of [fresh, fresh, old]) await ok(['run', spider, '--state', folder]);
      expect(await rows('released_local')).toHaveLength(2);
      expect(await query('SELECT 1 FROM released_1 WHERE n = 0')).toHaveLength(10);
    },
  );
});
