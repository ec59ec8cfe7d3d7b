import { randomBytes } from 'node:crypto';
import { createConnection } from 'mysql2/promise';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { type MysqlServer, queryMysql, startMysql } from '../../../fixtures/mysql.js';
import { freePort } from '../../../fixtures/ports.js';
import { mysql, mysqlPerItem } from '../../../src/items/sinks/mysql/mysql.js';
import { MAX_OUTAGE_MS } from '../../../src/items/sinks/sql/batch-router.js';
import { SqlPools } from '../../../src/items/sinks/sql/pools.js';
import { ok } from '../../support/cli.js';
import { writeSpider } from '../../support/files.js';
import { serve } from '../../support/sites.js';
import { heldContract } from './held-contract.js';
import { ownTableContract } from './own-table-contract.js';
import { items, parsed, sqlContract } from './sql-contract.js';

const db = `sink_${randomBytes(4).toString('hex')}`;
const task = { taskid: 7, spider: db, params: {} };
const given = process.env.CRAWL_CLUSTER_TEST_MYSQL;
const open = [];
let server: MysqlServer | undefined;
let base: URL;

const urlOf = (database) => new URL(`/${database}${base.search}`, base).href;
const query = (sql, values?) => queryMysql(urlOf(db), sql, values);
const rows = (table, columns = '*') => query(`SELECT ${columns} FROM ${table} ORDER BY _id`);
const column = async (table, name) => (await rows(table, name)).map((row) => row[name]);
const closing = (made) => open[open.push(made) - 1];
const sink = (options) => closing(mysql({ url: urlOf(db), ...options }));
/** For the tests that halt a server or depend on its settings. */
async function ownServer() {
  server ??= await startMysql(['--max-allowed-packet=4M', '--skip-ssl']);
  return server;
}

beforeAll(async () => {
  base = new URL(given || (await ownServer()).url);
  await queryMysql(urlOf(''), `CREATE DATABASE ${db} CHARACTER SET utf8mb4`);
});
afterEach(() => Promise.all(open.splice(0).map((made) => made.close())));
afterAll(async () => {
  await server?.stop();
  if (!given) return;
  for (const sql of [`DATABASE ${db}`, `DATABASE IF EXISTS ${db}_new`, `TABLE IF EXISTS crawl_cluster.${db}_7`]) {
    await queryMysql(urlOf(''), `DROP ${sql}`);
  }
});

sqlContract({
  sink,
  rows,
  task,
  stat: `mysql/rows/${db}`,
  connect: () => createConnection(urlOf(db)),
  lockWaits: () => query("SELECT 1 FROM information_schema.processlist WHERE state LIKE '%metadata lock'"),
  typeOf: async (table, name) => (await query(`SHOW COLUMNS FROM ${table} LIKE ?`, [name]))[0].Type,
});

heldContract({ sinkName: 'mysql', url: () => urlOf(db), rows });

ownTableContract({ sink, query, task }, [
  ['INT', ['9.00', 9], '9.4', '0x1A'],
  ['FLOAT', [19.99, 19.99], 12345.67, 1234567],
  ['FLOAT(10,2)', [12345.67, 12345.67], 1.005, 12345678.91],
  ['DOUBLE(10,2)', ['9.50', '9.50'], 9.999],
  ['DOUBLE', ['0.1', 0.1], 2n ** 53n + 1n, '0.12345678901234567890'],
  ['YEAR', [2024, 2024], 24, 2024.5],
  ['DATETIME', ['2024-03-01T23:30:00-08:00', '2024-03-02 07:30:00'], '2024-01-02T03:04:05.6001Z', 1701011200],
  ['DATETIME', [new Date('2024-01-02T03:04:05.400Z'), '2024-01-02 03:04:05']],
  ['DATETIME(3)', ['2024-03-01 05:30:00.25+0530', '2024-03-01 00:00:00.250'], '2024-01-02 03:04:05.1234'],
  ['TIMESTAMP NULL', ['2024/3/1 9:05Z', '2024-03-01 09:05:00'], '25.04.24', '2024-02-30T10:00+01:00'],
  ['TINYTEXT', ['a ', 'a '], `${'a'.repeat(255)} `],
  ["ENUM('red', 'it''s', '7')", ["it's", "it's"], 'RED', 'red ', 1],
  ["SET('a', 'b')", ['a,b', 'a,b'], 'A', 3],
]);

