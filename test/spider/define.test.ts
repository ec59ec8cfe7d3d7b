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
const MISTAKES = [
  `{ name: 'a', queue: 'fifi', routes: {} }`,
  `{ name: 'a', maxPage: 1, routes: {} }`,
  `{ name: 'a', routes: { a: { mode: 'statik', handle() {} } } }`,
  `{ name: 'a', routes: { a: { mode: 'static', interact() {}, handle() {} } } }`,
];

test("a browser route's page is not optional, a static route has none, and mistakes do not compile", async () => {
  const folder = await project({
    'spider.mts': [
      `import { defineSpider } from ${JSON.stringify(resolve('src/spider/define.js'))};`,
      ...SPIDERS.map((spider) => `defineSpider(${spider});`),
      ...SPIDERS.map((spider) => `defineSpider(({ params }) => (${spider.replace("'a'", "params.name ?? 'a'")}));`),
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
}, 120_000);
