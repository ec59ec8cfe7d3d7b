// The table of page sources against features. Each cell gives the same items, and shows that its source gave them.
// A new source or feature adds its entry. `npm test` crawls each source once, with the features together; a full
// run also crawls each cell by itself.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Visit } from '../../fixtures/site.js';
import { jsonLines } from '../support/cli.js';
import { spiderFile, tempFolder } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { serve } from '../support/sites.js';
import { FULL } from '../support/size.js';

const fleet = sharedFleet({ workerArgs: [...PATIENT, '--tabs', '2'] });

/** Enough for auto mode to learn a way, and then for a trap detector to read pages that came by it. */
const PAGES = 20;
const NUMBERS = Array.from({ length: PAGES }, (_, index) => 101 + index);
const ANSWERED = 118;
const priceOf = (n: number) => n + 1000;
const html = (n: number) => `<h1>${n}</h1><b>${priceOf(n)}</b>`;

const APP = `<body><script>
  async function route() {
    const { n, price } = await (await fetch(location.pathname.replace('/p/', '/api/'))).json();
    document.body.innerHTML = '<h1>' + n + '</h1><b>' + price + '</b>';
  }
  addEventListener('popstate', route);
  route();
</script>`;
const FROM_DOM = `({ n: Number($('h1').text()), ...extract({ price: { css: 'b', as: 'number' } }) })`;

/** What came of the run that was to use the source. */
interface Crawl {
  id: number;
  stat: Awaited<ReturnType<typeof fleet.stat>>;
  /** The pages and calls that reached the site. */
  visits: string[];
  /** The pages that the site was to give, which leaves out one that a middleware answers. */
  numbers: number[];
  files: string;
}

interface Source {
  /** Whether the site's pages are an app, which alone shows their data. */
  isApp?: boolean;
  settings?(): string;
  route: string;
  read?: string;
  /** Fills the source by an earlier crawl, and starts the run that reads it. */
  start?(spider: (read?: string) => string, filled: () => void): Promise<number>;
  prove(crawl: Crawl): void;
}

const paths = (kind: string, numbers: number[]) => numbers.map((n) => `/${kind}/${n}`);

function provesWay(way: string, isUnasked?: (visits: string[], n: number) => boolean) {
  return ({ stat, visits, numbers }: Crawl) => {
    expect(stat.auto).toMatchObject([{ way }]);
    expect(stat.auto[0].pages[way]).toBeGreaterThan(0);
    if (isUnasked) expect(numbers.filter((n) => isUnasked(visits, n))).not.toEqual([]);
  };
}
const lacksDocument = (visits: string[], n: number) => !visits.includes(`/p/${n}`);

const SOURCES: Record<string, Source> = {
  static: {
    route: "mode: 'static'",
    prove: ({ visits, numbers }) => expect(visits).toEqual(paths('p', numbers)),
  },
  browser: {
    isApp: true,
    route: "mode: 'browser'",
    prove: ({ visits, numbers }) => expect(visits).toEqual([...paths('api', numbers), ...paths('p', numbers)]),
  },
  http: {
    route: "mode: 'auto'",
    prove: provesWay('http', (visits, n) => !visits.includes(`/script/${n}`)),
  },
  api: {
    isApp: true,
    route: "mode: 'auto', capture: /api/",
    read: `(captured[0]?.json() ?? ${FROM_DOM})`,
    prove: provesWay('api', lacksDocument),
  },
  app: { isApp: true, route: "mode: 'auto'", prove: provesWay('app', lacksDocument) },
  cache: {
    route: "mode: 'static', cache: true",
    async start(spider, filled) {
      await fleet.finish(await fleet.enter(spider()));
      filled();
      return fleet.enter(spider());
    },
    prove: ({ stat, visits, numbers }) => {
      expect(visits).toEqual([]);
      expect(stat.stats['httpcache/hit']).toBeGreaterThanOrEqual(numbers.length);
    },
  },
  reparse: {
    settings: () => `archive: ${JSON.stringify(tempFolder())}`,
    route: "mode: 'static'",
    async start(spider, filled) {
      const id = await fleet.enter(spider(`({ ...${FROM_DOM}, price: 0 })`));
      await fleet.finish(id);
      filled();
      await fleet.ok('submit', spider(), '--update', id);
      await fleet.client.reparse(id);
      return id;
    },
    prove: ({ stat, visits }) => expect([visits, stat.stats['reparse/pages']]).toEqual([[], PAGES]),
  },
};

interface Feature {
  settings?(given: { url: string; files: string }): string;
  route?: string;
  /** The handler's lines after it has emitted `item`. */
  handle?: string;
  check?(crawl: Crawl): Promise<void> | void;
}