describe('values and names', () => {
  test('awkward values read back equal, in typed columns', async () => {
    const plain = { text: `'"\\ ? \0 😀 中文 `, long: 'x😀'.repeat(200_000), real: 0.1 + 0.2, n: -3, none: null };
    const nested = { list: [1, { quote: `"'\\😀` }] };
    const when = new Date('2024-02-29T23:59:58.123Z');
    const large = { big: 2n ** 64n + 1n, inner: { n: 2n ** 70n }, digits: ':12345678901234567890' };
    await sink({ table: 'awkward' }).write(items({ ...plain, ...large, nested, when, yes: true }), task);
    const [row] = await rows('awkward');
    expect(row).toMatchObject({ ...plain, when, yes: 1, big: '18446744073709551617', digits: large.digits });
    expect(row.inner).toBe('{"n":1180591620717411303424}');
    expect(parsed(row.nested)).toEqual(nested);
  });

  test('backticks, spaces and SQL words stay names', async () => {
    const item = { select: 1, 'a`b': 2, 'two words': 3, 'a.b?': 4, "'; --": 5 };
    await sink({ table: 'drop `t`.?', key: 'a`b' }).write(items(item), task);
    expect(await rows('`drop ``t``.?`')).toMatchObject([item]);
  });

  test('names that MySQL cannot hold each keep one column', async () => {
    const long = 'n'.repeat(2000);
    const fields = ['name', 'Name', 'é', 'e', '😀', '😁', '', 'end ', `${long}a`, `${long}b`, '_id', '_key'];
    const entries = fields.map((field, n) => [field, n + 100]);
    await sink({ table: 'names' }).write(items(Object.fromEntries(entries)), task);
    await sink({ table: 'names' }).write(items(Object.fromEntries(entries.toReversed())), task);
    const stored = (await rows('names')).map((row) => Object.values(row).slice(1));
    expect(stored).toEqual([0, 1].map(() => entries.map(([, n]) => n)));
  });

  test('the table comes from a template or a function, in a database that is made', async () => {
    const made = await sink({ url: urlOf(`${db}_new`), table: '{type}_{taskid}' }).write(items({}), task);
    expect(made.stats).toEqual({ [`mysql/rows/${db}_new.item_7`]: 1 });
    const chosen = await sink({ table: ({ to }) => to }).write(items({ to: 'one' }, { to: '😀' }, {}), task);
    expect(chosen.stats).toEqual({ [`mysql/rows/${db}.one`]: 1 });
    expect(chosen.refused).toHaveLength(2);
  });

  test('an item that chooses a table which cannot take it is set aside, and the rest are stored', async () => {
    await query('CREATE VIEW a_view AS SELECT 1 AS n');
    await query('CREATE TABLE no_transactions (n INT) ENGINE=MyISAM');
    const bad = ['表'.repeat(60), 'a_view', 'no_transactions', '_crawl_cluster_delivered'];
    const [{ version }] = await query('SELECT VERSION() AS version');
    if (version.includes('MariaDB')) bad.push('#mysql50#a/b');
    const good = '表'.repeat(50);
    for (const table of [({ to }) => to, '{type}']) {
      const batch = items(...[...bad, good].map((to) => ({ to }))).map((item) => ({ ...item, type: item.data.to }));
      const { refused, stats } = await sink({ table }).write(batch, task);
      expect(refused.map(({ id }) => id).sort()).toEqual(batch.slice(0, -1).map(({ id }) => id));
      expect(stats).toEqual({ [`mysql/rows/${db}.${good}`]: 1 });
    }
    await expect(sink({ table: 'no_transactions' }).write(items({ n: 1 }), task)).rejects.toThrow(/InnoDB/);
    await expect(sink({ table: bad[0] }).check(task)).rejects.toThrow(/too long/);
  });

  test.each([
    ['表'.repeat(50), 'a'],
    ['-'.repeat(50), '_'],
    ['。'.repeat(44) + 'я'.repeat(10), '1'],
  ])('%s%s is the longest name that fits a file', async (start, last) => {
    const batch = items({ to: start + last }, { to: start + last + last });
    const { refused } = await sink({ table: ({ to }) => to }).write(batch, task);
    expect(refused).toEqual([{ id: batch[1].id, error: expect.stringMatching(/too long for the name.*shorten it/) }]);
  });

  test('a table that the login may not use sets aside the items that chose it, and a denied ledger does not', async () => {
    const own = await ownServer();
    await sink({ url: `${own.url}/granted`, table: 'open' }).write(items({ to: 'open' }), task);
    await own.query("GRANT SELECT, INSERT ON granted.open TO porter IDENTIFIED BY 'porter'");
    const out = sink({ url: `mysql://porter:porter@127.0.0.1:${own.port}/granted`, table: ({ to }) => to });
    const batch = items({ to: 'shut' }, { to: 'open' });
    await expect(out.write(batch, task)).rejects.toThrow(/denied.*_crawl_cluster_delivered/);
    await own.query('GRANT SELECT, INSERT ON granted._crawl_cluster_delivered TO porter');
    expect(await out.write(batch, task)).toEqual({
      refused: [{ id: batch[0].id, error: expect.stringMatching(/denied.*shut/) }],
      stats: { 'mysql/rows/granted.open': 1 },
    });
  });
});

