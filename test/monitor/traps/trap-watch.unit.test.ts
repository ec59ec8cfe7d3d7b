import { hash } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { TrapWatch } from '../../../src/monitor/traps/trap-watch.js';
import { withoutParams } from '../../../src/store/ignored-params.js';
import { FULL } from '../../support/size.js';

type Site = (url: URL) => { text: string; links: string[]; items?: object[] };

const range = (length: number, from = 0) => Array.from({ length }, (_, index) => from + index);
let serial = 0;
const token = () => hash('md5', String(serial++));
const numberIn = (url: URL) => Number(/\d+/.exec(url.pathname + url.search)?.[0] ?? 0);
const monthOf = (months: number) => new Date(Date.UTC(2020, months));

/** Crawls breadth first at 200 pages a second of a made-up clock, with the pages dealt out among the workers. */
function crawl(start: string, site: Site, { pages = 2000, workers = 1, ignoreParams = undefined } = {}) {
  let now = Date.UTC(2027, 0);
  vi.useFakeTimers({ now, toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const watches = range(workers).map(() => new TrapWatch(ignoreParams));
  const queue = [{ url: new URL(start, 'http://a.test'), depth: 0 }];
  const seen = new Set([queue[0].url.href]);
  const traps = new Map<string, string>();
  for (const [index, { url, depth }] of queue.entries()) {
    const { text, links, items = [] } = site(url);
    const urls = links.map((link) => new URL(link, url));
    const watch = watches[Number.parseInt(hash('md5', String(index)).slice(0, 4), 16) % workers];
    const trap = watch.check({ lease: { run: 1, depth }, stored: { url: url.href }, info: { route: 'page' } }, {
      entries: urls.map(({ href }) => ({ queue: 'page', data: JSON.stringify({ url: href }) })),
      items: items.map((item) => ({ json: JSON.stringify(item) })),
      handled: { response: { text: () => `<p>${text}</p>`, bytes: () => Buffer.from(text) } },
    } as never);
    if (trap) traps.set(trap.check, trap.message);
    for (const link of urls) {
      const { href } = withoutParams(link, ignoreParams);
      if (queue.length < pages && !seen.has(href)) queue.push({ url: link, depth: depth + 1 });
      seen.add(href);
    }
    now += 5;
    vi.setSystemTime(now);
  }
  return Object.fromEntries(traps);
}

/** As a spider does that gives an item for every page. */
const emitting =
  (site: Site): Site =>
  (url) => ({ ...site(url), items: [{ url: url.href, text: site(url).text }] });

const sessions =
  (suffix: () => string): Site =>
  (url) => ({
    text: `Page ${url.pathname.split(';')[0]} at 10:15:${10 + (serial % 50)}`,
    links: range(8).map((n) => `/p/${n}${suffix()}`),
  });

/** `write` gives the address of a month, counted from January 2020. */
function calendar(
  write: (year: number, month: string) => string,
  more = (_: number): string[] => [],
  locale = 'en',
): [string, Site] {
  const title = new Intl.DateTimeFormat(locale, { month: 'long', year: 'numeric', timeZone: 'UTC' });
  const months = new Map<string, number>();
  const linkTo = (count: number) => {
    const link = write(monthOf(count).getUTCFullYear(), monthOf(count).toISOString().slice(5, 7));
    months.set(link, count);
    return link;
  };
  const site: Site = ({ pathname, search }) => {
    const count = months.get(pathname + search);
    if (count === undefined) return { text: pathname, links: [] };
    return { text: title.format(monthOf(count)), links: [linkTo(count - 1), linkTo(count + 1), ...more(count)] };
  };
  return [linkTo(84), site];
}

const paging =
  (write: (page: number) => string, last: number): Site =>
  (url) => {
    const page = numberIn(url);
    const items = page <= last ? range(3, 3 * page).map((n) => ({ sku: n })) : [];
    return { text: `Page ${page}: ${JSON.stringify(items)}`, items, links: [write(page + 1), '/about'] };
  };

const facets =
  (names: string[], change: 'set' | 'append'): Site =>
  (url) => ({
    text: 'Shop',
    links: names.flatMap((name) =>
      range(names.length > 1 ? 6 : 20).map((value) => {
        const query = new URLSearchParams(url.search);
        query[change](name, `v${value}`);
        query.sort();
        return `/shop?${query}`;
      }),
    ),
  });

const TRAPS: [name: string, start: string, site: Site, check: string, named: string][] = [
  ['PHPSESSID', '/', sessions(() => `?PHPSESSID=${token()}`), 'sessionId', "ignoreParams: ['PHPSESSID']"],
  ['an id after ";"', '/', sessions(() => `;jsessionid=${token()}`), 'sessionId', "ignoreParams: ['jsessionid']"],
  ['an id of any name', '/', sessions(() => `?lang=en&visit=${token()}`), 'sessionId', "ignoreParams: ['visit']"],
  ['an id that counts up', '/', sessions(() => `?s=${serial++}`), 'sessionId', "ignoreParams: ['s']"],
  ['two ids', '/', sessions(() => `?a=${token()}&b=${token()}`), 'sessionId', "ignoreParams: ['a', 'b']"],
  ['a calendar in the path', ...calendar((y, m) => `/events/${y}/${m}`), 'endlessCalendar', 'a.test/events/*/* '],
  [
    'a calendar in the query',
    ...calendar((y, m) => `/cal?month=${m}&year=${y}`),
    'endlessCalendar',
    '/cal?month=*&year=* ',
  ],
  ['a German calendar', ...calendar((y, m) => `/k?ym=${y}${m}`, undefined, 'de'), 'endlessCalendar', '/k?ym=* '],
  [
    'a calendar with events',
    ...calendar(
      (y, m) => `/c/${y}-${m}`,
      (count) => [`/event/${hash('md5', `${count}`)}`],
    ),
    'endlessCalendar',
    '/c/*-* ',
  ],
  [
    'a calendar whose menu has session ids',
    ...calendar(
      (y, m) => `/c/${y}/${m}`,
      () => [`/?PHPSESSID=${token()}`],
    ),
    'endlessCalendar',
    '/c/*/* ',
  ],
  ['endless paging', '/list?page=1', paging((n) => `/list?page=${n}`, 30), 'endlessPaging', '/list?page=* '],
  ['endless paging in the path', '/page/1', paging((n) => `/page/${n}`, 0), 'endlessPaging', '/page/* '],
  [
    'a wrong relative link',
    '/',
    () => ({ text: 'Home', links: ['docs/', 'shop/', 'about/us/'] }),
    'repeatedPath',
    'maxDepth',
  ],
  [
    'a loop of folders',
    '/',
    ({ pathname }) => ({ text: `Index of ${pathname}`, links: ['loop/'] }),
    'repeatedPath',
    '/loop/loop/loop',
  ],
  ['facets', '/shop', facets(['brand', 'colour', 'size', 'fit', 'price'], 'set'), 'facets', '/shop? (brand, colour'],
  ['one facet with many values', '/shop', facets(['tag'], 'append'), 'facets', '/shop? (tag)'],
];

test.each(TRAPS)('%s is named', (name, start, site, check, named) => {
  const pages = name.endsWith('events') ? 3000 : check.startsWith('endless') ? 1000 : 400;
  const expected = { [check]: expect.stringContaining(named) };
  expect(crawl(start, site, { pages })).toEqual(expected);
  expect(crawl(start, emitting(site), { pages, workers: 3 })).toEqual(expected);
});

test.each(TRAPS.slice(0, FULL ? undefined : 1))(
  '%s is named when it is reached late in a run',
  (_, start, site, check) => {
    const late: Site = (url) => {
      if (!url.pathname.startsWith('/item/')) return site(url);
      const id = numberIn(url);
      return { text: `Item ${id}`, items: [{ id }], links: [id < 1000 ? `/item/${id + 1}` : start] };
    };
    expect(crawl('/item/0', late, { pages: check.startsWith('endless') ? 4000 : 2000 })).toHaveProperty(check);
  },
);

test('a parameter that the spider ignores is no trap, and hides no other', () => {
  const site: Site = (url) => ({ text: 'No results', links: [`/list?page=${numberIn(url) + 1}&PHPSESSID=${token()}`] });
  expect(crawl('/list?page=1', emitting(site), { pages: 300, ignoreParams: ['phpsessid'] })).toEqual({
    endlessPaging: expect.stringContaining('/list?page=* '),
  });
});

const shop =
  (write: (id: number) => string, next = (id: number) => [2 * id + 1, 2 * id + 2]): Site =>
  (url) => ({ text: `Item ${numberIn(url)}`, items: [{ id: numberIn(url) }], links: next(numberIn(url)).map(write) });

const dayOf = (days: number) => new Date(Date.UTC(2026, 0, -days)).toISOString().slice(0, 10).replaceAll('-', '/');
const daysOf = ({ pathname }: URL) => (Date.UTC(2026, 0, 0) - Date.parse(`${pathname.slice(1, 11)} UTC`)) / 86_400_000;

const HONEST: [name: string, start: string, site: Site][] = [
  ['/item/123', '/item/0', shop((id) => `/item/${id}`)],
  ['?id=123', '/item?id=0', shop((id) => `/item?id=${id}`)],
  ['ids beside other parameters', '/?id=0', shop((id) => `/?id=${id}&lang=en&cat=${id % 7}`)],
  [
    'long ids beside a category',
    '/?id=1000000000',
    shop(
      (id) => `/?id=${id}&cat=${id % 7}`,
      (id) => [id + 1, id + 2],
    ),
  ],
  ['ids that look like sessions', '/?sid=0', shop((id) => `/?sid=${String(id).padStart(20, '0')}`)],
  [
    'ids that look like dates',
    '/item/0/1',
    shop(
      (id) => `/item/${id}/${1 + (id % 20)}`,
      (id) => [id + 1],
    ),
  ],
  [
    'items that each link to the next',
    '/item/0',
    shop(
      (id) => `/item/${id}`,
      (id) => [id + 1],
    ),
  ],
  ['one session for the whole crawl', '/item/0', shop((id) => `/item/${id}?PHPSESSID=0a1b2c3d4e5f`)],
  ['long paging with items', '/list?page=1', paging((n) => `/list?page=${n}`, 1e9)],
  ...[['a'], ['a', 'b']].map((rows): [string, string, Site] => [
    `long paging with ${rows.length} rows that have their page's number`,
    '/list?page=1',
    (url) => {
      const items = rows.map((row) => ({ row: `Row ${numberIn(url)}${row}` }));
      return { text: JSON.stringify(items), items, links: [`/list?page=${numberIn(url) + 1}`] };
    },
  ]),
  [
    'long paging with links',
    '/page/1',
    (url) => ({
      text: 'List',
      links: url.pathname.startsWith('/page') ? [`/page/${numberIn(url) + 1}`, `/item/${numberIn(url)}`] : [],
    }),
  ],
  [
    'a daily blog',
    `/${dayOf(0)}`,
    emitting((url) => ({ text: `Post of ${url.pathname}`, links: [`/${dayOf(daysOf(url) + 1)}`] })),
  ],
  [
    'an archive with empty years',
    `/${dayOf(0)}`,
    (url) => ({
      text: url.pathname,
      links:
        url.pathname.length > 11
          ? []
          : [`/${dayOf(daysOf(url) + 1)}`, ...(daysOf(url) % 1000 < 300 ? [`${url.pathname}/post`] : [])],
    }),
  ],
  [
    'a tree with repeated names',
    '/',
    ({ pathname }) => ({ text: `Node ${hash('md5', pathname)}`, links: ['left/', 'right/'] }),
  ],
  ['a list by category and order', '/list', facets(['category', 'sort'], 'set')],
];

test.each(HONEST)('%s raises nothing', (_, start, site) => {
  expect(crawl(start, site, { pages: FULL ? 30_000 : 1200 })).toEqual({});
});
