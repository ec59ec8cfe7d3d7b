import { spawnSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { project } from './project.js';

const HAS = 'handle({ page, $ }) { page.url().length + $("a").length; }';
const LACKS = `handle(context) {
  context.emit({ title: context.$("h1").text() });
  // @ts-expect-error
  context.page;
}`;
const SPIDERS = [
  `{ name: 'a', routes: { a: { ${HAS} }, b: { mode: 'browser', ${HAS} }, c: { mode: 'static', ${LACKS} } } }`,
  `{ name: 'a', mode: 'browser', routes: { a: { ${HAS} }, c: { mode: 'static', ${LACKS} } } }`,
  `{ name: 'a', mode: 'static', routes: { a: { ${LACKS} }, b: { mode: 'browser', ${HAS} } } }`,
  `{ name: 'a', mode: 'static', queue: 'fifo', startUrls: ({ params }) => [params.site + '/'], routes: {
    a: { match: (url) => url.port === '', ${LACKS} },
    b: { mode: 'browser', async interact({ page }) { await page.click('a'); }, ${HAS} },
  } }`,
];
const TYPED = `handle({ emit }) {
  emit({ sku: 'a', price: '1' });
  // @ts-expect-error
  emit({ sku: 1, price: '1' });
  // @ts-expect-error
  emit({ sku: 'a' });
}`;
const BY_TYPE = `handle({ emit, page }) {
  emit({ sku: page.url(), price: '1' });
  emit({ stars: 5 }, { type: 'review' });
  emit({ any: 'thing' }, { type: 'other' });
  // @ts-expect-error
  emit({ stars: 5 });
  // @ts-expect-error
  emit({ sku: 'a', price: '1' }, { type: 'review' });
}`;
const WITH_SCHEMAS = `
const shared = (context: Context) => context.follow('a');
const product = z.object({ sku: z.string(), price: z.string().transform(Number) });
defineSpider({
  name: 'a', mode: 'static', itemKey: ['sku'], pipeline: [(item, { type }) => (item.sku ? { ...item, type } : null)],
  routes: {
    a: { schema: product, ${TYPED} },
    b: { mode: 'browser', schema: { item: product, review: z.object({ stars: z.number() }) }, ${BY_TYPE} },
    c: { ${LACKS} },
    d: { schema: product, handle: (context) => shared(context) },
  },
});
defineSpider({ name: 'a', routes: { a: { match: (url) => !url.port, schema: product, ${TYPED} }, b: { ${HAS} } } });
defineSpider(({ params }) => ({ name: params.name, routes: {
  a: { schema: product, ${TYPED} } satisfies Route<'browser', typeof product>,
  b: { schema: product, ${HAS} },
} }));`;
const MISTAKES = [
  `{ name: 'a', routes: { a: { schema: 5, handle() {} } } }`,
  `{ name: 'a', routes: { a: { lisst: true, handle() {} } } }`,
  `{ name: 'a', pipeline: [() => {}], routes: {} }`,
  `{ name: 'a', queue: 'fifi', routes: {} }`,
  `{ name: 'a', maxPage: 1, routes: {} }`,
  `{ name: 'a', routes: { a: { mode: 'statik', handle() {} } } }`,
  `{ name: 'a', routes: { a: { mode: 'static', interact() {}, handle() {} } } }`,
];

test("a browser route's page is not optional, a static route has none, a schema types emit, and mistakes do not compile", async () => {
  const folder = await project({
    'spider.mts': [
      `import type { Context } from ${JSON.stringify(resolve('src/spider/context.js'))};`,
      `import { z } from ${JSON.stringify(resolve('node_modules/zod/index.js'))};`,
      `import { defineSpider, type Route } from ${JSON.stringify(resolve('src/spider/define.js'))};`,
      ...SPIDERS.map((spider) => `defineSpider(${spider});`),
      ...SPIDERS.map((spider) => `defineSpider(({ params }) => (${spider.replace("'a'", "params.name ?? 'a'")}));`),
      WITH_SCHEMAS,
      ...MISTAKES.map((spider) => `// @ts-expect-error\ndefineSpider(${spider});`),
    ].join('\n'),
    'tsconfig.json': JSON.stringify({
      compilerOptions: {
        strict: true,
        noEmit: true,
        skipLibCheck: true,
        module: 'nodenext',
        target: 'es2023',
        types: ['node'],
        typeRoots: [resolve('node_modules/@types')],
      },
    }),
  });
  const tsc = spawnSync(resolve('node_modules/.bin/tsc'), ['-p', join(folder, 'tsconfig.json')], { encoding: 'utf8' });
  expect({ output: tsc.stdout + tsc.stderr, status: tsc.status }).toEqual({ output: '', status: 0 });
});
