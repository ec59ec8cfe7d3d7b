import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { S3_KEYS, startS3 } from '../../../fixtures/s3.js';
import { cli, expectRefusal, jsonLines, ok } from '../../support/cli.js';
import { tempFolder, writeSpider } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';
import { forThisTest } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { until } from '../../support/until.js';

const range = (length) => Array.from({ length }, (_, n) => n);
const job = (sinks: string, body: string, more = '') =>
  writeSpider(`import { existsSync, writeFileSync } from 'node:fs';
    import { defineJob, fileSink, s3 } from 'crawl-cluster';
    export default defineJob({ name: 'shop', sinks: [${sinks}], ${more} run({ emit, shard }) { ${body} } });`);
const partsIn = (folder) => readdirSync(folder).sort();
const textsIn = (folder, unpack = (bytes) => bytes) =>
  partsIn(folder).map((name) => String(unpack(readFileSync(join(folder, name)))));

test('parts roll, sort in order, and hold one type each', async () => {
  const folder = tempFolder();
  const sinks = `fileSink({ to: '${folder}/lines', batchSize: 4, type: 'item' }),
    fileSink({ to: '${folder}/{spider}/{type}', format: 'csv', gzip: true })`;
  const body = `for (let n = 0; n < 9; n++) emit({ n, ...(n === 8 && { id: 2n ** 60n, note: '=1,"2"' }) });
    emit({ up: 1 }, { type: '../x' }); emit({ long: 1 }, { type: '表'.repeat(100) });`;
  await ok(['run', job(sinks, body)]);
  expect(partsIn(`${folder}/lines`)).toEqual(
    Array(3).fill(expect.stringMatching(/^shop-item-\d{8}T\d{9}Z-\w{12}.jsonl$/)),
  );
  expect(textsIn(`${folder}/lines`).map((text) => jsonLines(text).map(({ n }) => n))).toEqual([
    [0, 1, 2, 3],
    [4, 5, 6, 7],
    [8],
  ]);
  expect(partsIn(`${folder}/shop`)).toEqual(['%2e%2e%2fx', 'item', expect.stringMatching(/^表+-/)]);
  expect(textsIn(`${folder}/shop/item`, gunzipSync)).toEqual([
    `n,id,note\r\n${range(8)
      .map((n) => `${n},,\r\n`)
      .join('')}8,1152921504606846976,"'=1,""2"""\r\n`,
  ]);
});

test.runIf(FULL)('parts go to a bucket, also when they are too large for one request', async () => {
  const { endpoint, bucket, list, read } = await forThisTest(startS3)();
  const { accessKeyId, secretAccessKey } = S3_KEYS;
  const sink = (more) =>
    `fileSink({ to: s3(${JSON.stringify({ endpoint, bucket, prefix: 'out/{type}', accessKeyId, secretAccessKey, ...more })}), gzip: true, batchSize: 900 })`;
  const body = `for (let n = 0; n < 1000; n++) emit({ n, noise: Buffer.from(crypto.getRandomValues(new Uint8Array(8000))).toString('base64') });`;
  expectRefusal(await cli(['run', job(sink({ bucket: 'absent' }), body)]), 1, /check the bucket/);
  await ok(['run', job(sink({}), body), '-o', join(tempFolder(), 'items.jsonl')]);
  const parts = await Promise.all((await list('out/item/')).map(read));
  expect(parts.map((part) => jsonLines(String(gunzipSync(part))).map(({ n }) => n))).toEqual([
    range(900),
    range(1000).slice(900),
  ]);
});

test('a place that cannot be written is refused before the crawl', async () => {
  const file = join(tempFolder(), 'file');
  writeFileSync(file, '');
  const refusals = {
    [`${file}/parts`]: /a folder that can be written/,
    's3://bucket/parts': /give s3\(/,
    'a/{day}': /placeholders/,
  };
  for (const [to, message] of Object.entries(refusals))
    expectRefusal(await cli(['run', job(`fileSink({ to: '${to}' })`, '')]), 1, message);
});

/** A file sink whose process dies once, after its first part is written and before that is acknowledged. */
const dying = (folder: string) => `((sink) => ({ ...sink, async write(items, task) {
  const result = await sink.write(items, task);
  if (!existsSync('${folder}/died')) { writeFileSync('${folder}/died', ''); process.kill(process.pid, 'SIGKILL'); }
  return result;
} }))(fileSink({ to: '${folder}/parts', batchWaitMs: 0, batchSize: existsSync('${folder}/died') ? 7 : 3 }))`;
const numbersIn = (folder) => textsIn(`${folder}/parts`).flatMap((text) => jsonLines(text).map(({ n }) => n));

test('a part that was written but not acknowledged is written again the same, by run', async () => {
  const folder = tempFolder();
  const args = ['run', job(dying(folder), 'for (let n = 0; n < 20; n++) emit({ n });'), '--state', `${folder}/state`];
  await cli(args);
  expect(numbersIn(folder)).toEqual([0, 1, 2]);
  await ok(args);
  expect(numbersIn(folder).slice(0, 20)).toEqual(range(20));
  expect(
    textsIn(`${folder}/parts`)
      .map((text) => jsonLines(text).length)
      .slice(0, 2),
  ).toEqual([3, 7]);
});

test.runIf(FULL).each([1, 3])('and by another worker, with %i partitions', async (partitions) => {
  const folder = tempFolder();
  const fleet = await startFleet({ workerArgs: ['--lease', '2s'] });
  const id = await fleet.enter(
    writeSpider(`import { existsSync, writeFileSync } from 'node:fs';
      import { defineSpider, fileSink } from 'crawl-cluster';
      export default defineSpider({ name: 'shop', mode: 'static', partitions: ${partitions}, sinks: [${dying(folder)}], keepItems: true,
        startUrls: ${JSON.stringify(range(30).map((n) => `http://shop.test/${n}`))}, politeness: { robots: false },
        middleware: [() => ({ body: '' })], routes: { page: { handle: ({ emit, request }) => emit({ n: Number(request.url.split('/')[3]) }) } } });`),
  );
  await until(() => readdirSync(folder).includes('died'));
  await fleet.addWorker();
  expect(await fleet.finish(id)).toHaveLength(30);
  expect(numbersIn(folder).sort((a, b) => a - b)).toEqual(range(30));
});
