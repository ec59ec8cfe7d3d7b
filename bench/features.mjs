// Times each feature through the command line, the client and the HTTP API, at two sizes. Growth past 4 is worse than linear.
// Usage, after a build: node bench/features.mjs [entries at the small size] [words of a group's name]
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { pino } from 'pino';
import { CLI } from '../scripts/project.mjs';
import { built, fixture } from './fixtures.mjs';

const [SMALL, WORDS] = [Number(process.argv[2] ?? 10_000), new RegExp(process.argv[3] ?? '')];
const ROWS_A_PAGE = 100;
const INCOMPLETE = 3;

const range = (count) => [...Array(Math.ceil(count)).keys()];
const folder = mkdtempSync(join(tmpdir(), 'features-'));
const redis = await (await fixture('redis')).startRedis();
const options = { cwd: folder, env: { ...process.env, CRAWL_CLUSTER_REDIS: redis.url }, maxBuffer: 2 ** 30 };
const client = await (await built('index.js')).connect(redis.url, { log: pino({ level: 'error' }) });

const cli = (...args) =>
  promisify(execFile)(process.execPath, [CLI, ...args.map(String)], options).catch((error) => {
    if (error.code !== INCOMPLETE) throw error;
  });

const site = createServer(({ url }, response) => {
  const [, kind, n] = url.split('/');
  if (kind === 'sitemap') {
    const entries = range(n).map((each) => `<url><loc>${origin}/page/${each}</loc></url>`);
    return response.setHeader('content-type', 'text/xml').end(`<urlset>${entries.join('')}</urlset>`);
  }
  const rows = range(kind === 'long' ? n : ROWS_A_PAGE).map(
    (row) => `<li><a href="/page/${n}-${row}">Lamp ${n}-${row}</a>`,
  );
  response
    .writeHead(kind === 'robots.txt' ? 404 : 200, { 'content-type': 'text/html' })
    .end(`<ul>${rows.join('')}</ul>`);
});
await once(site.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${site.address().port}`;

const servers = [
  ['worker', '--browsers', '0'],
  ['dashboard', '--listen', '0', '--json'],
].map((args) => spawn(process.execPath, [CLI, ...args], { ...options, stdio: ['ignore', 'pipe', 'ignore'] }));
const dashboard = JSON.parse(await once(servers[1].stdout, 'data'));

async function api(path, body) {
  const response = await fetch(`${dashboard.url}/v1/${path}`, {
    method: body ? 'POST' : 'GET',
    headers: { authorization: `Bearer ${dashboard.token}`, 'content-type': 'application/json' },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${path}: ${text}`);
}

async function drain(entries) {
  for await (const _ of entries);
}

const EMIT_ROWS = `for (const link of $('a')) emit({ url: link.attribs.href, title: $(link).text(), price: 9.5, tags: ['new'] })`;
let spiders = 0;

function spider(settings, { route = '', handle = EMIT_ROWS } = {}) {
  const file = join(folder, `spider${++spiders}.js`);
  writeFileSync(
    file,
    `import { defineSpider, FailRequest, fileSink } from 'crawl-cluster';
    export default defineSpider({ name: 'features${spiders}', mode: 'static', politeness: { concurrency: 32 }, ${settings},
      routes: { page: { ${route} handle({ $, emit, log }) { ${handle} } } } });`,
  );
  return file;
}

const startAt = (pages) => `startUrls: [...Array(${Math.ceil(pages)}).keys()].map((n) => '${origin}/page/' + n)`;
const TRACKED = "itemKey: ['url'], changes: true";
const SCHEMA = "schema: { '~standard': { version: 1, vendor: 'bench', validate: (value) => ({ value }) } },";

async function crawl(file) {
  const { taskid } = await client.submit(file);
  await client.wait(taskid);
  return taskid;
}

/** Times a list that the command line, the client and the API all give. */
async function timeList(time, name, id) {
  await time(`${name}, command`, () => cli(name, id));
  await time(`${name}, client`, () => drain(client[name](id)));
  await time(`${name}, API`, () => api(`tasks/${id}/${name}`));
}

