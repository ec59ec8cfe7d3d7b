// Each crawler takes a site and resolves to its measurements and its items.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CLI, DIST, fail, ROOT } from '../scripts/project.mjs';
import { fixture } from './fixtures.mjs';
import { measure } from './meter.mjs';
import { installIn } from './packages.mjs';

const PEERS = join(ROOT, 'bench', 'peers');
const SPIDER = join(ROOT, 'bench', 'spider.ts');
const { startRedis } = await fixture('redis');

const run = async (command, ...args) =>
  (await promisify(execFile)(command, args, { cwd: PEERS, maxBuffer: 2 ** 30 })).stdout;
const jsonLines = (text) =>
  text
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line));

export async function withWorker(flags, use, build = CLI) {
  const redis = await startRedis();
  const cli = (...args) => run(process.execPath, build, ...args, '--redis', redis.url);
  let worker;
  const start = () => {
    worker = spawn(process.execPath, [build, 'worker', ...flags, '--redis', redis.url, '--log-level', 'error'], {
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

const paramFlags = (params) => Object.entries(params).flatMap(([name, value]) => ['--param', `${name}=${value}`]);

/**
 * As users run it: a worker, Redis and `submit --wait`. The time includes starting the worker and the browser.
 * `build` is the command line of another checkout.
 */
export const ours = (params) => (build) =>
  withWorker(
    [],
    async ({ start, cli }) => {
      const measured = await measure(() => {
        start();
        return cli('submit', SPIDER, ...paramFlags(params), '--wait');
      });
      const { stats } = JSON.parse(await cli('stat', '1', '--json'));
      return { ...measured, stats, items: jsonLines(await cli('items', '1')) };
    },
    build,
  );

/** Crawls with an archive, and then times `reparse --wait` on the worker that is running. */
export const oursReparsing = (params) => (build) =>
  withWorker(
    [],
    async ({ start, cli }) => {
      start();
      await cli('submit', SPIDER, ...paramFlags(params), '--wait');
      const measured = await measure(() => cli('reparse', '1', '--wait'));
      return { ...measured, items: jsonLines(await cli('items', '1', '--run', '2')) };
    },
    build,
  );

/** `crawl-cluster run`, with no Redis. */
export const oursLocally =
  (params) =>
  (build = CLI) =>
    printing(() => [process.execPath, build], 'run', SPIDER, ...paramFlags(params))();

/** A program that prints its items. */
const printing =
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
  installIn(PEERS);
  return [process.execPath, script];
}

async function renderingNode(script) {
  const { findBrowser } = await import(join(DIST, 'fetch', 'browser', 'launch', 'executable.js'));
  const { chromium } = await import('playwright');
  const browser = findBrowser(process.env.CRAWL_CLUSTER_BROWSER, chromium.executablePath());
  return [...node(script), browser ?? ''];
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

export const crawleeDefault = (...args) => printing(() => renderingNode('crawlee-default.mjs'), ...args);
export const crawleeBrowser = (site, ...tuned) => printing(() => renderingNode('crawlee-browser.mjs'), site, ...tuned);
export const crawleeAdaptive = (start, ...proxies) =>
  printing(() => renderingNode('crawlee-adaptive.mjs'), start, ...proxies);
export const spiderRs = (site) => async () => ({
  ...(await printing(() => node('spider-rs.mjs'), site)()),
  linksOnly: true,
});
export const crawleeStatic = (work, site) => printing(() => node('crawlee-static.mjs'), work, site);
export const scrapySpider = (file, site) => printing(scrapy, file, '-a', `site=${site}`, '-o', '-:jsonl');
