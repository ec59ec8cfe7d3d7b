import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startChangingShop } from '../../fixtures/changing-shop.js';
import { startMembers } from '../../fixtures/members.js';
import { BUSY, startNews } from '../../fixtures/news.js';
import { cli, jsonLines, lines } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { PATIENT, startFleet } from '../support/fleet.js';
import { serve } from '../support/sites.js';
import { firstOf } from '../support/size.js';
import { blocksIn, RECIPE_PAGES, textOf } from './pages.js';

const SECTIONS = new Map(
  RECIPE_PAGES.flatMap((page) => textOf(`docs/${page}.md`).split(/^## /m))
    .filter((text) => blocksIn(text, 'ts').length > 0)
    .map((text) => [lines(text)[0], text]),
);

/** A recipe of the manual, in a folder of its own. */
class Recipe {
  readonly #folder = tempFolder();
  env: Record<string, string> = {};
  /** The `sh` blocks that have not been run yet. */
  readonly blocks: string[];

  constructor(private readonly text: string) {
    this.blocks = blocksIn(text, 'sh');
  }

  /** Saves each `ts` block under the name in its first line, with `site` in place of its example host. */
  save(site: { url: string }): void {
    for (const code of blocksIn(this.text, 'ts')) {
      const [, name] = /^\/\/ (\S+)/.exec(code);
      writeFileSync(join(this.#folder, name), code.replace(/https:\/\/\w+\.example/g, site.url));
    }
  }

  async startCluster(): Promise<void> {
    const fleet = await startFleet({ workerArgs: PATIENT });
    this.env = { CRAWL_CLUSTER_REDIS: `${fleet.server.url}?connectTimeout=60000` };
  }

  /** Runs the next `sh` block, or the given one, and returns it. Each line is `[NAME=value] crawl-cluster ...`. */
  async run(block = this.blocks.shift(), code = 0): Promise<string> {
    for (const line of lines(block)) {
      const [variables, args] = line.split('crawl-cluster ').map((part) => part.split(' ').filter(Boolean));
      const env = { ...this.env, ...Object.fromEntries(variables.map((each) => each.split('='))) };
      const result = await cli(args, { cwd: this.#folder, env });
      expect(result.code, result.stderr).toBe(code);
    }
    return block;
  }

  read(file: string): string {
    return readFileSync(join(this.#folder, file), 'utf8');
  }

  titlesIn(file: string): string[] {
    return jsonLines(this.read(file))
      .map(({ title }) => title)
      .sort();
  }
}

/** By the recipe's heading. To add one: start its site, `save`, `run` each of its `sh` blocks, and check the items. */
const CHECKS: Record<string, (recipe: Recipe) => Promise<void>> = {
  async 'A paged JSON API'(recipe) {
    const page = (ids: number[], nextPage: number | null) => ({
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ products: ids.map((id) => ({ id, name: `Lamp ${id}`, price: id + 0.5 })), nextPage }),
    });
    // Product 2 slides onto the second page.
    const site = await serve({
      '/api/products?page=1': page([1, 2], 2),
      '/api/products?page=2': page([2, 3], 3),
      '/api/products?page=3': page([4], null),
    });
    recipe.save(site);
    await recipe.run();
    expect(recipe.read('products.csv').trim().split(/\r?\n/)).toEqual([
      'id,name,price',
      '1,Lamp 1,1.5',
      '2,Lamp 2,2.5',
      '3,Lamp 3,3.5',
      '4,Lamp 4,4.5',
    ]);
  },

  async 'Shadow roots and frames'(recipe) {
    const stock = await serve(({ path }) => `<p class="stock">${path.slice(1)} left</p>`, { host: '127.0.0.2' });
    const site = await serve({
      '/': `<body><script>
        const id = location.hash.split('/')[2];
        const host = document.body.appendChild(document.createElement(id ? 'product-card' : 'product-list'));
        host.append('Lamp ' + id);
        host.attachShadow({ mode: 'open' }).innerHTML = id
          ? '<h1><slot></slot></h1><iframe src="${stock.url}/' + id + '"></iframe>'
          : '<a href="#/products/1">1</a><a href="#/products/2">2</a>';
      </script>`,
    });
    recipe.save(site);
    await recipe.run();
    const items = jsonLines(recipe.read('stock.jsonl'));
    expect(items.map(({ title, stock }) => `${title}: ${stock}`).sort()).toEqual(['Lamp 1: 1 left', 'Lamp 2: 2 left']);
  },

  async 'Next buttons, feeds and virtual lists'(recipe) {
    const site = await serve(({ path }) =>
      path === '/orders'
        ? `<p class=row onclick="location = '/order/' + this.textContent">1</p>
           <button id=next onclick="this.disabled = ++this.previousElementSibling.textContent === 2">Next</button>`
        : `<button id=details onclick="this.outerHTML = '<h2>${path}</h2>'">Details</button>`,
    );
    recipe.save(site);
    await recipe.run();
    expect(recipe.titlesIn('orders.jsonl')).toEqual(['/order/1', '/order/2']);
  },

  async 'A search form behind a cookie banner'(recipe) {
    const site = await serve({
      '/': `<template><form id="search" method="post" action="/search"><input type="hidden" name="csrf" value="7">
        <input name="q"><select name="sort"><option>Name<option value="p">Price</select></form></template>
        <div style="position:fixed;inset:0"><p>We use cookies to improve your experience.</p>
        <button onclick="this.parentNode.replaceWith(document.querySelector('template').content)">Reject all</button></div>`,
      '/search': `<a class="result" href="/item/1?utm_source=a"></a><a class="result" href="/item/1?utm_source=b"></a>
        <a class="result" rel="nofollow" href="/item/2"></a>`,
      '/item/1': '<h1>Lamp</h1>',
    });
    recipe.save(site);
    await recipe.run();
    expect(site.paths()).toEqual(['/', '/search', '/item/1?utm_source=a']);
    expect(site.log.find(({ method }) => method === 'POST').body).toBe('csrf=7&q=lamp&sort=p');
    expect(recipe.titlesIn('found.jsonl')).toEqual(['Lamp']);
    expect(recipe.read('pages/Lamp.pdf')).toMatch(/^%PDF/);
  },

  async 'An ASP.NET list that pages by postback'(recipe) {
    const site = await serve({
      '/List.aspx': ({ body }) => {
        const sent = new URLSearchParams(body);
        // As in ASP.NET, a button outranks the event's target, and a search starts from the first page.
        const isPaging = !sent.has('search') && sent.get('__EVENTTARGET') === 'main$grid' && sent.get('__VIEWSTATE');
        const page = isPaging ? Number(sent.get('__EVENTARGUMENT').replace('Page$', '')) : 1;
        const link = (n: number) =>
          `<a href="javascript:__doPostBack(&#39;main$grid&#39;,&#39;Page$${n}&#39;)">${n}</a>`;
        const pager = [1, 2, 3].map((n) => `<td>${n === page ? `<span>${n}</span>` : link(n)}</td>`).join('');
        return `<form method="post" action="./List.aspx"><input type="hidden" name="__VIEWSTATE" value="state ${page}">
          <input type="hidden" name="__EVENTTARGET"><input type="hidden" name="__EVENTARGUMENT">
          <input type="submit" name="search" value="Search"><table id="grid"><tr><td class="title">Page ${page}</td></tr>
          <tr class="pager"><td><table><tr>${pager}</tr></table></td></tr></table></form>`;
      },
    });
    recipe.save(site);
    await recipe.run();
    expect(recipe.titlesIn('entries.jsonl')).toEqual(['Page 1', 'Page 2', 'Page 3']);
  },

  async 'A login'(recipe) {
    const site = await startMembers({ pages: 3 });
    onTestFinished(() => site.stop());
    recipe.save(site);
    await recipe.run();
    expect(recipe.titlesIn('reports.jsonl')).toEqual(['Report 1', 'Report 2', 'Report 3']);
    expect(site.logins).toEqual(['ada']);
  },

  async 'A daily incremental crawl'(recipe) {
    const site = await startNews({ archive: 35 });
    onTestFinished(() => site.stop());
    const articles = () => site.titles().filter((title) => title.startsWith(BUSY));
    recipe.save(site);
    await recipe.startCluster();
    await recipe.run();
    site.publish(BUSY, 2);
    site.log.length = 0;
    await recipe.run();
    expect(recipe.titlesIn('new-articles.jsonl')).toEqual(['world-36', 'world-37']);
    expect(site.paths().sort()).toEqual([
      '/article/world-36',
      '/article/world-37',
      '/section/world',
      '/section/world?page=2',
    ]);

    const fromCron = await recipe.run();
    expect(recipe.titlesIn('articles.jsonl')).toEqual(articles());
    site.publish(BUSY);
    await recipe.run(fromCron);
    expect(recipe.titlesIn('articles.jsonl')).toEqual(articles());
    expect(site.count('/article/world-1')).toBe(1);
  },

  async 'A Slack message when a site changes'(recipe: Recipe) {
    const [shop, slack] = await Promise.all([startChangingShop(5), serve(() => 'ok')]);
    onTestFinished(() => shop.stop());
    recipe.save(shop);
    recipe.env.SLACK_URL = `${slack.url}/services/T0/B0/secret`;
    const fromCron = await recipe.run();
    shop.design = 'a renamed class';
    await recipe.run(fromCron, 1);
    expect(slack.log.map(({ body }) => JSON.parse(body))).toEqual([
      { text: '*watch* (changes): 5 added, 0 changed, 0 removed' },
      { text: expect.stringMatching(/^\*watch\* \(warning\): "price" is empty .* ".cost" holds/) },
      { text: expect.stringMatching(/^\*watch\* \(run.failed\): run 2 failed \(broken: .* 5 held/) },
    ]);
  },
};

test('every recipe has a check', () => {
  expect([...SECTIONS.keys()].sort()).toEqual(Object.keys(CHECKS).sort());
});

test.each(firstOf(Object.keys(CHECKS), 2))('%s', async (heading) => {
  const recipe = new Recipe(SECTIONS.get(heading));
  await CHECKS[heading](recipe);
  expect(recipe.blocks, 'commands that the check did not run').toEqual([]);
});
