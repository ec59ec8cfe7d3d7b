// Small sites in the shapes that common software gives them.
import { each, range } from './support.js';

export interface Shape {
  pages: Record<string, string>;
  start: string;
  /** The paths of all its items. */
  items: string[];
}

const WORDS = 'oak brass linen copper walnut slate canvas amber cedar flint wool birch'.split(' ');
const word = (n: number): string => WORDS[n % WORDS.length] as string;
const slug = (n: number): string => `${word(n)}-${word(n + 1 + Math.floor(n / WORDS.length))}`;
const title = (n: number): string => `The ${slug(n).replace('-', ' and ')} lamp`;
const prose = (n: number): string => `<p>${each(range(40), (at) => `${word(n + at * at)} `)}</p>`;
const link = (href: string, label: string | number, more = ''): string => `<a href="${href}" ${more}>${label}</a>`;
const chunk = (numbers: number[], size: number): number[][] =>
  range(Math.ceil(numbers.length / size), 0).map((at) => numbers.slice(at * size, (at + 1) * size));

const FRAME_PAGES = { '/about': `<h1>About</h1>${prose(1)}`, '/contact': `<h1>Contact</h1>${prose(2)}` };
const framed = (main: string, menu = '', aside = ''): string =>
  `<header><nav>${link('/', 'Home')}${menu}${link('/about', 'About')}${link('/contact', 'Contact')}</nav></header>
  <main>${main}</main><aside>${aside}</aside><footer>${link('/terms.pdf', 'Terms')}${link('/login', 'Sign in')}</footer>`;

type Pager = (page: number, last: number, at: (page: number) => string) => string;

export const PAGERS = {
  'rel=next in a nav': (page, last, at) => `<nav>${page < last ? link(at(page + 1), 'On', 'rel="next"') : ''}</nav>`,
  'a label alone': (page, last, at) =>
    `<div>${page > 1 ? link(at(page - 1), 'Previous') : ''}${page < last ? link(at(page + 1), 'Next') : ''}</div>`,
  'a window of numbers': (page, last, at) =>
    `<ul class="pages">${each(
      range(last).filter((n) => Math.abs(n - page) < 2),
      (n) => `<li>${n === page ? n : link(at(n), n)}</li>`,
    )}</ul>`,
  'an icon with a spoken label': (page, last, at) =>
    `<nav>${link(at(1), '<svg></svg>', 'aria-label="First page"')}${page < last ? link(at(page + 1), '<svg></svg>', 'aria-label="Go to next page"') : ''}</nav>`,
  'arrows, one of them to the last page': (page, last, at) =>
    `<div class="pager">${page > 1 ? link(at(1), '«') + link(at(page - 1), '‹') : ''}${page < last ? link(at(page + 1), '›') + link(at(last), '»') : ''}</div>`,
  'numbers and a label': (page, last, at) =>
    `<div class="ui pagination">${each(range(last), (n) => (n === page ? '' : link(at(n), n, 'class="item"')))}${page < last ? link(at(page + 1), 'Next', 'class="item"') : ''}</div>`,
  'another language': (page, last, at) =>
    `<p class="seiten">${page > 1 ? link(at(page - 1), 'Zurück') : ''} ${page < last ? link(at(page + 1), 'Nächste Seite') : ''}</p>`,
} satisfies Record<string, Pager>;

/** The pages of one list, of four rows each. */
function paged(
  numbers: number[],
  at: (page: number) => string,
  draw: (rows: number[], pager: string) => string,
  pager: Pager = PAGERS['a label alone'],
): Record<string, string> {
  const pages = chunk(numbers, 4);
  return Object.fromEntries(pages.map((rows, n) => [at(n + 1), draw(rows, pager(n + 1, pages.length, at))]));
}

const byQuery = (path: string) => (page: number) =>
  page > 1 ? `${path}${path.includes('?') ? '&' : '?'}page=${page}` : path;
const pagesOf = (numbers: number[], at: (n: number) => string, draw: (n: number) => string): Record<string, string> =>
  Object.fromEntries(numbers.map((n) => [at(n), draw(n)]));
const cards = (numbers: number[], at: (n: number) => string): string =>
  `<ul class="grid">${each(numbers, (n) => `<li class="card">${link(at(n), '<img alt="">')}<h3>${link(at(n), title(n))}</h3><b class="price">$${n}</b>${link(`/cart?add=${n}`, 'Buy')}</li>`)}</ul>`;
const product = (n: number, at: (n: number) => string): string =>
  `<div class="product"><h1>${title(n)}</h1><span class="amount">$${n}</span><div class="description">${prose(n)}</div></div>
  <section><h2>You may also like</h2>${cards([(n % 3) + 1, (n % 3) + 4], at)}</section>`;