describe('exactly once', () => {
  test('a write that is aborted while it waits for a lock ends at once, and stores nothing', async () => {
    const out = sink({ table: 'aborted', key: 'k' });
    await out.write(items({ k: 1, v: 'first' }), task);
    const rival = await createConnection(urlOf(db));
    onTestFinished(() => rival.end());
    await rival.query('BEGIN');
    await rival.query('SELECT * FROM aborted FOR UPDATE');
    const waiting = () => query("SELECT 1 FROM information_schema.processlist WHERE info LIKE 'INSERT%aborted%'");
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
    await sink({ table: 'pruned' }).write(items({ n: 1 }), task);
    await query(
      'INSERT INTO _crawl_cluster_delivered VALUES (0, 31, NOW() - INTERVAL 31 DAY), (0, 29, NOW() - INTERVAL 29 DAY)',
    );
    await sink({ table: 'pruned' }).write(items({ n: 2 }), task);
    expect(await query('SELECT item FROM _crawl_cluster_delivered WHERE target = 0')).toEqual([{ item: 29 }]);
  });
});

describe("a user's table", () => {
  test('refused rows are set aside with their causes, and arrive once when retried', async () => {
    await query('CREATE TABLE own (_id SERIAL, Title VARCHAR(3) NOT NULL, n INT, seen DATETIME)');
    const seen = new Date('2024-01-02T03:04:05Z');
    const batch = items(
      { title: 'a', seen },
      { title: 'too long' },
      { title: 'b', n: 1.5 },
      { n: 1 },
      { title: 'c', more: 1 },
    );
    const { refused, stats } = await sink({ table: 'own' }).write(batch, task);
    const causes = [/too long/, /whole number/, /default value/];
    expect(refused).toEqual(causes.map((cause, n) => ({ id: batch[n + 1].id, error: expect.stringMatching(cause) })));
    expect(stats).toEqual({ [`mysql/rows/${db}.own`]: 2 });
    await query('ALTER TABLE own MODIFY Title TEXT, MODIFY n DOUBLE');
    await sink({ table: 'own' }).write(batch, task);
    expect(await column('own', 'Title')).toEqual(['a', 'c', 'too long', 'b', null]);
    expect((await rows('own')).slice(0, 2)).toMatchObject([{ seen }, { more: 1 }]);
  });

  test.each([
    ['folded', 'VARCHAR(9) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci, UNIQUE (sku)', ['Ab', 'áB', 'aB ']],
    ['prefixed', 'TEXT, UNIQUE (sku(2))', ['aBc']],
    ['rivalled', 'VARCHAR(9) UNIQUE, UNIQUE (shop)', ['other']],
  ])('in the table %s, no key overwrites the row of another', async (table, sku, rivals) => {
    await query(`CREATE TABLE ${table} (n INT, shop INT, sku ${sku})`);
    const batch = items(...['aB', 'aB', ...rivals].map((sku, n) => ({ sku, shop: 1, n })));
    const { refused } = await sink({ table, key: 'sku' }).write(batch, task);
    expect(refused.map(({ error }) => error)).toEqual(
      rivals.map((key) => expect.stringContaining(`the key ["${key}"] would overwrite`)),
    );
    expect(await query(`SELECT sku, n FROM ${table}`)).toEqual([{ sku: 'aB', n: 1 }]);
  });

  test("an index that the user adds to the sink's table lets no item overwrite another", async () => {
    const out = sink({ table: 'barcoded', key: 'sku' });
    await out.write(items({ sku: 'a', ean: 1 }), task);
    await query('CREATE UNIQUE INDEX ean ON barcoded (ean)');
    expect((await out.write(items({ sku: 'b', ean: 1 }), task)).refused).toHaveLength(1);
    expect(await column('barcoded', 'sku')).toEqual(['a']);
  });

  test('an id of 0 is kept, and an integer that JSON would round is exact or rejected', async () => {
    await query('CREATE TABLE counted (id INT AUTO_INCREMENT PRIMARY KEY, doc JSON)');
    const large = 2n ** 70n + 1n;
    const batch = items({ id: 0, doc: [1] }, { id: 1, doc: large }, { id: 2, doc: [large] });
    const { refused } = await sink({ table: 'counted', key: 'id' }).write(batch, task);
    const stored = await query("SELECT CONCAT(id, ' ', doc) AS text FROM counted ORDER BY id");
    expect(stored.map(({ text }) => text)).toEqual(
      refused.length ? ['0 [1]'] : ['0 [1]', `1 ${large}`, `2 [${large}]`],
    );
  });

  test("a trigger's own state or number rejects one row", async () => {
    await query('CREATE TABLE signalled (n INT)');
    await query(`CREATE TRIGGER signaller BEFORE INSERT ON signalled FOR EACH ROW CASE NEW.n
      WHEN 1 THEN SIGNAL SQLSTATE '99001' SET MYSQL_ERRNO = 5001; WHEN 2 THEN SIGNAL SQLSTATE '02000';
      WHEN 3 THEN SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 30001; ELSE BEGIN END; END CASE`);
    const { refused } = await sink({ table: 'signalled' }).write(items(...[0, 1, 2, 3, 4].map((n) => ({ n }))), task);
    expect([refused.length, await query('SELECT n FROM signalled')]).toEqual([3, [{ n: 0 }, { n: 4 }]]);
  });

  test('a key uses its unique index, and check says what a table lacks', async () => {
    await query("CREATE TABLE stock (sku VARCHAR(9) PRIMARY KEY, n INT, note CHAR(4) DEFAULT 'mine')");
    await sink({ table: 'stock', key: 'sku' }).write(items({ sku: 'a', n: 1 }, { sku: 'a', n: 2 }), task);
    expect(await query('SELECT * FROM stock')).toEqual([{ sku: 'a', n: 2, note: 'mine' }]);
    await expect(sink({ table: 'stock', key: 'n' }).check(task)).rejects.toThrow(/no unique index/);
    await query('CREATE TABLE old (n INT) ENGINE=MyISAM');
    await expect(sink({ table: 'old' }).check(task)).rejects.toThrow(/ENGINE=InnoDB/);
  });
});

