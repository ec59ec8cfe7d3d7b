// Each crawler takes a site and resolves to its measurements and its items.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CLI, DIST, fail, ROOT, succeeds } from '../scripts/project.mjs';
import { fixture } from './fixtures.mjs';
import { measure } from './meter.mjs';

const PEERS = join(ROOT, 'bench', 'peers');
const { startRedis } = await fixture('redis');

const run = async (command, ...args) =>
  (await promisify(execFile)(command, args, { cwd: PEERS, maxBuffer: 2 ** 30 })).stdout;
const jsonLines = (text) =>
  text
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line));

export async function withWorker(flags, use) {
  const redis = await startRedis();
  const cli = (...args) => run(process.execPath, CLI, ...args, '--redis', redis.url);
  let worker;
  const start = () => {
    worker = spawn(process.execPath, [CLI, 'worker', ...flags, '--redis', redis.url, '--log-level', 'error'], {
      stdio: 'inherit',
    });
    return worker;
  };
  try {
    return await use({ start, cli });
  } finally {
    if (worker?.kill()) await once(worker, 'exit');
    await redis.stop();
  }
}

/** As users run it: a worker, Redis and `submit --wait`. The time includes starting the worker and the browser. */
export const ours = (params) => () =>
  withWorker(['--browsers', '1', '--tabs', '4', '--concurrency', '32'], async ({ start, cli }) => {
    const flags = Object.entries(params).flatMap(([name, value]) => ['--param', `${name}=${value}`]);
    const measured = await measure(() => {
      start();
      return cli('submit', join(ROOT, 'bench', 'spider.ts'), ...flags, '--wait');
    });
    const { stats } = JSON.parse(await cli('stat', '1', '--json'));
    return { ...measured, stats, items: jsonLines(await cli('items', '1')) };
  });

const peer =
  (prepare, ...args) =>
  async () => {
    const command = await prepare();
    let output;
    const measured = await measure(async () => {
      output = await run(...command, ...args);
    });
    return { ...measured, items: jsonLines(output) };
  };

function node(script) {
  const installed = existsSync(join(PEERS, 'node_modules', 'crawlee'));
  if (!installed && !succeeds('npm', 'install', '--prefix', PEERS, '--no-package-lock'))
    fail('could not install Crawlee');
  return [process.execPath, script];
}

async function renderingNode() {
  const { findBrowser } = await import(join(DIST, 'fetch', 'browser', 'pool', 'executable.js'));
  const { chromium } = await import('playwright');
  const browser = findBrowser(process.env.CRAWL_CLUSTER_BROWSER, chromium.executablePath());
  return [...node('crawlee-browser.mjs'), browser ?? ''];
}

function scrapy() {
  const command = process.env.SCRAPY ?? 'scrapy';
  try {
    execFileSync(command, ['version']);
  } catch {
    fail('Scrapy is needed: "pip install scrapy", then put it on PATH or name its executable in SCRAPY');
  }
  return [command, 'runspider'];
}

export const crawleeBrowser = (site, ...tuned) => peer(renderingNode, site, ...tuned);
export const crawleeStatic = (work, site) => peer(() => node('crawlee-static.mjs'), work, site);
export const scrapySpider = (file, site) => peer(scrapy, file, '-a', `site=${site}`, '-o', '-:jsonl');