export function catalogue(pager?: Pager, at = (n: number) => `/products/${slug(n)}`, list = byQuery('/lamps')): Shape {
  const all = range(18);
  const pages = {
    ...FRAME_PAGES,
    '/': framed(`<h1>Welcome</h1>${prose(0)}`, link(list(1), 'Lamps')),
    ...paged(all, list, (rows, more) => framed(`<h1>Lamps</h1>${cards(rows, at)}${more}`), pager),
    ...pagesOf(all, at, (n) => framed(product(n, at))),
  };
  return { pages, start: list(1), items: all.map(at) };
}

/** A home page with a few products, and categories of which only some have further pages. */
function shop(at: (n: number) => string, category: (name: string) => string): Shape {
  const groups = Object.entries({ desk: range(3), floor: range(9, 4), wall: range(6, 13) });
  const menu = `<ul>${each(groups, ([name]) => `<li>${link(category(name), name)}</li>`)}</ul>`;
  const lists = groups.map(([name, numbers]) =>
    paged(numbers, byQuery(category(name)), (rows, more) => framed(`<h1>${name}</h1>${cards(rows, at)}${more}`, menu)),
  );
  const pages = Object.assign(
    { ...FRAME_PAGES, '/': framed(`<h1>Our favourites</h1>${cards([1, 5, 9, 13, 14], at)}`, menu) },
    pagesOf(range(18), at, (n) => framed(product(n, at), menu)),
    ...lists,
  );
  return { pages, start: '/', items: range(18).map(at) };
}

function blog(at: (n: number) => string, list: (page: number) => string): Shape {
  const all = range(14);
  const tag = (n: number): string => `/tag/${word(n % 3)}/`;
  const byline = (n: number): string =>
    `<div class="meta">${link('/author/ann/', 'Ann', 'rel="author"')}${link(tag(n), word(n % 3), 'rel="tag"')}</div>`;
  const recent = `<ul>${each(range(5), (n) => `<li>${link(at(n), title(n))}</li>`)}</ul>`;
  const posts = (rows: number[], more = ''): string =>
    framed(
      `${each(rows, (n) => `<article class="post-${n} post"><h2 class="entry-title">${link(at(n), title(n))}</h2>${byline(n)}${prose(n)}${link(`${at(n)}#more`, 'Read more')}</article>`)}${more}`,
      '',
      recent,
    );
  const post = (n: number): string =>
    framed(
      `<article class="single"><h1 class="entry-title">${title(n)}</h1>${byline(n)}<div class="entry-content">${prose(n)}</div></article>
      <nav class="post-navigation">${n < all.length ? link(at(n + 1), 'Next post', 'rel="next"') : ''}</nav>`,
      '',
      recent,
    );
  const pages = {
    ...FRAME_PAGES,
    ...paged(all, list, posts),
    ...pagesOf(range(3), tag, (n) => posts(all.filter((other) => other % 3 === n % 3))),
    '/author/ann/': posts(range(4)),
    ...pagesOf(all, at, post),
  };
  return { pages, start: '/', items: all.map(at) };
}

export function tracker(): Shape {
  const all = range(14);
  const at = (n: number): string => `/ann/lamps/issues/${n}`;
  const tabs = `<div class="tabs">${each(['issues', 'pulls', 'wiki', 'releases', 'activity'], (tab) => link(`/ann/lamps/${tab}`, tab, 'class="item"'))}</div>`;
  const row = (n: number): string =>
    `<div class="row">${link(at(n), title(n), 'class="title"')}${link(`/ann/lamps/issues?labels=${n % 3}`, word(n % 3), 'class="label"')}<small>${link(at(n), `#${n}`)} by ${link(`/${word(n)}`, word(n))}</small></div>`;
  const pages = {
    '/ann/lamps': framed(`${tabs}<h1>Readme</h1>${prose(0)}`),
    '/ann/lamps/activity': framed(`${tabs}<p class="event">Opened ${link(at(1), title(1))}</p>`),
    '/ann/lamps/pulls': framed(
      `${tabs}<div class="row">${link('/ann/lamps/pulls/15', 'Fix it', 'class="title"')}</div>`,
    ),
    ...paged(all, byQuery('/ann/lamps/issues'), (rows, more) => framed(`${tabs}<div>${each(rows, row)}</div>${more}`)),
    ...pagesOf(all, at, (n) =>
      framed(`${tabs}<h1 class="issue">${title(n)}</h1><div class="comment">${prose(n)}</div>`),
    ),
  };
  return { pages, start: '/ann/lamps/issues', items: all.map(at) };
}