describe('a destination per item', () => {
  const login = () => {
    const { hostname, port, username, password, searchParams } = base;
    const options = Object.fromEntries([...searchParams].map(([name, value]) => [name, JSON.parse(value)]));
    return { host: hostname, port: port || 3306, user: username, passwd: decodeURIComponent(password), ...options };
  };

  test('items go to their own tables, which mysql() leaves to it', async () => {
    const batch = items({ n: 1, __mysql__: login() }, { n: 2, __mysql__: { ...login(), db, table: 'chosen' } });
    const { stats } = await closing(mysqlPerItem()).write(batch, task);
    expect(stats).toEqual({ [`mysql/rows/crawl_cluster.${db}_7`]: 1, [`mysql/rows/${db}.chosen`]: 1 });
    expect(await rows('chosen')).toEqual([{ _id: 1, n: 2 }]);
    expect(await sink({}).write(batch, task)).toEqual({ refused: [], stats: {} });
  });

  test('a malformed destination or a wrong password rejects the item and shows no password', async () => {
    const good = { ...login(), passwd: 'hunter22' };
    const wrong = [null, 'mysql://u:hunter22@h', { ...good, host: 1 }, { ...good, tabel: 't' }, good];
    const { refused } = await closing(mysqlPerItem()).write(items(...wrong.map((to) => ({ __mysql__: to }))), task);
    expect(refused).toHaveLength(5);
    expect(JSON.stringify(refused)).toMatch(/did you mean.*Access denied/);
    expect(JSON.stringify(refused)).not.toContain('hunter22');
  });

  test('a destination that asks for TLS is never written without it', async () => {
    const { port, url } = await ownServer();
    const { username: user, password } = new URL(url);
    const batch = items({ __mysql__: { host: '127.0.0.1', port, user, password, ssl: {} } });
    expect((await closing(mysqlPerItem()).write(batch, task)).refused[0].error).toMatch(/secure connection/);
  });

  test('a server that is down holds up the others only for a while, and is waited for if it is the only one', async () => {
    const down = { ...login(), host: '127.0.0.1', port: await freePort() };
    const batch = items({ __mysql__: down }, { n: 1, __mysql__: { ...login(), db, table: 'reached' } });
    const out = closing(mysqlPerItem());
    await expect(out.write(batch, task)).rejects.toThrow(/ECONNREFUSED/);
    expect(await column('reached', 'n')).toEqual([1]);
    vi.setSystemTime(Date.now() + MAX_OUTAGE_MS);
    onTestFinished(() => void vi.useRealTimers());
    await expect(out.write(batch.slice(0, 1), task)).rejects.toThrow(/ECONNREFUSED/);
    const { refused } = await out.write(batch, task);
    expect(refused).toEqual([{ id: batch[0].id, error: expect.stringMatching(/ECONNREFUSED/) }]);
    expect(await column('reached', 'n')).toEqual([1]);
  });
});

