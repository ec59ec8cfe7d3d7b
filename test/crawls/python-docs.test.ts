import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PYTHON_DOCS } from '../../scripts/setup/needs.mjs';
import { crawl } from '../support/cli.js';
import { spiderFile } from '../support/files.js';
import { PATIENT, startFleet } from '../support/fleet.js';
import { servePythonDocs } from '../support/sites.js';
import { FULL } from '../support/size.js';

/** The whole manual is 50 MB of HTML, so `npm test` crawls only the chapter on asyncio. */
const PART = FULL
  ? { start: '/index.html', prefix: '/', pages: 526 }
  : {
      start: '/library/asyncio.html',
      prefix: '/library/asyncio',
      pages: readdirSync(join(PYTHON_DOCS, 'library')).filter((file) => /^asyncio.*\.html$/.test(file)).length,
    };

const everyPage = (site: string) =>
  spiderFile(`{
    name: 'docs',
    mode: 'static',
    startUrls: ['${site}${PART.start}'],
    routes: {
      page: {
        match: (url) => url.pathname.startsWith('${PART.prefix}') && url.pathname.endsWith('.html'),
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

test.each(Object.keys(RUNNERS))(`%s finds ${PART.pages} pages of the Python manual, each once`, async (runner) => {
  const site = await servePythonDocs();
  const items = await RUNNERS[runner](everyPage(site.url));
  expect(items).toHaveLength(PART.pages);
  expect(new Set(items.map(({ url }) => url)).size).toBe(PART.pages);
  expect(items.find(({ url }) => url.includes('/library/asyncio.html')).title).toMatch(/^asyncio — Asynchronous I\/O/);
  expect(new Set(site.paths()).size).toBe(site.paths().length);
});

test.runIf(FULL)("the manual's search results are there on a browser route, and not on a static one", async () => {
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
