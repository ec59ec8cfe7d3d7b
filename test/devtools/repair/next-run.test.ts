import { expect, test } from 'vitest';
import { cli, crawl, ok } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';
import { byUrl, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

/** Even products are on the list. Each odd one is behind a page of its brand, which is no list and gives no item. */
async function serveShop() {
  let [size, suffix] = [24, ''];
  const numbers = (): number[] => [...Array(size).keys()];
  const site = await serve(({ path }) => {
    const [, kind, at] = path.split('/');
    if (kind === 'brand') return `<h1>Brand ${at}</h1><a class="offer${suffix}" href="/item/${at}">Offer ${at}</a>`;
    if (kind === 'item') return `<h1>Thing ${at}</h1><p class="price${suffix}">$${Number(at) + 10}.50</p>`;
    const links = numbers().map((at) => `<a class="card" href="/${at % 2 ? 'brand' : 'item'}/${at}">Thing ${at}</a>`);
    return kind === 'list' ? links.join('') : 404;
  });
  const file = spiderFile(`{ name: 'shop', mode: 'static', startUrls: ['${site.url}/list'], routes: {
    list: { match: '/list', list: true, handle({ follow }) { follow('.card'); } },
    brand: { match: '/brand/*', handle({ follow }) { follow('.offer'); } },
    item: { match: '/item/*', handle({ extract, emit, request }) {
      emit({ url: request.url, ...extract({ name: 'h1', price: { css: '.price', as: 'number' } }) });
    } } } }`);
  return {
    file,
    redesign(): void {
      [size, suffix] = [36, '-new'];
    },
    products: () =>
      byUrl(numbers().map((at) => ({ url: `${site.url}/item/${at}`, name: `Thing ${at}`, price: at + 10.5 }))),
  };
}

test.runIf(FULL)(
  'with a state folder, the run after a repair gives what the broken run held or never reached',
  async () => {
    const { file, redesign, products } = await serveShop();
    const state = ['--state', tempFolder()];
    const first = await crawl(file, ...state);
    redesign();
    expect(await cli(['run', file, ...state])).toMatchObject({ code: 1, stdout: '' });
    await ok(['repair', file, ...state, '--write']);
    expect(byUrl([...first, ...(await crawl(file, ...state))])).toEqual(products());
    expect((await cli(['items', '--held', ...state])).stdout).toBe('');
  },
);

test.runIf(FULL)('on a cluster, so does the run after an update', async () => {
  const [{ file, redesign, products }, fleet] = await Promise.all([serveShop(), startFleet({ workers: 1 })]);
  const id = await fleet.submit(file);
  await fleet.finish(id);
  redesign();
  await fleet.ok('rerun', id);
  expect(await fleet.client.wait(id)).toMatchObject({ state: 'failed', held: 6 });
  await fleet.ok('repair', file, '--task', id, '--write');
  await fleet.ok('submit', file, '--update', id);
  await fleet.ok('rerun', id);
  await fleet.finish(id);
  expect(byUrl(await fleet.items(id))).toEqual(products());
  expect((await fleet.stat(id)).held).toBeUndefined();
});