/** An index by letter, whose lists are tables with no classes. */
function directory(): Shape {
  const at = (n: number): string => `/firm.php?id=${n}`;
  const groups = chunk(range(18), 6).map((rows, n) => ({ path: `/index.php?letter=${'abc'[n]}`, rows }));
  const letters = `<div>${each(groups, ({ path }) => link(path, path.slice(-1)))}</div>`;
  const table = (rows: number[]): string =>
    `<table>${each(rows, (n) => `<tr><td>${link(at(n), title(n))}</td><td>${word(n)}</td></tr>`)}</table>`;
  const pages = {
    '/': `<h1>Firms</h1>${letters}`,
    ...Object.fromEntries(groups.map(({ path, rows }) => [path, letters + table(rows)])),
    ...pagesOf(range(18), at, (n) => `<h2>${title(n)}</h2><dl><dt>Town</dt><dd>${word(n)}</dd></dl>`),
  };
  return { pages, start: '/', items: range(18).map(at) };
}

/** Departments, then shelves, then products. */
function departments(): Shape {
  const at = (n: number): string => `/p/${n}`;
  const tiles = (paths: string[]): string =>
    `<div class="tiles">${each(paths, (path) => link(path, `All of ${path.split('/').at(-1)}`, 'class="tile"'))}</div>`;
  const tops = ['/c/home', '/c/garden'];
  const below = (top: string): string[] => [`${top}/small`, `${top}/large`];
  const pages = Object.assign(
    { ...FRAME_PAGES, '/': framed(tiles(tops)) },
    ...tops.map((top) => ({ [top]: framed(tiles(below(top))) })),
    ...tops
      .flatMap(below)
      .map((path, n) => paged(range(5, n * 5 + 1), byQuery(path), (rows, more) => framed(cards(rows, at) + more))),
    pagesOf(range(20), at, (n) => framed(product(n, at))),
  );
  return { pages, start: '/', items: range(20).map(at) };
}

/** Utility classes only, and each card is one link. */
function jobs(): Shape {
  const at = (n: number): string => `/jobs/${word(n % 4)}/${slug(n)}`;
  const list = (page: number): string => (page > 1 ? `/jobs?after=c${(page * 7919).toString(36)}` : '/jobs');
  const row = (n: number): string =>
    link(at(n), `<span class="font-bold">${title(n)}</span><span>${word(n)}</span>`, 'class="flex p-4"');
  const pages = {
    ...FRAME_PAGES,
    ...paged(range(14), list, (rows, more) =>
      framed(
        `<div class="flex">${link('/about', 'Why us', 'class="flex p-4"')}</div><div class="grid gap-2">${each(rows, row)}</div>${more}`,
      ),
    ),
    ...pagesOf(range(14), at, (n) =>
      framed(`<h1 class="text-xl">${title(n)}</h1><div class="prose">${prose(n)}</div>`),
    ),
  };
  return { pages, start: '/jobs', items: range(14).map(at) };
}

/** The list shows the open issues, and the closed ones are behind a filter. */
function trackerWithClosed(): Shape {
  const at = (n: number): string => `/issues/${n}`;
  const filters = `<div class="sort">${link('/issues?label=bug', 'Bugs')}</div><div class="switch">${link('/issues?state=open', 'Open')}${link('/issues?state=closed', 'Closed')}</div>`;
  const draw = (rows: number[], more: string): string => framed(filters + cards(rows, at) + more);
  const pages = {
    ...paged(range(6), byQuery('/issues'), draw),
    ...paged(range(2), byQuery('/issues?label=bug'), draw),
    ...paged(range(6), byQuery('/issues?state=open'), draw),
    ...paged(range(6, 7), byQuery('/issues?state=closed'), draw),
    ...pagesOf(range(12), at, (n) => framed(`<h1 class="issue">${title(n)}</h1>${prose(n)}`)),
  };
  return { pages, start: '/issues', items: range(12).map(at) };
}

export const FILTERED = trackerWithClosed();

