import { expect, test } from 'vitest';
import { crawl } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { links, serve } from '../../support/sites.js';

const page = (name) => `<style>@font-face{font-family:F;src:url(/${name}/font)} p{font-family:F;height:3000px}</style>
  <link rel="preload" as="font" crossorigin href="/${name}/font">
  <p>text</p><img src="/${name}/image"><video src="/${name}/media" autoplay></video>
  <script src="/${name}/ads.js?x=1"></script><script src="/${name}/tracker.js"></script><div id="end"></div>
  <script>
    new IntersectionObserver(([{ isIntersecting }]) => { if (isIntersecting) end.textContent = 'lazy ' + (end.offsetTop > 3000); }).observe(end);
  </script>`;

test('a route chooses what is blocked, and pages keep their layout and lazy loading, even for a rare use of `page`', async () => {
  const site = await serve({ '/lean': page('lean'), '/full': page('full') });
  const chain = await serve(({ path }) => {
    const number = Number(path.slice(1));
    return `<h1 style="height:50px">t</h1>${number < 4 ? links(`/${number + 1}`) : ''}`;
  });
  const route = (loaded) => `async interact({ page, scrollToEnd }) {
      await scrollToEnd({ maxScrolls: 1 });
      await page.waitForSelector('text=lazy');
      await page.waitForFunction(() => ${loaded});
    },
    handle: ({ $, emit }) => emit({ end: $('#end').text() })`;
  const allAsked = `document.querySelector('video').error && [...document.fonts][0].status === 'error'`;
  const items = await crawl(
    spiderFile(`{
      name: 'block', startUrls: ['${site.url}/lean', '${site.url}/full', '${chain.url}/1'],
      routes: {
        lean: { match: '/lean', block: { urls: ['/a*s.js?x', /tracker/] }, ${route(true)} },
        full: { match: '/full', block: { images: false, fonts: false, media: false }, ${route(allAsked)} },
        rare: { waitFor: 'h1', async handle(context) {
          context.follow('a');
          if (context.request.depth >= 2) context.emit({ height: await context.page.evaluate(() => document.querySelector('h1').offsetHeight) });
        } },
      },
    }`),
  );
  expect(items.flatMap(({ end }) => end ?? [])).toEqual(['lazy true', 'lazy true']);
  expect(items.flatMap(({ height }) => height ?? [])).toEqual([50, 50]);
  const loaded = ['', '/ads.js?x=1', '/font', '/image', '/media', '/tracker.js'].map((path) => `/full${path}`);
  expect([...new Set(site.paths())].sort()).toEqual([...loaded, '/lean']);
});
