// What a table shows as a broken run's items are held, discarded and released, whatever its database.
import { expect, test } from 'vitest';
import { writeSpider } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';

const SKUS = Array.from({ length: 12 }, (_, n) => `sku${10 + n}`);

export function heldContract({ sinkName, url, rows }) {
  test("a broken run's items change no row when they are discarded, and do when they are released", async () => {
    const shop = { priceClass: 'price', price: 100 };
    const site = await serve(({ path }) =>
      path === '/'
        ? links(...SKUS.map((sku) => `/${sku}`))
        : `<h1>${path.slice(1)}</h1><p class="${shop.priceClass}">${shop.price + Number(path.slice(-2))}</p>`,
    );
    const fleet = await startFleet();
    const id = await fleet.enter(
      writeSpider(`import { defineSpider, ${sinkName} } from 'crawl-cluster';
        export default defineSpider({ name: 'held', mode: 'static', startUrls: ['${site.url}/'], revisitAfter: 1,
          sinks: [${sinkName}({ url: '${url()}', table: 'held_prices', key: 'sku' })],
          routes: {
            list: { match: /\\/$/, list: true, handle: ({ follow }) => follow('a') },
            product: { handle: ({ $, emit }) => emit({ sku: $('h1').text(), price: Number($('.price').text()) }) },
          } });`),
    );
    const { client } = fleet;
    const prices = async () => (await rows('held_prices', 'price')).map(({ price }) => price).sort();
    const pricesFrom = (base: number) => SKUS.map((_, n) => base + 10 + n);
    const after = (command: Promise<unknown>) => command.then(() => client.wait(id));
    await client.wait(id);

    shop.priceClass = 'cost';
    expect(await after(client.rerun(id))).toMatchObject({ state: 'failed', run: 2, held: 12 });
    expect(await client.discard(id, { run: 2 })).toEqual({ run: 2, items: 12 });
    expect(await prices()).toEqual(pricesFrom(100));

    Object.assign(shop, { priceClass: 'price', price: 200 });
    expect(await after(client.retry(id))).toMatchObject({ state: 'finished', held: undefined, warnings: [] });
    expect(await prices()).toEqual(pricesFrom(200));

    shop.priceClass = 'cost';
    expect(await after(client.rerun(id))).toMatchObject({ state: 'failed', held: 12 });
    expect(await prices()).toEqual(pricesFrom(200));
    expect(await after(client.release(id))).toMatchObject({ state: 'finished', held: undefined });
    expect(await prices()).toEqual(SKUS.map(() => 0));
  });
}
