import { expect, test } from 'vitest';
import { jsonLines, ok } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const itemsFrom = async (spider: string) => jsonLines((await ok(['run', spider], { cwd: tempFolder() })).stdout);

test('a request that middleware sends again goes past the cache', async () => {
  const site = await serve({ '/': '<h1>page</h1>' });
  const spider = spiderFile(`{ name: 'twice', mode: 'static', cache: true, startUrls: ['${site.url}/'],
    middleware: [async (request, next) => { await next(request); return next(request); }],
    routes: { page: { handle: ({ $, emit }) => emit({ text: $('h1').text() }) } } }`);
  expect(await itemsFrom(spider)).toEqual([{ text: 'page' }]);
  expect(site.paths()).toEqual(['/', '/']);
});

test.runIf(FULL)("a middleware's own answer comes with the tab and the calls of its last request", async () => {
  const calling = (name: string) => `<title>${name}</title><script>fetch('/api/${name}')</script>`;
  const site = await serve({ '/a': calling('a'), '/b': calling('b'), '/api/a': 'A', '/api/b': 'B' });
  const spider = spiderFile(`{ name: 'own', startUrls: ['${site.url}/a'],
    middleware: [async (request, next) => {
      await next(request);
      await next({ ...request, url: '${site.url}/b' });
      return { body: '<h1>own</h1>' };
    }],
    routes: { page: { match: '/a', waitFor: 'title', capture: /api/, async handle({ $, page, captured, emit }) {
      emit({ text: $('h1').text(), title: await page.title(), calls: captured.map((call) => call.text()) });
    } } } }`);
  expect(await itemsFrom(spider)).toEqual([{ text: 'own', title: 'b', calls: ['B'] }]);
});