/** Cards of several designs, with an advert among them, and a menu whose subcategories are nested in it. */
function marketplace(): Shape {
  const at = (n: number): string => `/${word(n % 3)}/${slug(n)}-${100 + n}`;
  const shelves = chunk(range(18), 6).map((rows, n) => ({ path: `/shop/${['in/desk', 'in/wall', 'out'][n]}`, rows }));
  const entry = (path: string): string => link(path, path.split('/').at(-1) as string);
  const menu = `<ul><li>${entry('/shop/in')}<ul><li>${entry('/shop/in/desk')}</li><li>${entry('/shop/in/wall')}</li></ul></li><li>${entry('/shop/out')}</li></ul>`;
  const card = (n: number): string =>
    `<div class="${n % 5 ? 'tile' : 'promoted tile'}">${link(at(n), title(n), n % 6 ? 'class="name"' : 'class="sold name"')}${link(`/seller/${word(n)}`, word(n))}</div>`;
  const draw = (rows: number[], more: string): string =>
    framed(
      `<div class="results">${each(rows, card)}<div class="tile">${link('/about', 'Sell with us')}</div></div>${more}`,
      menu,
    );
  const pages = Object.assign(
    { ...FRAME_PAGES, '/': framed(prose(0), menu), '/shop/in': framed(`<h1>Indoors</h1>${prose(1)}`, menu) },
    ...shelves.map(({ path, rows }) => paged(rows, byQuery(path), draw)),
    pagesOf(
      range(12),
      (n) => `/seller/${word(n)}`,
      (n) => framed(`<h1 class="seller">${word(n)}</h1>`, menu),
    ),
    pagesOf(range(18), at, (n) =>
      framed(`<h1 class="offer">${title(n)}</h1><div class="terms">${prose(n)}</div>`, menu),
    ),
  );
  return { pages, start: '/', items: range(18).map(at) };
}

/** A lead story in markup of its own, and sections in the URLs. */
function newspaper(): Shape {
  const at = (n: number): string => `/${word(n % 4)}/${slug(n)}`;
  const draw = ([lead = 0, ...rest]: number[], more: string): string =>
    framed(
      `<section class="lead"><h1>${link(at(lead), title(lead))}</h1></section><ol>${each(rest, (n) => `<li><h2>${link(at(n), title(n))}</h2>${link(`/${word(n % 4)}`, word(n % 4))}</li>`)}</ol>${more}`,
    );
  const pages = {
    ...FRAME_PAGES,
    ...paged(range(22), byQuery('/latest'), draw),
    ...pagesOf(range(22), at, (n) => framed(`<article class="story"><h1>${title(n)}</h1>${prose(n)}</article>`)),
  };
  return { pages, start: '/latest', items: range(22).map(at) };
}

/** One page names them all, under headings. */
function glossary(): Shape {
  const at = (n: number): string => `/wiki/${word(n).toUpperCase()}`;
  const section = (rows: number[]): string =>
    `<h2>From ${word(rows[0] as number)}</h2><ul>${each(rows, (n) => `<li>${link(at(n), word(n))}</li>`)}</ul>`;
  const pages = {
    '/wiki/Index': framed(
      `<p>See ${link('/wiki/Help', 'the help')} for ${prose(0).slice(3)}${each(chunk(range(12), 4), section)}`,
    ),
    '/wiki/Help': framed('<h1>Help</h1>'),
    ...pagesOf(range(12), at, (n) =>
      framed(`<h1>${word(n)}</h1><table class="infobox"><tr><td>${n}</td></tr></table>${prose(n)}`),
    ),
  };
  return { pages, start: '/wiki/Index', items: range(12).map(at) };
}

const blogPages = (page: number): string => (page > 1 ? `/page/${page}/` : '/');

export const SHAPES: Record<string, Shape> = {
  'a list behind the home page': { ...catalogue(), start: '/' },
  'numbered pages beside numbered items': catalogue(
    undefined,
    (n) => `/item/${n}`,
    (page) => `/list/${page}`,
  ),
  "items in the list's own folder": catalogue(
    undefined,
    (n) => `/lamps/${n}`,
    (page) => `/lamps/page/${page}`,
  ),
  'pages that are files': catalogue(
    undefined,
    (n) => `/shelf/${slug(n)}_${n}/index.html`,
    (page) => `/shelf/page-${page}.html`,
  ),
  'pages by offset': catalogue(
    undefined,
    (n) => `/view?id=${n}`,
    (page) => `/search?q=lamp&offset=${page * 4 - 4}`,
  ),
  'a shop with categories in its menu': shop(
    (n) => `/products/${slug(n)}`,
    (name) => `/collections/${name}`,
  ),
  'a shop whose URLs are all alike': shop(
    (n) => `/${slug(n)}.html`,
    (name) => `/${name}.html`,
  ),
  'a blog with dates in its URLs': blog((n) => `/${2020 + (n >> 3)}/0${(n % 9) + 1}/${slug(n)}/`, blogPages),
  'a blog with bare slugs': blog((n) => `/${slug(n)}/`, blogPages),
  'a blog with queries': blog(
    (n) => `/?p=${n}`,
    (page) => (page > 1 ? `/?paged=${page}` : '/'),
  ),
  'an issue tracker': tracker(),
  'a marketplace with a nested menu': marketplace(),
  'a newspaper with a lead story': newspaper(),
  'an index on one page': glossary(),
  'links that carry the order along': catalogue(undefined, (n) => `/products/${slug(n)}?sort=new`),
  'a directory by letter': directory(),
  'two levels of categories': departments(),
  'a job board paged by cursor': jobs(),
};
