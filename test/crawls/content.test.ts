import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../scripts/project.mjs';
import { crawl, jsonLines, ok } from '../support/cli.js';
import { spiderFile, tempFolder } from '../support/files.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';

const SENTENCE = 'The lamp was made in a small workshop, where it is still put together by hand, one piece at a time. ';
const STORY = `<title>How lamps are made</title><base href="/news/"><meta name="author" content="Ann Lee">
  <meta property="article:published_time" content="2026-03-01"><script type="application/ld+json">{"@type":"Article"}</script>
  <script type="application/ld+json">{broken</script><script>window.__DATA__ = {"id":7}</script>
  <div aria-hidden="true"><nav>${links('/a', '/b')}</nav>
  <article><h1>How lamps are made</h1><p>${SENTENCE.repeat(3)}<h2>The <a href="shade">shade</a></h2><p>${SENTENCE.repeat(3)}</p>
  <pre><span class="comment"># glue</span><br><br>dry</pre></article><footer>All rights reserved</footer></div>`;

const STOCK = '<style>.gone{display:none}</style><div id="stock"><p>In stock<p class="gone">Sold out</div>';

test.each(['static', 'browser'])('article, markdown and structured read a page in %s mode', async (mode) => {
  const site = await serve({ '/story': STORY, '/menu': STOCK + links(...Array(40).fill('/story')) });
  const items = await crawl(
    spiderFile(`{ name: 'content', mode: '${mode}', startUrls: ['${site.url}/story', '${site.url}/menu'], routes: { page: {
      handle: async ({ request, article, markdown, structured, emit }) =>
        emit({ url: request.url, article: await article(), headings: markdown('h2, h2 a'),
          stock: markdown('#stock'), ...structured() }) } } }`),
  );
  const [menu, story] = items.sort((a, b) => a.url.localeCompare(b.url));
  const [paragraph, heading] = [SENTENCE.repeat(3).trim(), `## The [shade](${site.url}/news/shade)`];
  expect(story).toMatchObject({ headings: heading, jsonLd: [{ '@type': 'Article' }], state: { __DATA__: { id: 7 } } });
  expect(story.article).toEqual({
    title: 'How lamps are made',
    author: 'Ann Lee',
    published: '2026-03-01',
    text: [paragraph, 'The shade', paragraph, '# glue', 'dry'].join('\n\n'),
    markdown: [paragraph, heading, paragraph, '```\n# glue\n\ndry\n```'].join('\n\n'),
  });
  expect(menu).toMatchObject({ article: null, headings: '', jsonLd: [] });
  // Only a browser reads style sheets.
  expect(menu.stock).toBe(mode === 'browser' ? 'In stock' : 'In stock\n\nSold out');
});

test('site-to-markdown writes each page once, and then only what has changed', async () => {
  const page = (text: string) =>
    `<title>Docs</title><nav>${links('a#top', 'b', '/blog', 'logo.png')}</nav><main><h1>${text}</h1></main>`;
  const pages = { '/docs/': page('Home'), '/docs/a': page('A'), '/docs/b': page('B') };
  const site = await serve(({ path }) => pages[path] ?? 404);
  const [out, state] = [tempFolder(), tempFolder()];
  async function changes(run: number) {
    await ok([
      'run',
      join(ROOT, 'spiders', 'site-to-markdown.ts'),
      '-p',
      `site=${site.url}/docs/`,
      '-p',
      `out=${out}`,
      '--state',
      state,
    ]);
    const all = readdirSync(out).flatMap((part) => jsonLines(readFileSync(join(out, part), 'utf8')));
    return all
      .filter((change) => change.run === run)
      .map(({ change, key, item }) => `${change} ${key.url.replace(site.url, '')} ${item?.markdown}`)
      .sort();
  }
  expect(await changes(1)).toEqual(['added /docs/ # Home', 'added /docs/a # A', 'added /docs/b # B']);
  Object.assign(pages, { '/docs/a': page('A again'), '/docs/b': undefined });
  expect(await changes(2)).toEqual(['changed /docs/a # A again', 'removed /docs/b undefined']);
  expect(site.paths().filter((path) => /blog|logo/.test(path))).toEqual([]);
});

test.runIf(FULL)('a later run converts only what has changed, in the page or by the handler', async () => {
  let [language, cut] = ['js', 'none'];
  const site = await serve(
    () => `${STORY}<div class="language-${language}" data-cut="${cut}"><pre id="code">x</pre></div>`,
  );
  const state = tempFolder();
  const file = spiderFile(`{ name: 'content', mode: 'static', startUrls: ['${site.url}/'], routes: { page: { list: true,
    async handle({ $, article, markdown, emit }) {
      $($('[data-cut]').attr('data-cut')).remove();
      emit({ story: markdown('article'), code: markdown('#code'), title: (await article()).title });
    } } }, hooks: { runFinished: ({ stats }) => console.error('reused', stats['conversions/reused'] ?? 0) } }`);
  /** `reused` counts all runs. */
  async function run() {
    const { stdout, stderr } = await ok(['run', file, '--state', state]);
    return { ...jsonLines(stdout)[0], reused: Number(/reused (\d+)/.exec(stderr)?.[1]) };
  }
  const first = await run();
  expect(first).toMatchObject({ code: '```js\nx\n```', story: expect.stringContaining('glue'), reused: 0 });
  expect(await run()).toEqual({ ...first, reused: 3 });
  [language, cut] = ['py', '.comment'];
  expect(await run()).toMatchObject({ code: '```py\nx\n```', story: expect.not.stringContaining('glue'), reused: 3 });
});

test('timers run between slow pages that arrive together', async () => {
  const site = await serve(() => `<table>${'<tr><td>a<td>b'.repeat(20)}</table>`);
  const items = await crawl(
    spiderFile(`{ name: 'slow', mode: 'static', startUrls: [1, 2, 3, 4].map((n) => '${site.url}/' + n), routes: { page: {
      handle({ xpath, emit }) {
        emit({ isBlocked: globalThis.isBlocked === true });
        globalThis.isBlocked = true;
        setTimeout(() => { globalThis.isBlocked = false; });
        for (const end = Date.now() + 200; Date.now() < end; ) xpath('//*[count(preceding::*[. != "' + Math.random() + '"]) > 1]');
      } } } }`),
  );
  expect(items).toEqual(Array(4).fill({ isBlocked: false }));
});
