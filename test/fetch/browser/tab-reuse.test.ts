import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { startHostileSite, TRICKS } from '../../../fixtures/hostile.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { outcomes } from '../../support/outcomes.js';
import { serve } from '../../support/sites.js';
import { FULL, SEED } from '../../support/size.js';

const fleet = sharedFleet({ workerArgs: [...PATIENT, '--tabs', '1'] });

test('nothing that a page starts after it was read reaches the next request in its tab', async () => {
  const ms = fc.integer({ min: 0, max: 40 });
  const page = fc.record({ trick: fc.constantFrom(...Object.keys(TRICKS)), afterMs: ms, pageMs: ms, leakMs: ms });
  const pages = fc.sample(page, { seed: SEED, numRuns: FULL ? 300 : 60, unbiased: true });
  const site = await startHostileSite(pages);
  onTestFinished(site.stop);
  const route = (more) => `{ ${more} waitFor: 'h1', async handle({ request, response, $, captured, page, emit }) {
    emit({ from: request.url, url: response.url, heading: $('h1').text(), calls: captured.map((call) => call.json()) });
    // An action on the page itself would wait for what it starts.
    await page.mainFrame().evaluate('arm()').catch(() => {});
  } },`;
  const paths = pages.map((_, number) => `/p/${number}`);
  const got = await outcomes('browser', site.url, paths, {
    fleet,
    settings: "retries: 0, queue: 'fifo',",
    routes: `even: ${route('match: /[02468]$/, capture: /api/,')} odd: ${route('')}`,
  });
  expect(paths.map((path) => got[path])).toEqual(
    paths.map((path, number) => ({
      from: site.url + path,
      url: site.url + path,
      heading: `p ${number}`,
      calls: number % 2 ? [] : [`p ${number}`],
    })),
  );
  expect(got.items).toHaveLength(paths.length);
}, 600_000);

test.runIf(FULL)(
  'a page is its own response although it downloads a file, goes back or follows a page that spins',
  async () => {
    const pages = {
      '/first': '<h1>first</h1>',
      '/back': `<script>history.back()</script>`,
      '/download': `<a download href="/file"></a><script>document.links[0].click();
      setTimeout(() => document.body.innerHTML = '<h1>page</h1>', 200)</script>`,
      '/spins': '<h1>spins</h1>',
      '/last': '<h1>last</h1>',
    };
    const site = await serve({ ...pages, '/file': { headers: { 'content-type': 'text/csv' }, body: 'a,b' } });
    const got = await outcomes('browser', site.url, Object.keys(pages), {
      fleet,
      settings: "retries: 0, queue: 'fifo', timeoutMs: 30000,",
      routes: `page: { waitFor: 'h1', async handle(context) {
      report(context);
      if (context.request.url.endsWith('spins')) await context.page.evaluate('onpagehide = () => { for (;;); }');
    } },`,
    });
    expect(got).toMatchObject({
      '/back': { error: expect.stringContaining('moved on to about:blank') },
      '/download': { heading: 'page' },
      '/last': { heading: 'last' },
    });
  },
);
