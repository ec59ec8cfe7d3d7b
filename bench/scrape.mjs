// What POST /v1/scrape adds to a page's own time, on an idle fleet and during crawls. The page's own time is that of a
// bare Playwright tab that stays open, taken in turns with the API, so both meet the same load.
// Usage, after a build: node bench/scrape.mjs [calls]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { chromium } from 'playwright';
import { startShop } from '../fixtures/shop.mjs';
import { CLI, ROOT } from '../scripts/project.mjs';
import { built, fixture } from './fixtures.mjs';

const CALLS = Number(process.argv[2] ?? 40);
const WARM_UP = 5;
const { findBrowser } = await built('fetch/browser/launch/executable.js');
const browser = await chromium.launch({
  executablePath: findBrowser(process.env.CRAWL_CLUSTER_BROWSER, chromium.executablePath()),
  args: ['--disable-background-networking'],
});
const redis = await (await fixture('redis')).startRedis();
const [scraped, crawled] = [await startShop({ latency: 20 }), await startShop({ items: 1_000_000, latency: 20 })];
const start = (...args) =>
  spawn(process.execPath, [CLI, ...args, '--redis', redis.url], { stdio: ['ignore', 'pipe', 'ignore'] });
const worker = start('worker');
const dashboard = start('dashboard', '--listen', '0', '--json', '--allow-private-addresses');
const { url, token } = JSON.parse((await once(dashboard.stdout, 'data'))[0]);
const client = await (await built('index.js')).connect(redis.url, { log: pino({ level: 'silent' }) });
const tab = await browser.newPage();

async function byApi(page) {
  const response = await fetch(`${url}/v1/scrape`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ url: page, fields: { title: { css: 'h1.title', required: true } } }),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
}

async function byTab(page) {
  await tab.goto(page, { waitUntil: 'commit' });
  await tab.waitForFunction(() => document.querySelector('h1.title'));
  await tab.content();
}

async function measure(label, { kinds = ['static', 'app'], calls = CALLS, pauseMs = 0 } = {}) {
  for (const kind of kinds) {
    const times = [[], []];
    for (let call = 1; call <= WARM_UP + calls; call++) {
      if (call > WARM_UP) await sleep(pauseMs);
      for (const [index, read] of [byTab, byApi].entries()) {
        const began = performance.now();
        await read(`${scraped.url}/${kind}/item/${call}`);
        if (call > WARM_UP) times[index].push(performance.now() - began);
      }
    }
    const [own, api] = times.map((each) => Math.round(each.toSorted((a, b) => a - b)[calls >> 1]));
    console.log(`${label}, ${kind} page: its own time ${own} ms, by the API ${api} ms, added ${api - own} ms`);
  }
}

try {
  while (!(await client.workers()).length) await sleep(100);
  await measure('idle');
  await measure('idle, with 4 s between calls', { kinds: ['app'], calls: 9, pauseMs: 4000 });
  for (const kind of ['static', 'app']) {
    const params = { start: `${crawled.url}/${kind}/list/1` };
    const { taskid } = await client.submit(join(ROOT, 'spiders', 'shop.ts'), { params });
    await sleep(3000);
    await measure(`during a crawl of ${kind} pages`);
    const { state, stats } = await client.stat(taskid);
    console.log(`  the crawl is ${state}, with ${stats.item_scraped_count} items`);
    await client.delete(taskid);
  }
} finally {
  client.close();
  await Promise.all([worker, dashboard].map((child) => child.kill() && once(child, 'exit')));
  await Promise.all([browser.close(), scraped.stop(), crawled.stop(), redis.stop()]);
}
