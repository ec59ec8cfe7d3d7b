import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { jsonLines, ok } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';
import { MODES } from '../../support/outcomes.js';
import { serve } from '../../support/sites.js';
import { FULL, firstOf } from '../../support/size.js';

const TITLES = ['Lamp', 'Lamp', 'LAMP', 'Caf\u00e9', 'Cafe\u0301', 'mine'];

/** Pages that each save themselves under their title, beside a file of the user's. */
async function shop(mode = 'static') {
  const folder = tempFolder();
  writeFileSync(join(folder, 'mine.html'), 'my own');
  const state = { edition: 1 };
  const site = await serve(({ path }) => `<h1>${TITLES[Number(path.slice(1))]}</h1><p>${path} of ${state.edition}</p>`);
  const spider = spiderFile(`{ name: 'saver', mode: '${mode}', files: ${JSON.stringify(folder)},
    startUrls: ${JSON.stringify(TITLES.map((_, index) => `${site.url}/${index}`))},
    routes: { page: { waitFor: 'p', async handle({ $, save, emit }) {
      emit({ text: $('p').text(), ...(await save($('h1').text() + '.html')) });
    } } } }`);
  return { folder, state, spider };
}

/** Returns the paths, in the order of the pages. */
function expectOwnFiles(items: { text: string; path: string }[], folder: string): string[] {
  for (const { text, path } of items) expect(readFileSync(path, 'utf8')).toContain(text);
  const paths = items.toSorted((a, b) => a.text.localeCompare(b.text)).map(({ path }) => path);
  expect(new Set(paths.map((path) => path.normalize().toLowerCase())).size).toBe(TITLES.length);
  expect(readFileSync(join(folder, 'mine.html'), 'utf8')).toBe('my own');
  return paths;
}

test.each(firstOf(MODES, 1))(
  '%s: pages with one title keep their own files, and each replaces only its own',
  async (mode) => {
    const { folder, state, spider } = await shop(mode);
    const args = ['run', spider, '--state', tempFolder(), '--fresh'];
    const first = expectOwnFiles(jsonLines((await ok(args)).stdout), folder);
    state.edition = 2;
    expect(expectOwnFiles(jsonLines((await ok(args)).stdout), folder)).toEqual(first);
    expect(readdirSync(folder)).toHaveLength(TITLES.length + 1);
  },
);

test("workers that share a folder overwrite neither one another's files nor another task's", async () => {
  const { folder, state, spider } = await shop();
  const fleet = await startFleet({ workers: 2, workerArgs: ['--browsers', '0', '--concurrency', '2'] });
  const first = await fleet.finish(await fleet.submit(spider));
  state.edition = 2;
  expectOwnFiles(await fleet.finish(await fleet.submit(spider)), folder);
  expectOwnFiles(first, folder);
});

test.runIf(FULL)('files are saved and replaced where there are no hard links', async () => {
  const { folder, state, spider } = await shop();
  const preload = join(tempFolder(), 'no-links.mjs');
  writeFileSync(
    preload,
    `import fs from 'node:fs';
    import { syncBuiltinESMExports } from 'node:module';
    fs.promises.link = async () => { throw Object.assign(new Error('operation not permitted'), { code: 'EPERM' }); };
    syncBuiltinESMExports();`,
  );
  const args = ['run', spider, '--state', tempFolder(), '--fresh'];
  for (state.edition = 1; state.edition <= 2; state.edition++) {
    const { stdout } = await ok(args, { env: { NODE_OPTIONS: `--import=${pathToFileURL(preload)}` } });
    expectOwnFiles(jsonLines(stdout), folder);
  }
  expect(readdirSync(folder)).toHaveLength(TITLES.length + 1);
});
