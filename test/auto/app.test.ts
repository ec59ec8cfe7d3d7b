import { expect, test } from 'vitest';
import { KINDS, type Kind, type KindName } from '../../fixtures/spa/server.js';
import { spiderFile } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { byUrl, serveSpa } from '../support/sites.js';
import { FULL, firstOf, SEED } from '../support/size.js';

const fleet = sharedFleet({ workerArgs: [...PATIENT, '--tabs', '2'] });

const WELL_BEHAVED: KindName[] = [
  'history-router',
  'hash-router',
  'xhr',
  'clock',
  'analytics',
  'signed-calls',
  'keeps-last-page',
];
const ROUTERLESS: KindName[] = ['no-router', 'reloads-on-popstate'];
const FAULTY = (Object.keys(KINDS) as KindName[]).filter((kind) => ![...WELL_BEHAVED, ...ROUTERLESS].includes(kind));
/** One kind for each guard. A full run has them all. */
const USUAL: KindName[] = ['signed-calls', 'merges-rare-field', 'ignores-status-500'];

const FROM_DOM = `handle: ({ $, request, emit }) => emit({
  url: request.url, title: $('h1').text(), price: Number($('.price').text()), note: $('.note').text(),
  details: $('section').text(), reviews: $('li').toArray().map((review) => $(review).text()),
})`;
// An item for each call, so that a call left over from another page shows.
const FROM_CALLS = `capture: /\\/api\\//, handle({ captured, request, emit }) {
  for (const { title, price } of captured.map((call) => call.json()))
    emit({ url: request.url, title, price, note: '', details: '', reviews: [] });
}`;

interface App {
  kind: KindName;
  unmounts: boolean;
}

/** Both variants of each kind in a full run. Otherwise they take turns, and the seed says which begins. */
function apps(kinds: KindName[]): App[] {
  return kinds
    .filter((kind) => FULL || USUAL.includes(kind))
    .flatMap((kind, index) =>
      (FULL ? [true, false] : [(index + SEED) % 2 === 0]).map((unmounts) => ({ kind, unmounts })),
    );
}

/** Each crawl has its own server, as some faults happen only once. */
async function crawl({ kind, unmounts }: App, mode: 'auto' | 'browser', pages: number) {
  const site = await serveSpa({ kind, unmounts, pages, seed: SEED });
  const id = await fleet.submit(
    spiderFile(`{
      name: '${kind}-${site.port}', startUrls: ['${site.url}/'],
      routes: {
        home: { match: /:\\d+\\/$/, mode: 'static', handle: ({ follow }) => follow('a', { route: 'item' }) },
        item: { mode: '${mode}', waitFor: 'h1', ${kind === 'signed-calls' ? FROM_CALLS : FROM_DOM} },
      },
    }`),
  );
  const items = await fleet.finish(id);
  const { auto, failed } = await fleet.stat(id);
  const comparable = (list: { url: string }[]) =>
    byUrl(list).map((item) => ({ ...item, url: item.url.replace(site.url, '') }));
  expect(failed).toBe(0);
  return { site, items: comparable(items), truth: comparable(site.truth), decision: auto?.[0] };
}

async function crawlCorrectly(app: App, pages: number) {
  const { site, items, truth, decision } = await crawl(app, 'auto', pages);
  expect(items, `seed ${SEED}, odd pages ${site.oddIds}, ${JSON.stringify(decision)}`).toEqual(truth);
  // Where the page is incomplete when `waitFor` matches, what `browser` reads is a matter of timing.
  if (FULL && app.unmounts && !(KINDS[app.kind] as Kind).incomplete)
    expect(items).toEqual((await crawl(app, 'browser', pages)).items);
  return { decision, documents: site.documents() };
}

test.each(apps(WELL_BEHAVED))('$kind is crawled inside the booted app (unmounts: $unmounts)', async (app) => {
  const pages = FULL ? 80 : 40;
  const { decision, documents } = await crawlCorrectly(app, pages);
  expect(decision).toMatchObject({ route: 'item', way: 'app' });
  // Samples and spot checks load a document, and so does a trial of plain HTTP.
  expect(documents).toBeLessThan(20 + pages / 6);
});

test.each(apps(FAULTY))('$kind gives the items of fresh loads, each once (unmounts: $unmounts)', async (app) => {
  await crawlCorrectly(app, FULL ? 70 : 32);
});

test.each(firstOf(ROUTERLESS, 1))('%s stays in the browser, and stat says why', async (kind) => {
  const { decision } = await crawlCorrectly({ kind, unmounts: false }, FULL ? 30 : 14);
  expect(decision).toMatchObject({ route: 'item', way: 'browser', reason: expect.stringMatching(/\w/) });
});
