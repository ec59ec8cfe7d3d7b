import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { LoadedPage } from '../../../src/devtools/explore/loader.js';
import type { Plan } from '../../../src/devtools/explore/plan.js';
import { crawl, ok } from '../../support/cli.js';
import { tempFolder } from '../../support/files.js';
import { byUrl, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { each, plan, range } from './support.js';

const countMissing = ({ $ }: LoadedPage): number => Number(!$('.price').text());
const row = (n: number): string => `<li style="height:400px"><a class="lamp" href="/item/${n}">Lamp ${n}</a></li>`;
const lamp = (path: string): string => `<h1>Lamp ${path}</h1><b class="price">5</b><script>window.seen = 1</script>`;
const summarize = ({ routes }: Plan) =>
  Object.fromEntries(routes.map(({ name, mode, paginate }) => [name, { mode, paginate }]));

/** Five lamps in the HTML, and five more each time that the page calls `more`. */
async function serveList(rest: string, item = lamp): Promise<string> {
  const list = `<main><ul>${each(range(5), row)}</ul>${rest}</main><script>
    const row = ${row}, list = document.querySelector('ul');
    function more() {
      for (let left = 5; left-- && list.children.length < 15; ) list.insertAdjacentHTML('beforeend', row(list.children.length + 1));
    }</script>`;
  return (await serve(({ path }) => (path === '/lamps' ? list : path.startsWith('/item/') ? item(path) : 404))).url;
}

test('a button is clicked, and the items whose HTML has the values are not rendered', async () => {
  const url = await serveList('<button id="more" onclick="more()">Load more</button>');
  expect(summarize(await plan(url, '/lamps', ['/item/12'], { countMissing }))).toEqual({
    list: { mode: 'browser', paginate: { next: '#more' } },
    item: { mode: 'static' },
  });
});

test.runIf(FULL)('a feed is scrolled', async () => {
  const url = await serveList(
    '<script>onscroll = () => innerHeight + scrollY > document.body.scrollHeight - 50 && more()</script>',
  );
  expect(summarize(await plan(url, '/lamps')).list).toEqual({ mode: 'browser', paginate: { scroll: true } });
});

test.runIf(FULL)('only the pages whose scripts add the values are rendered', async () => {
  const url = await serveList(
    '',
    (path) => `<h1>${path}</h1><b class="price"></b><script>document.querySelector('b').append(5)</script>`,
  );
  expect(summarize(await plan(url, '/lamps', ['/item/2'], { countMissing }))).toEqual({
    list: { mode: 'static' },
    item: { mode: 'browser' },
  });
});

test.runIf(FULL)('an app with hash routes gets a glob on the hash', async () => {
  const { url } = await serve({
    '/': `<main></main><script>(onhashchange = () => {
      const [, , id] = location.hash.split('/');
      document.querySelector('main').innerHTML = id
        ? '<h1>Lamp ' + id + '</h1><b class="price">5</b>'
        : [1, 2, 3, 4, 5].map((n) => '<a class="lamp" href="#/lamp/' + n + '">Lamp ' + n + '</a>').join('');
    })()</script>`,
  });
  const { routes } = await plan(url, '/', ['/#/lamp/2'], { countMissing });
  expect(routes).toMatchObject([
    { name: 'item', match: '#/lamp/*', mode: 'browser' },
    { name: 'list', mode: 'browser', follow: [{ selector: '.lamp' }] },
  ]);
});

test.runIf(FULL)('a button that turns the pages of a table gives its rows', async () => {
  const { url } = await serve({
    '/': `<table></table><button aria-label="Next page" onclick="draw()">›</button><script>
      let page = 0;
      function draw() {
        page++;
        document.querySelector('table').innerHTML = [1, 2, 3].map((n) => '<tr><td class="price">' + page + n).join('');
      }
      draw()</script>`,
  });
  const way = await plan(url, '/', ['/'], { countMissing, hasRows: true });
  expect(summarize(way)).toEqual({ list: { mode: 'browser', paginate: { next: 'button[aria-label="Next page"]' } } });
});

test.runIf(FULL)('rows that have no links are clicked, on every page of the list', async () => {
  const card = (n: number): string => `<div class="card" onclick="location = '/item/${n}'">Lamp /item/${n}</div>`;
  const { url } = await serve({
    '/lamps': `${each(range(3), card)}<a rel="next" href="/lamps?page=2">Next</a>`,
    '/lamps?page=2': each(range(2, 4), card),
    ...Object.fromEntries(range(5).map((n) => [`/item/${n}`, lamp(`/item/${n}`)])),
  });
  const items = range(5).map((n) => ({ url: `${url}/item/${n}`, title: `Lamp /item/${n}` }));
  const cwd = tempFolder();
  writeFileSync(join(cwd, 'lamps.json'), JSON.stringify(items.slice(3)));
  await ok(['new', 'lamps', `${url}/lamps`, '--examples', 'lamps.json'], { cwd });
  expect(byUrl(await crawl(join(cwd, 'spiders', 'lamps.ts')))).toEqual(items);
});