const GROUPS = {
  async run(size, time) {
    const start = startAt(size / ROWS_A_PAGE);
    await time('run to stdout', () => cli('run', spider(start)));
    await time('run to CSV', () => cli('run', spider(start), '-o', 'items.csv'));
    await time('run, schema and itemKey', () => cli('run', spider(`${start}, itemKey: ['url']`, { route: SCHEMA })));
    await time('run, fileSink', () => cli('run', spider(`${start}, sinks: [fileSink({ to: 'parts${size}' })]`)));
    await time('run, one long page', () => cli('run', spider(`startUrls: ['${origin}/long/${size}'], ${TRACKED}`)));
    await time('inspect, one long page', () => cli('inspect', spider(start), `${origin}/long/${size / 4}`));
  },
  async state(size, time) {
    const file = spider(`${startAt(size / ROWS_A_PAGE)}, ${TRACKED}, archive: './archive${size}'`, {
      route: 'list: true,',
    });
    const run = (...flags) => cli('run', file, '--state', `state${size}`, ...flags);
    await time('--state, changes and archive', run);
    await time('--state, again', run);
    await time('--state, --reparse', () => run('--reparse'));
    await time('changes --state', () => cli('changes', '--state', `state${size}`));
  },
  async items(size, time) {
    const file = spider(`${startAt(size / ROWS_A_PAGE)}, ${TRACKED}`);
    const id = await time('worker, changes', () => crawl(file));
    for (const name of ['items', 'changes']) await timeList(time, name, id);
    await time('items to CSV, command', () => cli('items', id, '-o', 'items.csv'));
    await time('items to CSV, API', () => api(`tasks/${id}/export?format=csv`));
    await time('delete', () => client.delete(id));
  },
  async failed(size, time) {
    const handle = "for (const n of 'abcde') log.info(n); throw new FailRequest('no such lamp')";
    const id = await time('worker, a tenth as many failures', () => crawl(spider(startAt(size / 10), { handle })));
    for (const name of ['failed', 'logs']) await timeList(time, name, id);
    await time('dismiss', () => client.dismiss(id, 'all'));
  },
  async starts(size, time) {
    const sitemap = spider(`sitemaps: ['${origin}/sitemap/${size}'], maxPages: 5`);
    await time('sitemap', () => cli('run', sitemap));
    const { taskid } = await client.submit(spider('maxPages: 5'));
    const urls = (from) => range(size).map((n) => `${origin}/page/${from}${n}`);
    await time('push and intake, client', () => client.push(taskid, urls('a')).then(() => client.wait(taskid)));
    await client.pause(taskid);
    await time('push a tenth, API', () => api(`tasks/${taskid}/urls`, { urls: urls('b').slice(0, size / 10) }));
  },
  async tasks(size, time) {
    const [file, count] = [spider(startAt(1)), size / 200];
    await time('submit a 200th as many tasks', async () => {
      let last;
      for (const _ of range(count)) last = await client.submit(file);
      await client.wait(last.taskid);
    });
    await time('list them, command', () => cli('stat', '--limit', count));
    await time('list them, client', () => client.list(count));
    await time('search them, API', () => api('tasks?search=nothing'));
    await time('status, API', () => api('status'));
    await time('metrics', () => cli('metrics'));
    await time('--help', () => cli('--help'));
  },
};

try {
  for (const [, group] of Object.entries(GROUPS).filter(([name]) => WORDS.test(name))) {
    const times = {};
    for (const size of [SMALL, 4 * SMALL]) {
      await group(size, async (name, work) => {
        const start = performance.now();
        const result = await work();
        times[name] = [...(times[name] ?? []), Math.round(performance.now() - start)];
        return result;
      });
    }
    for (const [name, [small, large]] of Object.entries(times))
      console.log(`${name}: ${small} ms, then ${large} ms, growth ${(large / small).toFixed(1)}`);
  }
} finally {
  client.close();
  site.close();
  await Promise.all(servers.map((server) => server.kill() && once(server, 'exit')));
  await redis.stop();
  rmSync(folder, { recursive: true });
}
