import { block, literal, wrappedLiteral } from './source-text.js';
import type { Trial } from './trial.js';

const PAGES_PER_ROUTE = 3;
const ITEMS_PER_PAGE = 3;

/** The command's bundler rewrites these words wherever they are not in single quotes. */
const OWN_URL = 'import.meta.url';

const besideTest = (path: string): string => `new URL(${literal(path)}, ${OWN_URL})`;

/** The test is JavaScript, which any Node runs as it is. */
export const testOpening = (name: string, imports = ''): string => `import assert from 'node:assert/strict';
${imports}import { test } from 'node:test';
import { runRoute } from 'crawl-cluster/testing';

const spider = ${besideTest(`../spiders/${name}.ts`)};`;

/** A test that the spider goes on reading some of the tried pages as it does now, and those pages by their file names. */
export function savedPagesTest(name: string, folder: string, trials: Trial[]) {
  const pages: Record<string, string> = {};
  const useful = trials.filter(({ items, requests }) => items.length || requests.length);
  const tests = [...new Set(useful.map(({ route }) => route))].flatMap((route) => {
    const own = useful.filter((trial) => trial.route === route);
    return own.slice(0, own[0]?.items.length ? PAGES_PER_ROUTE : 1).map((trial, at) => {
      const file = `${route}-${at + 1}.html`;
      pages[file] = trial.html;
      return testOf(trial, file);
    });
  });
  const opening = `${testOpening(name, "import { readFileSync } from 'node:fs';\n")}
const pages = ${besideTest(`${folder}/`)};`;
  return { source: `${[opening, ...tests].join('\n\n')}\n`, pages };
}

function testOf({ route, url, items, requests }: Trial, file: string): string {
  const results = [...(items.length ? ['items'] : []), ...(requests.length ? ['requests'] : [])];
  const page = [
    `route: ${literal(route)},`,
    `url: ${literal(url)},`,
    `html: readFileSync(new URL(${literal(file)}, pages), 'utf8'),`,
  ];
  const shown = wrappedLiteral(items.slice(0, ITEMS_PER_PAGE), 80);
  const itemChecks =
    items.length > ITEMS_PER_PAGE
      ? [
          `assert.equal(items.length, ${items.length});`,
          `assert.deepEqual(items.slice(0, ${ITEMS_PER_PAGE}), ${shown});`,
        ]
      : [`assert.deepEqual(items, ${shown});`];
  const linkChecks = [...new Set(requests.map((request) => request.route))].map((target) => {
    const { length } = requests.filter((request) => request.route === target);
    return `assert.equal(requests.filter(({ route }) => route === ${literal(target)}).length, ${length});`;
  });
  const title = `${file} gives its ${results.join(' and ')}`;
  const run = block(`const { ${results.join(', ')} } = await runRoute(spider, {`, page, '});');
  return block(
    `test(${literal(title)}, async () => {`,
    [run, ...(items.length ? itemChecks : []), ...linkChecks],
    '});',
  );
}
