import { expect, test } from 'vitest';
import { jsonLines } from '../support/cli.js';
import { spiderFile } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { range } from './products.js';

const fleet = sharedFleet({ workerArgs: [...PATIENT, '--tabs', '2', '--processes', FULL ? '2' : '1'] });
const PAGES = 30;
const product = (id: number) => ({ id, price: `${id}.50` });
const byId = (items) => items.toSorted((a, b) => a.id - b.id);
const FROM_DOM = `handle: ({ $, emit }) => emit({ id: Number($('h1').text()), price: $('p').text() })`;

/** Once the site `isTricky`, each way gives a price of 0.99 that no rule can doubt, and a fresh load the right one. */
const WAYS = {
  http: {
    route: FROM_DOM,
    page: (id, isTricky) =>
      `<h1>${id}</h1><p>${isTricky ? '0.99' : `${id}.50`}</p><script>document.querySelector('p').innerText = '${id}.50'</script>`,
  },
  api: {
    route: 'capture: /api/, handle: ({ captured, emit }) => emit(captured[0].json())',
    page: (id, isTricky) => `<h1></h1><script>fetch('/api/${id}${isTricky ? '?fresh' : ''}')</script>`,
  },
  app: {
    route: FROM_DOM,
    page: () => `<body><script>
      async function route(query) {
        const { id, price } = await (await fetch(location.pathname.replace('/p/', '/api/') + query)).json();
        document.body.innerHTML = '<h1>' + id + '</h1><p>' + price + '</p>';
      }
      addEventListener('popstate', () => route(''));
      route('?fresh');
    </script>`,
  },
};

test.runIf(FULL).each(Object.keys(WAYS))(
  'the wrong guesses of the %s way are no items, changes or warnings, across partitions',
  async (way) => {
    let isTricky = false;
    const site = await serve(({ path }) => {
      const id = Number(/\d+/.exec(path)?.[0]);
      if (path === '/') return links(...range(PAGES).map((n) => `/p/${100 + n}`));
      if (!path.startsWith('/api')) return WAYS[way].page(id, isTricky);
      const answer = isTricky && !path.endsWith('?fresh') ? { id, price: '0.99' } : product(id);
      return { headers: { 'content-type': 'application/json' }, body: JSON.stringify(answer) };
    });
    const id = await fleet.submit(
      spiderFile(`{
        name: 'tricky-${way}', startUrls: ['${site.url}/'], partitions: 3, itemKey: ['id'], changes: true,
        routes: {
          home: { match: '/', list: true, mode: 'static', handle: ({ follow }) => follow('a') },
          item: { mode: 'auto', waitFor: 'h1', revisitAfter: 1, ${WAYS[way].route} },
        },
      }`),
    );
    await fleet.finish(id);
    expect((await fleet.stat(id)).auto).toMatchObject([{ way }]);

    isTricky = true;
    await fleet.ok('rerun', id);
    expect(byId(await fleet.finish(id))).toEqual(range(PAGES).map((n) => product(100 + n)));
    expect(jsonLines((await fleet.ok('changes', id, '--run', '2')).stdout)).toEqual([]);
    const { auto, progress, warnings, held } = await fleet.stat(id);
    expect(auto).toMatchObject([{ way: 'browser', reason: expect.stringContaining('spot check') }]);
    expect([progress.pages, warnings, held]).toEqual([PAGES + 1, [], undefined]);
  },
);
