import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { crawl, RunFailed, type SpiderDefinition, secret } from '../../src/index.js';
import { linkSpider, tempFolder } from '../support/files.js';
import { links, serve } from '../support/sites.js';
import { until } from '../support/until.js';

type Settings = Partial<SpiderDefinition<'static'>>;

/** A site of pages without end, each of which links to the next. */
const serveChain = () => serve(({ path }) => links(`/${Number(path.slice(1)) + 1}`));

/** It emits `perPage` numbers for each page of a chain. */
function counting(url: string, perPage: number, settings: Settings = {}): SpiderDefinition<'static'> {
  return {
    name: 'counting',
    mode: 'static',
    startUrls: [`${url}/0`],
    routes: {
      page: {
        handle({ request, emit, follow }) {
          for (let at = 0; at < perPage; at++) emit({ n: request.depth * perPage + at });
          follow('a');
        },
      },
    },
    ...settings,
  };
}

async function collect<Item>(items: AsyncIterable<Item>, into: Item[] = []): Promise<Item[]> {
  for await (const item of items) into.push(item);
  return into;
}

const numbers = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, at) => ({ n: from + at }));

test("a handler uses the program's variables, and gets typed params", async () => {
  const site = await serve({ '/': '<h1>Lamp</h1>' });
  const seen: string[] = [];
  const items = crawl(
    {
      name: 'closure',
      mode: 'static',
      params: { count: { default: 1 } },
      startUrls: [site.url],
      routes: {
        page: {
          handle({ $, params, emit }) {
            seen.push($('h1').text());
            emit({ count: params.count, id: 2n ** 60n });
          },
        },
      },
    },
    { params: { count: 3 } },
  );
  expect(await collect(items)).toEqual([{ count: 3, id: 2n ** 60n }]);
  expect(seen).toEqual(['Lamp']);
});

test('a file is given by its path or its URL', async () => {
  const site = await serve({ '/': 'home' });
  const file = linkSpider({ name: 'file', startUrls: [site.url] });
  expect(await Promise.all([file, pathToFileURL(file)].map((each) => collect(crawl(each))))).toEqual([
    [{ path: '/' }],
    [{ path: '/' }],
  ]);
});

test('the crawl waits for a slow loop, and goes on with it', async () => {
  const site = await serveChain();
  let read = 0;
  let lead = 0;
  for await (const _ of crawl(counting(site.url, 250, { maxPages: 12 }))) {
    if (++read === 1) await until(() => site.paths().length >= 4);
    if (read % 250 === 1) await new Promise((resolve) => setTimeout(resolve, 20));
    lead = Math.max(lead, site.paths().length * 250 - read);
  }
  expect(read).toBe(3000);
  expect(lead).toBeLessThan(1500);
});

test("leaving the loop ends the crawl, and the spider's sinks get all that the loop did", async () => {
  const site = await serveChain();
  const sunk: unknown[] = [];
  const close = vi.fn();
  const sink = { batchWaitMs: 60_000, write: (items) => void sunk.push(...items.map(({ data }) => data)), close };
  for await (const { n } of crawl(counting(site.url, 3, { sinks: [sink] }))) if (n === 4) break;
  expect(sunk.slice(0, 5)).toEqual(numbers(0, 4));
  expect(close).toHaveBeenCalledOnce();
});

test('with a state folder, the next crawl begins at the item that the loop did not finish', async () => {
  const site = await serveChain();
  const spider = counting(site.url, 5, { maxDepth: 2 });
  const state = tempFolder();
  const failing = async () => {
    for await (const { n } of crawl(spider, { state })) if (n === 7) throw new Error('the database is down');
  };
  await expect(failing()).rejects.toThrow('the database is down');
  expect((await collect(crawl(spider, { state }))).slice(0, 8)).toEqual(numbers(7, 14));
});

test('a signal ends a crawl whose page never answers, and the loop throws its reason', async () => {
  const stop = new AbortController();
  const site = await serve({ '/0': () => new Promise(() => stop.abort(new Error('enough'))) });
  await expect(collect(crawl(counting(site.url, 1), { signal: stop.signal }))).rejects.toThrow('enough');
  await expect(collect(crawl(counting(site.url, 1), { signal: stop.signal }))).rejects.toThrow('enough');
  expect(site.paths()).toEqual(['/0']);
});

test('a run that lacks a page throws, after the items that it gave', async () => {
  const site = await serve({ '/0': links('/1'), '/1': 500 });
  const items: object[] = [];
  const error = await collect(crawl(counting(site.url, 2, { retries: 0 })), items).catch((thrown) => thrown);
  expect(items).toEqual(numbers(0, 1));
  expect(error).toBeInstanceOf(RunFailed);
  expect(error.message).toMatch(/^the run of "counting" is incomplete: 1 page failed .*500/);
  expect(error.report.progress).toMatchObject({ items: 2, failures: 1 });
});

test('two crawls at once keep their items apart, and share the limit of a host', async () => {
  let open = 0;
  let most = 0;
  const site = await serve(async ({ path }) => {
    if (path === '/robots.txt') return 404;
    most = Math.max(most, ++open);
    await new Promise((resolve) => setTimeout(resolve, 10));
    open--;
    return links(`/${Number(path.slice(1)) + 1}`);
  });
  const settings = { maxDepth: 2, politeness: { concurrency: 1 } };
  const both = [1, 2].map((perPage) => collect(crawl(counting(site.url, perPage, settings))));
  expect(await Promise.all(both)).toEqual([numbers(0, 2), numbers(0, 5)]);
  expect(most).toBe(1);
});

test("a definition's secret reaches neither its state folder, the log nor the error", async () => {
  const token = 'k3y-0f-the-pr0gram';
  vi.stubEnv('SHOP_TOKEN', token);
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => void [vi.unstubAllEnvs(), stderr.mockRestore()]);
  const site = await serve({ '/0': 500 });
  const state = tempFolder();
  const spider = counting(site.url, 1, { retries: 0, startUrls: [`${site.url}/0?t=${secret('SHOP_TOKEN')}`] });
  const error = await collect(crawl(spider, { state })).catch((thrown) => thrown);
  expect(site.paths()).toEqual([`/0?t=${token}`]);
  expect(stderr).toHaveBeenCalled();
  const journal = readFileSync(join(state, 'journal.jsonl'), 'utf8');
  expect(JSON.stringify([error.message, error.report, stderr.mock.calls, journal])).not.toContain(token);
});

test.each([
  [undefined, {}, /takes a spider's definition/],
  ['missing.ts', {}, /no spider file/],
  [{ name: 'empty', routes: {} }, {}, /at least one route/],
  [counting('http://127.0.0.1', 1), { param: {} }, /did you mean "params"/],
])('a mistake is named: %#', async (spider, options, message) => {
  await expect(collect(crawl(spider, options))).rejects.toThrow(message);
});