describe('options and outages', () => {
  test.each([
    [{ url: 'postgres://u:hunter22@h/d' }, /^mysql\(\): url: expected mysql:(?!.*hunter22)/],
    [{ tabel: 't' }, /did you mean "table"/],
    [{ table: 't_{task}' }, /\{taskid\}/],
    [{ key: [] }, /key/],
  ])('%j is refused', (options, message) => {
    expect(() => sink(options)).toThrow(message);
  });

  test('TLS that is required is never left out, and TLS that is preferred may be', async () => {
    const { url } = await ownServer();
    for (const option of ['ssl-mode=REQUIRED', 'sslmode=require', 'ssl=true']) {
      await expect(sink({ url: `${url}/d?${option}` }).check(task)).rejects.toThrow(/secure connection/);
    }
    const preferring = sink({ url: `${url}/preferring?ssl-mode=PREFERRED` });
    for (const n of [1, 2]) expect((await preferring.write(items({ n }), task)).refused).toEqual([]);
  });

  test('options for reading results, and another character set, do not change what is stored', async () => {
    const { url, query } = await ownServer();
    const options = 'charset=latin1&rowsAsArray=true&nestTables=true&typeCast=false&noBackslashEscapes=true';
    const item = { text: `中 😀 \\ '` };
    await sink({ url: `${url}/spelt?${options}`, table: 't' }).write(items(item), task);
    expect(await query('SELECT text FROM spelt.t')).toEqual([item]);
  });

  test('check passes for a new table, and for a secret that only workers have', async () => {
    for (const url of [
      urlOf(`${db}_absent`),
      '<secret:URL>',
      'mysql://u:<secret:PASSWORD>@127.0.0.1/d',
      `mysql://u:${encodeURIComponent('<secret:PASSWORD>')}@${base.host}/d`,
    ]) {
      await sink({ url }).check(task);
    }
  });

  test('check says when the login may not make the table, or use the database', async () => {
    const own = await ownServer();
    await own.query("GRANT SELECT, INSERT ON few.* TO clerk IDENTIFIED BY 'clerk'");
    const check = sink({ url: `mysql://clerk:clerk@127.0.0.1:${own.port}/few` }).check(task);
    await expect(check).rejects.toThrow(/CREATE command denied.*grant it .* on "few"/);
    const elsewhere = sink({ url: `mysql://clerk:clerk@127.0.0.1:${own.port}`, table: '{type}s' }).check(task);
    await expect(elsewhere).rejects.toThrow(/Access denied.*name a database/);
    await sink({ url: urlOf(`${db}_absent`), table: '{type}s' }).check(task);
  });

  test('the built command line makes the table and writes to it', async () => {
    const site = await serve(() => '');
    const spider = writeSpider(`import { mysql } from 'crawl-cluster';
      export default { name: 'first', mode: 'static', startUrls: ['${site.url}'], sinks: [mysql({ url: '${urlOf(db)}' })],
        routes: { page: { handle: ({ emit }) => emit({ n: 1 }) } } };`);
    await ok(['run', spider]);
    expect(await column('first_local', 'n')).toEqual([1]);
  });

  test('sinks share a pool, rows past the packet limit are refused, and items outlast an outage', async () => {
    const own = await ownServer();
    const others = async () =>
      (await own.query("SELECT 1 FROM information_schema.processlist WHERE user = 'crawler'")).length - 1;
    const [out, second] = [db, 'second'].map((name) => sink({ url: `${own.url}/${name}`, table: 'outage' }));
    const batch = items({ n: 1 }, { n: 2, text: 'x'.repeat(5 * 2 ** 20) }, { n: 3 });
    const shared = { ...task, sqlPools: new SqlPools() };
    for (const each of [out, second]) await each.write(batch.slice(0, 1), shared);
    await expect.poll(others).toBe(1);
    await own.halt();
    await expect(out.check(task)).rejects.toThrow(/^MySQL at 127.0.0.1:\d+: .*start the server/);
    await expect(out.write(batch, shared)).rejects.toThrow(/^MySQL at 127.0.0.1:\d+: (?!.*password)/);
    await own.resume();
    expect((await out.write(batch, shared)).refused).toEqual([
      { id: batch[1].id, error: expect.stringMatching(/max_allowed_packet/) },
    ]);
    expect(await own.query(`SELECT n FROM ${db}.outage ORDER BY n`)).toEqual([{ n: 1 }, { n: 3 }]);
    await Promise.all([out.close(), second.close()]);
    await expect.poll(others).toBe(0);
  });
});