const FEATURES: Record<string, Feature> = {
  'a deep list': { handle: `if (item.n < ${NUMBERS.at(-1)}) enqueue('/p/' + (item.n + 1));` },
  save: {
    settings: ({ files }) => `files: ${JSON.stringify(files)}`,
    handle: "await save(item.n + '.html');",
    check({ stat, files, visits }) {
      let unrendered = 0;
      for (const n of NUMBERS) {
        const saved = readFileSync(join(files, `${n}.html`), 'utf8');
        expect(saved).toContain(html(n));
        if (visits.includes(`/script/${n}`) && !saved.includes('<body>')) unrendered++;
      }
      // The trial beside a sample must not replace the page as it was rendered. A checked guess keeps its own.
      expect(unrendered).toBeLessThanOrEqual(stat.stats['auto/checked'] ?? 0);
    },
  },
  "a handler's fetch": { handle: "if ((await fetch('/stock')).text() !== 'plenty') throw new Error('no stock');" },
  schema: {
    route: `schema: { '~standard': { version: 1, vendor: 'test', validate: (value) =>
      value.n > 0 ? { value } : { issues: [{ message: 'n is negative' }] } } }`,
    handle: 'emit({ n: -item.n });',
    async check({ id }) {
      const errors = new Set((await fleet.failed(id)).map(({ error }) => error));
      expect([...errors]).toEqual([expect.stringContaining('n is negative')]);
    },
  },
  "a middleware's answer": {
    settings: () => `middleware: [(request, next) => {
      if (request.url.endsWith('/p/${ANSWERED}')) return { body: '${html(ANSWERED)}' };
      return next(request);
    }]`,
  },
  login: {
    settings: ({ url }) => `login: { url: '${url}/login', accounts: [{ user: 'ada' }], waitFor: '#logout',
      async perform({ page }) { await page.click('button'); } }`,
  },
  changes: {
    settings: () => "itemKey: ['n'], changes: true",
    async check({ id, stat }) {
      const changes = jsonLines((await fleet.ok('changes', id, '--run', stat.run)).stdout);
      expect(changes.map(({ key }) => key.n).sort()).toEqual(NUMBERS);
    },
  },
  partitions: { settings: () => 'partitions: 3' },
};

/** The cells in which auto mode must take a slower way, and the reason that it gives. */
const DECLINED: Record<string, string> = { 'api with save': 'its handler reads the page' };

function answer({ path, headers }: Visit, isApp: boolean, hasLogin: boolean) {
  if (path === '/login') return '<form method="post" action="/enter"><button>Sign in</button></form>';
  if (path === '/stock') return 'plenty';
  if (path === '/enter') return { headers: { 'set-cookie': 'member=1' }, body: '<a id="logout">Sign out</a>' };
  const [, kind, number] = path.split('/');
  const n = Number(number);
  if (hasLogin && n && headers.cookie !== 'member=1') return 403;
  if (kind === 'p') return isApp ? APP : `${html(n)}<script>fetch('/script/${n}')</script>`;
  if (kind !== 'api') return kind === 'script' ? '' : undefined;
  return { headers: { 'content-type': 'application/json' }, body: JSON.stringify({ n, price: priceOf(n) }) };
}

/** Crawls the site from one source, and checks the items and each feature. */
async function crawl(source: Source, names: string[]): Promise<Crawl> {
  const features = names.map((name) => FEATURES[name]);
  const site = await serve((visit) => answer(visit, !!source.isApp, names.includes('login')));
  const files = tempFolder();
  const starts = paths('p', names.includes('a deep list') ? NUMBERS.slice(0, 1) : NUMBERS);
  const settings = [source, ...features].flatMap(({ settings }) => settings?.({ url: site.url, files }) ?? []);
  const spider = (read = source.read ?? FROM_DOM) =>
    spiderFile(`{
      name: 'cell-${site.port}', startUrls: ${JSON.stringify(starts.map((path) => site.url + path))},
      routes: { item: {
        waitFor: 'h1', ${[source, ...features].flatMap(({ route }) => route ?? [])},
        async handle({ $, extract, captured, emit, enqueue, fetch, save }) {
          const item = ${read};
          emit(item);
          ${features.map(({ handle = '' }) => handle).join('\n')}
        },
      } },
      ${settings}
    }`);
  const id = await (source.start?.(spider, () => site.log.splice(0)) ?? fleet.enter(spider()));
  const items = (await fleet.finish(id)).filter(({ price }) => price !== 0);
  expect(items.sort((a, b) => a.n - b.n)).toEqual(NUMBERS.map((n) => ({ n, price: priceOf(n) })));

  const numbers = NUMBERS.filter((n) => n !== ANSWERED || !names.includes("a middleware's answer"));
  const visits = site.paths().filter((path) => /\d$/.test(path));
  const result = { id, stat: await fleet.stat(id), visits: visits.sort(), numbers, files };
  for (const { check } of features) await check?.(result);
  if (!names.includes('schema')) expect(await fleet.failed(id)).toEqual([]);
  return result;
}

const CELLS = Object.keys(SOURCES).flatMap((source) =>
  Object.keys(FEATURES).map((feature) => ({ source, feature, name: `${source} with ${feature}` })),
);
const PLAIN = CELLS.filter(({ name }) => !(name in DECLINED));

test.each(Object.keys(SOURCES))('%s gives the same items with the features together', async (source) => {
  // A deep list is slow across partitions, so `npm test` has time for that only once.
  const features = PLAIN.filter((cell) => cell.source === source)
    .map(({ feature }) => feature)
    .filter((feature) => FULL || feature !== 'partitions' || source === 'reparse');
  SOURCES[source].prove(await crawl(SOURCES[source], features));
});

test.each(FULL ? PLAIN : [])('$name gives the same items', async ({ source, feature }) => {
  SOURCES[source].prove(await crawl(SOURCES[source], [feature]));
});

test.each(FULL ? CELLS.filter(({ name }) => name in DECLINED) : [])(
  '$name gives the same items by a slower way, and stat says why',
  async ({ source, feature, name }) => {
    const { stat } = await crawl(SOURCES[source], [feature]);
    expect(stat.auto).toMatchObject([{ reason: expect.stringContaining(DECLINED[name]), pages: { [source]: 0 } }]);
  },
);
