import { expect, test } from 'vitest';
import { crawl } from '../support/cli.js';
import { spiderFile } from '../support/files.js';
import { PATIENT, startFleet } from '../support/fleet.js';
import { servePythonDocs } from '../support/sites.js';
import { FULL } from '../support/size.js';

const everyPage = (site: string) =>
  spiderFile(`{
    name: 'docs',
    mode: 'static',
    startUrls: ['${site}/index.html'],
    routes: {
      page: {
        match: (url) => url.pathname.endsWith('.html'),
        handle({ $, response, emit, follow }) {
          emit({ url: response.url, title: $('title').text() });
          follow('a');
        },
      },
    },
  }`);

const RUNNERS = {
  async 'the cluster'(spider: string) {
    const fleet = await startFleet({ workers: 2, workerArgs: PATIENT });
    return fleet.finish(await fleet.submit(spider));
  },
  ...(FULL && { run: crawl }),
};

test.each(Object.keys(RUNNERS))('%s finds the 526 pages of the Python manual', async (runner) => {
  const site = await servePythonDocs();
  const items = await RUNNERS[runner](everyPage(site.url));
  expect(items).toHaveLength(526);
  expect(new Set(items.map(({ url }) => url)).size).toBe(526);
  expect(items.find(({ url }) => url.includes('/library/asyncio.html')).title).toMatch(/^asyncio — Asynchronous I\/O/);
  expect(new Set(site.paths()).size).toBe(site.paths().length);
});

test("the manual's search results are there on a browser route, and not on a static one", async () => {
  const site = await servePythonDocs();
  const search = `${site.url}/search.html?q=asyncio`;
  const handle = `handle({ $, request, emit }) {
    emit({ route: request.route, results: $('ul.search li > a').toArray().map((a) => $(a).attr('href')) });
  }`;
  const items = await crawl(
    spiderFile(`{
      name: 'search',
      startUrls: [{ url: '${search}', route: 'rendered' }, { url: '${search}', route: 'plain', key: 'plain' }],
      routes: { rendered: { waitFor: 'ul.search li', ${handle} }, plain: { mode: 'static', ${handle} } },
    }`),
  );
  const results = Object.fromEntries(items.map(({ route, results }) => [route, results]));
  expect(results.plain).toEqual([]);
  expect(results.rendered).toContainEqual(expect.stringContaining('library/asyncio.html'));
});
