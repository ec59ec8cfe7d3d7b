import { expect, test } from 'vitest';
import { crawl } from '../support/cli.js';
import { spiderFile } from '../support/files.js';
import { serve } from '../support/sites.js';

const page = (name) => `<style>@font-face{font-family:F;src:url(/${name}/font)} p{font-family:F;height:3000px}</style>
  <p>text</p><img src="/${name}/image"><video src="/${name}/media" autoplay></video>
  <script src="/${name}/ads.js?x=1"></script><script src="/${name}/tracker.js"></script><div id="end"></div>
  <script>
    new IntersectionObserver(([{ isIntersecting }]) => { if (isIntersecting) end.textContent = 'lazy ' + (end.offsetTop > 3000); }).observe(end);
  </script>`;

test('a route chooses what is blocked, and its pages keep their layout and lazy loading', async () => {
  const site = await serve({ '/lean': page('lean'), '/full': page('full') });
  const route = `async interact({ page, scrollToEnd }) { await scrollToEnd({ maxScrolls: 1 }); await page.waitForSelector('text=lazy'); },
    handle: ({ $, emit }) => emit({ end: $('#end').text() })`;
  const items = await crawl(
    spiderFile(`{
      name: 'block', startUrls: ['${site.url}/lean', '${site.url}/full'],
      routes: {
        lean: { match: '/lean', block: { urls: ['/a*s.js?x', /tracker/] }, ${route} },
        full: { block: { images: false, fonts: false, media: false }, ${route} },
      },
    }`),
  );
  expect(items).toEqual([{ end: 'lazy true' }, { end: 'lazy true' }]);
  const loaded = ['', '/ads.js?x=1', '/font', '/image', '/media', '/tracker.js'].map((path) => `/full${path}`);
  expect([...new Set(site.paths())].sort()).toEqual([...loaded, '/lean']);
});

test('a handler that asks for `page` only now and then still finds it laid out', async () => {
  const site = await serve(
    ({ path }) => `<h1 style="height:50px">t</h1><a href="/${Number(path.slice(1)) + 1}">next</a>`,
  );
  const items = await crawl(
    spiderFile(`{
      name: 'veil', startUrls: ['${site.url}/1'], maxPages: 4,
      routes: { page: { waitFor: 'h1', async handle(context) {
        context.follow('a');
        if (context.request.depth >= 2) context.emit({ height: await context.page.evaluate(() => document.querySelector('h1').offsetHeight) });
      } } },
    }`),
  );
  expect(items).toEqual([{ height: 50 }, { height: 50 }]);
});
