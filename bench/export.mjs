// The peak memory of `crawl-cluster items -o` in each format, for a small task and a large one. Build first.
import { execFile } from 'node:child_process';
import { createReadStream, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { buildSync } from 'esbuild';
import { streamXlsxRows } from 'hucre/xlsx';
import { Redis } from 'ioredis';
import { CLI, ROOT } from '../scripts/project.mjs';

const SIZES = [1000, 1_000_000];
const TARGET_MB = 250;
/** Each format's lines that are not items. */
const FRAMING = { jsonl: 0, json: 2, csv: 1, xlsx: 1 };
const REPORT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

const folder = mkdtempSync(join(tmpdir(), 'crawl-cluster-bench-'));
const fixture = join(folder, 'redis.mjs');
buildSync({
  entryPoints: [join(ROOT, 'fixtures/redis.ts')],
  outfile: fixture,
  bundle: true,
  platform: 'node',
  format: 'esm',
});
const server = await (await import(pathToFileURL(fixture))).startRedis();
const redis = new Redis(server.url);
const cli = (...args) =>
  promisify(execFile)(process.execPath, ['--import', REPORT_PEAK, CLI, ...args, '--redis', server.url]);

async function taskOf(size) {
  const spider = join(folder, 'spider.ts');
  writeFileSync(
    spider,
    `import { defineSpider } from 'crawl-cluster';
    export default defineSpider({ name: 'bench', mode: 'static', routes: { page: { handle() {} } } });`,
  );
  const { taskid } = JSON.parse((await cli('submit', spider, '--json')).stdout);
  for (let from = 0; from < size; from += 1000) {
    const pipeline = redis.pipeline();
    for (let n = from; n < from + 1000; n++) {
      const item = {
        n,
        url: `https://shop.example/item/${n}`,
        title: `Kettle "${n}", 水壶`,
        price: n / 100,
        tags: ['home', 'steel'],
      };
      pipeline.xadd(
        `cc:{t${taskid}.0}:${taskid}:items`,
        '*',
        'id',
        `page${n}:0`,
        'run',
        1,
        'type',
        'item',
        'json',
        JSON.stringify(item),
      );
    }
    await pipeline.exec();
  }
  return taskid;
}

async function countLines(file) {
  let count = 0;
  if (file.endsWith('.xlsx')) {
    for await (const _ of streamXlsxRows(readFileSync(file))) count++;
    return count;
  }
  for await (const chunk of createReadStream(file, 'latin1')) count += chunk.split('\n').length - 1;
  return count;
}

try {
  const results = [];
  for (const items of SIZES) {
    const taskid = await taskOf(items);
    for (const [format, framing] of Object.entries(FRAMING)) {
      const file = join(folder, `items.${format}`);
      const start = performance.now();
      // No worker has ended the task's run, so the command calls its items a part, and exits with 3.
      const { stderr } = await cli('items', String(taskid), '-o', file).catch((error) => {
        if (error.code !== 3) throw error;
        return error;
      });
      const seconds = Number(((performance.now() - start) / 1000).toFixed(1));
      const written = (await countLines(file)) - framing;
      if (written !== items) throw new Error(`${format}: ${written} of ${items} items were written`);
      rmSync(file);
      results.push({
        format,
        items,
        seconds,
        peakMB: Math.round((Number(stderr.trim().split('\n').at(-1)) * 1024) / 1e6),
      });
    }
  }
  console.table(results.sort((a, b) => a.format.localeCompare(b.format)));
  const met = results.every(({ peakMB }) => peakMB < TARGET_MB);
  console.log(`target of under ${TARGET_MB} MB: ${met ? 'met' : 'missed'}`);
  if (!met) process.exitCode = 1;
} finally {
  redis.disconnect();
  await server.stop();
  rmSync(folder, { recursive: true });
}
