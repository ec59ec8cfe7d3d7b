// The MySQL sink's rate as a share of hand-written multi-row INSERTs of the same rows, taken in turns.
// Usage, after a build: node bench/mysql-sink.mjs [rows per turn]
import { randomBytes } from 'node:crypto';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { createConnection } from 'mysql2/promise';
import { DIST, ROOT } from '../scripts/project.mjs';

const ROWS = Number(process.argv[2] ?? 20_000);
const BATCH = 500;
const TURNS = 5;
const FIELDS = ['sku', 'url', 'title', 'price', 'stock', 'tags', 'description'];

const load = (path) => import(pathToFileURL(path));
const fixture = join(ROOT, 'node_modules', '.cache', 'mysql-fixture.mjs');
await build({
  entryPoints: [join(ROOT, 'fixtures', 'mysql.ts')],
  outfile: fixture,
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
});
const { startMysql } = await load(fixture);
const { mysql } = await load(join(DIST, 'items', 'sinks', 'mysql', 'mysql.js'));

function itemOf(n) {
  const sku = randomBytes(8).toString('hex');
  const data = {
    sku,
    url: `https://shop.example/products/${sku}`,
    title: `Product ${n}`,
    price: n + 0.99,
    stock: n % 50,
    tags: ['new', `group ${n % 20}`],
    description: 'A sturdy thing, well made and fairly priced. '.repeat(5),
  };
  const id = String(10n ** 18n + (randomBytes(8).readBigUInt64BE() >> 2n));
  return { id, type: 'item', run: 1, json: JSON.stringify(data), data };
}

async function secondsFor(batches, write) {
  const start = performance.now();
  for (const batch of batches) await write(batch);
  return (performance.now() - start) / 1000;
}

async function compare(server, connection, key) {
  const table = key ? 'keyed' : 'plain';
  await connection.query(
    `CREATE TABLE bench.hand_${table} (id BIGINT AUTO_INCREMENT PRIMARY KEY, sku VARCHAR(64) ${key ? 'UNIQUE' : ''},
     url TEXT, title TEXT, price DOUBLE, stock BIGINT, tags JSON, description TEXT) CHARACTER SET utf8mb4`,
  );
  const upsert = key ? `ON DUPLICATE KEY UPDATE ${FIELDS.map((field) => `${field} = VALUES(${field})`)}` : '';
  const sink = mysql({ url: `${server.url}/bench`, table, key });
  const writers = {
    hand: (batch) =>
      connection.query(`INSERT INTO bench.hand_${table} (${FIELDS}) VALUES ? ${upsert}`, [
        batch.map(({ data }) => FIELDS.map((field) => (field === 'tags' ? JSON.stringify(data.tags) : data[field]))),
      ]),
    sink: (batch) => sink.write(batch, { taskid: 1, spider: 'bench', params: {} }),
  };
  const seconds = { hand: 0, sink: 0 };
  // Turn 0 warms up.
  for (let turn = 0; turn <= TURNS; turn++) {
    const batches = Array.from({ length: Math.ceil(ROWS / BATCH) }, () =>
      Array.from({ length: BATCH }, (_, n) => itemOf(n)),
    );
    for (const side of turn % 2 ? ['hand', 'sink'] : ['sink', 'hand']) {
      const taken = await secondsFor(batches, writers[side]);
      if (turn) seconds[side] += taken;
    }
  }
  await sink.close();
  const perSide = Math.ceil(ROWS / BATCH) * BATCH;
  const [[{ stored }]] = await connection.query(`SELECT COUNT(*) AS \`stored\` FROM bench.${table}`);
  if (stored !== perSide * (TURNS + 1)) throw new Error(`the sink stored ${stored} rows`);
  const rate = (side) => Math.round((perSide * TURNS) / seconds[side]);
  console.log(
    `${table}: sink ${rate('sink')} rows/s, by hand ${rate('hand')} rows/s, ratio ${(seconds.hand / seconds.sink).toFixed(2)}`,
  );
}

// The server's usual durability and log size, which the tests do without.
const server = await startMysql([
  '--innodb-flush-log-at-trx-commit=1',
  '--innodb-log-file-size=96M',
  '--skip-debug-no-sync',
]);
try {
  const connection = await createConnection(server.url);
  await connection.query('CREATE DATABASE bench');
  for (const key of [undefined, 'sku']) await compare(server, connection, key);
  await connection.end();
  console.log(`load average ${loadavg()[0].toFixed(1)}; the target is a ratio of 0.5`);
} finally {
  await server.stop();
}
