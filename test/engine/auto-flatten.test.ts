import { expect, test } from 'vitest';
import { cli, jsonLines } from '../support/cli.js';
import { spiderFile, tempFolder } from '../support/files.js';
import { sharedFleet } from '../support/fleet.js';
import { outcomes } from '../support/outcomes.js';
import { serve } from '../support/sites.js';
import { FULL } from '../support/size.js';

const fleet = sharedFleet();

const shadow = (tag: string, inside: string, children = '') =>
  `<${tag}><template shadowrootmode="open">${inside}</template>${children}</${tag}>`;
const frame = (src: string, more = '') => `<iframe src="${src}" ${more}></iframe>`;
const slowly = (body: string) => () => new Promise<string>((resolve) => setTimeout(resolve, 300, body));
const PRICE = '<b class=price>7</b>';
/** A route for the paths that begin with `name`. It emits what `value`, in source text, reads. */
const route = (name: string, value = `$('.price').text()`, settings = '') =>
  `${name}: { match: '/${name}*', retries: 0, ${settings}
    handle: ({ request, $, xpath, extract, emit }) => emit({ from: request.url, value: ${value} }) },`;
const valuesByPath = (found) =>
  Object.fromEntries(found.items.map(({ from, value }) => [new URL(from).pathname, value]));

test('a selector that misses turns on the shadow roots or the frame that it would match in', async () => {
  const other = await serve(
    { '/stock': slowly(frame('/inner')), '/inner': shadow('x-price', PRICE) },
    { host: '127.0.0.2' },
  );
  const inShadow = `<h1>Lamp</h1>${shadow('x-price', PRICE)}${frame('/busy')}`;
  const site = await serve({
    ...Object.fromEntries(
      ['css', 'find', 'path', 'throws', 'host', 'waits', 'off'].map((name) => [`/${name}`, inShadow]),
    ),
    '/rare1': PRICE,
    '/rare2': '<p>sold out',
    '/rare3': inShadow,
    '/own': `Lamp${frame('/price')}${frame('/busy')}${shadow('x-chat', 'Hello')}`,
    '/far': frame(`${other.url}/stock`),
    '/light': shadow('x-card', `<div><slot></slot>${PRICE}</div>`, '<h1>Lamp</h1>'),
    '/field': inShadow,
    '/labelInShadow': shadow('x-price', `Price: ${PRICE}`),
    '/labelInFrame': frame('/facts'),
    '/facts': `Price: ${PRICE}`,
    '/price': slowly(PRICE),
    '/busy': 503,
  });
  const expected = {
    ...{ '/field': '7', '/labelInShadow': '7', '/labelInFrame': '7' },
    ...{ '/css': '7', '/find': '7', '/path': ['7'], '/throws': '7', '/host': 'Lamp7', '/waits': '7', '/off': '' },
    ...{ '/rare1': '7', '/rare2': '', '/rare3': '7', '/own': '7 Lamp7', '/far': '7', '/light': 'Lamp 7' },
  };
  const routes = [
    ...['css', 'rare', 'far'].map((name) => route(name)),
    route('find', `$('x-price').find('b').text()`),
    route('field', `extract({ price: { css: '.price', required: true } }).price`),
    ...['labelInShadow', 'labelInFrame'].map((name) => route(name, `extract({ price: { after: 'Price' } }).price`)),
    route('path', `xpath('//b')`),
    route('throws', `$('.price')[0].children[0].data`),
    route('host', `$('body').text()`),
    route('waits', `$('body').text().slice(-1)`, `waitFor: 'x-price b',`),
    route('off', undefined, 'flatten: false,'),
    route('own', `$('.price').text() + ' ' + xpath('string(//body)')`),
    route('light', `$('x-card > h1').text() + ' ' + $('.price').text()`),
  ];
  const found = await outcomes('browser', site.url, Object.keys(expected), { fleet, routes: routes.join('') });
  expect(valuesByPath(found)).toEqual(expected);
});

test.runIf(FULL)("an advertisement's frame is not taken for the page", async () => {
  const ads = await serve(() => '<a href="/buy"><b class=price>99</b></a>', { host: '127.0.0.2' });
  const widget = frame(`${ads.url}/widget`);
  const site = await serve({
    '/labelled': `<div class=ad-slot>${frame('/house')}</div>${frame(`${ads.url}/x`, 'width=300 height=250')}`,
    '/house': PRICE,
    '/links': widget,
    '/soldOutFirst1': widget,
    '/soldOutFirst2': PRICE + widget,
    '/soldOutFirst3': widget,
  });
  const routes = route('labelled') + route('links', `$('a').length`);
  const found = await outcomes('browser', site.url, ['/labelled', '/links'], { fleet, routes });
  expect(valuesByPath(found)).toEqual({ '/labelled': '', '/links': 0 });

  // Until a page has a price of its own, nothing tells this frame from one that shows the product.
  const id = await fleet.submit(
    spiderFile(`{
      name: 'sold-out', startUrls: ['${site.url}/soldOutFirst1'],
      routes: { page: { handle({ request, $, emit, enqueue }) {
        const number = Number(request.url.at(-1));
        emit({ number, price: $('.price').text() });
        if (number < 3) enqueue('/soldOutFirst' + (number + 1));
      } } },
    }`),
  );
  expect((await fleet.finish(id)).slice(1)).toEqual([
    { number: 2, price: '7' },
    { number: 3, price: '' },
  ]);
});

test('every screen of a list in a shadow root is read once', async () => {
  const site = await serve(
    () => `${shadow('x-list', '<p class=row>1</p>')}<button onclick="
      this.disabled = ++document.querySelector('x-list').shadowRoot.firstChild.textContent === 3">next</button>`,
  );
  const routes = route('list', `$('.row').text()`, `paginate: { next: 'button' },`);
  const found = await outcomes('browser', site.url, ['/list'], { fleet, routes });
  expect(found.items.map(({ value }) => value)).toEqual(['1', '2', '3']);
});

test.runIf(FULL).each([
  ['the lesson is kept for the next run', 'list: true,', ['--state', 'state'], 1],
  ['the cache keeps the flattened page', 'cache: true,', [], 0],
])('%s', async (_, settings, args, laterLoads) => {
  let loads = 0;
  const site = await serve({ '/page': () => `${++loads}${shadow('x-price', PRICE)}` });
  const routes = route('page', `$('.price').text() + $('.absent').text()`, settings);
  const spider = spiderFile(`{ name: 'kept', startUrls: ['${site.url}/page'], routes: { ${routes} } }`);
  const cwd = tempFolder();
  for (const expected of [2, 2 + laterLoads]) {
    const { stdout } = await cli(['run', spider, ...args], { cwd });
    expect([jsonLines(stdout)[0].value, loads]).toEqual(['7', expected]);
  }
});

test.runIf(FULL)('a flattened page is archived as that, and is reparsed', async () => {
  const site = await serve({ '/page': shadow('x-price', PRICE) });
  const cwd = tempFolder();
  const run = async (value: string, ...args: string[]) => {
    const spider = spiderFile(
      `{ name: 'kept', archive: './archive', startUrls: ['${site.url}/page'], routes: { ${route('page', value)} } }`,
    );
    return jsonLines((await cli(['run', spider, '--state', 'state', ...args], { cwd })).stdout);
  };
  expect(await run(`$('.price').text()`)).toMatchObject([{ value: '7' }]);
  expect(await run(`'$' + $('.price').text() + $('.absent').text()`, '--reparse')).toMatchObject([{ value: '$7' }]);
});
