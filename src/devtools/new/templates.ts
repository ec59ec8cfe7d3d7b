import { ownPackage } from '../own-package.js';
import { literal } from './source-text.js';
import { SKIP_FILE } from './spider-source.js';
import { testOpening } from './test-source.js';

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

/** It knows nothing of the site, so it must give an item on any page. */
export function starterSpider(name: string, url: URL | undefined): string {
  const starts = url ? `[params.start ?? ${literal(url.href)}]` : 'params.start ? [params.start] : undefined';
  return `import { defineSpider } from 'crawl-cluster';

export default defineSpider(({ params }) => ({
  name: ${literal(name)},
  startUrls: ${starts},
  // Raise this once the items are right.
  maxPages: 20,
  // To store the items, import mysql and secret too:
  // sinks: [mysql({ url: secret('MYSQL_URL'), table: ${literal(name.replace(/[.-]/g, '_'))}, key: ['url'] })],
  routes: {
    // The first route that matches a URL handles it. Add one here for each kind of page, as in
    // item: { match: '/item/*', handle({ $, emit }) { emit({ price: $('.price').text() }); } },
    page: {
      handle({ $, response, emit, follow }) {
        ${SKIP_FILE}
        const title = $('h1').first().text() || $('title').first().text();
        emit({ url: response.url, title: title.trim() });
        follow('a:not(header a, nav a, footer a), a[rel~=next]');
      },
    },
  },
}));
`;
}

/** The files around a first spider, by their paths. */
export function projectFiles(): Record<string, string> {
  const { folder, engines, devDependencies } = ownPackage;
  return {
    'package.json': json({
      private: true,
      type: 'module',
      engines,
      scripts: { test: 'node --test', check: 'tsc' },
      dependencies: { 'crawl-cluster': `file:${folder}` },
      devDependencies: { '@types/node': devDependencies['@types/node'], typescript: devDependencies.typescript },
    }),
    'tsconfig.json': json({
      compilerOptions: {
        target: 'es2023',
        module: 'preserve',
        types: ['node'],
        strict: true,
        checkJs: true,
        noEmit: true,
        skipLibCheck: true,
      },
      include: ['spiders', 'test'],
    }),
    '.npmrc': '# Otherwise npm tries to build the linked crawl-cluster at each install.\nignore-scripts=true\n',
    '.gitignore': 'node_modules\n.crawl-cache/\n.crawl-inspect/\n',
  };
}

export function starterTest(name: string): string {
  return `${testOpening(name)}

// To test on a real page, save it with "crawl-cluster inspect -o test/pages" and read that file.
test('a page gives its title, and leads to the links of its content', async () => {
  const { items, requests } = await runRoute(spider, {
    url: 'https://example.com/lamps',
    html: '<nav><a href="/about">About</a></nav><h1>Lamps</h1><a href="/lamps/oak">Oak</a>',
  });
  assert.deepEqual(items, [{ url: 'https://example.com/lamps', title: 'Lamps' }]);
  assert.deepEqual(requests, [{ url: 'https://example.com/lamps/oak', route: 'page' }]);
});
`;
}
