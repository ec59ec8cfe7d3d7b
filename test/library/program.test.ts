import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { DIST } from '../../scripts/project.mjs';
import { cli, expectRefusal, ok } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';

const LAMP = `<title> A
  lamp </title><h1></h1><b>$9.50</b><i>A1 B2</i>
  <script>setTimeout(() => document.querySelector('h1').append('Lamp'), 50)</script>`;

test('a program crawls and scrapes with a browser, is left as it was, and ends by itself', async () => {
  const site = await serve(({ path }) => (path === '/lamp' ? LAMP : links(`/${Number(path.slice(1)) + 1}`)));
  const folder = tempFolder();
  const program = `
    const listeners = () => process.eventNames().map((name) => [String(name), process.listenerCount(name)]);
    const before = listeners();
    const { crawl, scrape } = await import('${pathToFileURL(join(DIST, 'index.js'))}');
    const page = { handle({ emit, follow }) { emit({}); follow('a'); } };
    const spider = { name: 'endless', startUrls: ['${site.url}/0'], routes: { page } };
    for await (const item of crawl(spider, { state: 'state' })) break;
    const fields = { price: { css: 'b', as: 'number' }, codes: { css: 'i', all: true, match: /[a-z]\\d/gi } };
    const scraped = await scrape('${site.url}/lamp', { fields });
    console.log(JSON.stringify({ scraped, before, after: listeners() }));`;
  const { stdout, stderr } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], {
    cwd: folder,
  });
  const { scraped, before, after } = JSON.parse(stdout);
  expect(scraped).toEqual({
    url: `${site.url}/lamp`,
    status: 200,
    title: 'A lamp',
    markdown: expect.stringMatching(/^# Lamp\n/),
    item: { price: 9.5, codes: ['A1', 'B2'] },
  });
  expect(after).toEqual(before);
  expect(stderr.replace(/.*sandbox.*\n/g, '')).toBe('');
  expect(readdirSync(folder)).toEqual(['state']);
});

test('the command prints the page that a URL leads to, on whichever host', async () => {
  const other = await serve({ '/lamp': LAMP });
  const location = `http://localhost:${other.port}/lamp`;
  const site = await serve({ '/old': { status: 301, headers: { location } } });
  expect(await ok(['scrape', `${site.url}/old`])).toMatchObject({
    stdout: expect.stringMatching(/^# Lamp\n/),
    stderr: '',
  });
});

test.runIf(FULL)('the command prints a page that is not found, and fails', async () => {
  const site = await serve({ '/': { status: 404, body: '<p>Gone</p>' } });
  const { code, stdout } = await cli(['scrape', site.url, '--json']);
  expect(JSON.parse(stdout)).toEqual({ url: `${site.url}/`, status: 404, title: null, markdown: 'Gone', item: null });
  expect(code).toBe(1);
});

test('the command says why it gives no page', async () => {
  const site = await serve({ '/robots.txt': 'User-agent: *\nDisallow: /' });
  const [forbidden, invalid] = await Promise.all([cli(['scrape', site.url]), cli(['scrape', 'shop'])]);
  expectRefusal(forbidden, 1, /robots.txt forbids it/);
  expectRefusal(invalid, 1, /write it in full/);
});
