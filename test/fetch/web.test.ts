import { afterAll, beforeAll, expect, test } from 'vitest';
import type { WebCase } from '../../fixtures/web/case.js';
import { CHROMIUM_CAN_TRUST } from '../../fixtures/web/certificates.js';
import { startWeb, WEB_CASES } from '../../fixtures/web/server.js';
import { cli, jsonLines } from '../support/cli.js';
import { spiderFile } from '../support/files.js';
import { FULL } from '../support/size.js';

let web: Awaited<ReturnType<typeof startWeb>>;
beforeAll(async () => {
  web = await startWeb();
});
afterAll(() => web.stop());

function routeOf({ name, follow, rows, route }: WebCase, mode: string): string {
  const settings = mode === 'browser' ? { waitFor: 'body', ...route } : {};
  const look = `async () => { for (const row of await page.locator('.row').allTextContents()) rows.add(row); }`;
  const scroll = `interact: ({ page, scrollToEnd }) => scrollToEnd(${rows === 'each step' ? `{ onStep: ${look} }` : ''}),`;
  const count = `(${rows === 'each step' ? 'rows.size' : `$('.row').length`}) + ' rows'`;
  return `'${name}': {
    match: /\\/${name}(\\/|$)/, ...${JSON.stringify(settings)}, ${rows ? scroll : ''}
    handle({ $, request, emit, follow }) {
      const texts = ${rows ? `[${count}]` : `$('#out').toArray().map((element) => $(element).text())`};
      for (const text of texts) emit({ name: '${name}', url: request.url, text });
      ${follow ? `follow('${follow}');` : ''}
    },
  }`;
}

test.each([
  { way: 'on plain HTTP', mode: 'static' },
  { way: 'in a browser', mode: 'browser' },
  // The setting gives each page a context of its own, in which the other cases would never meet a reused tab.
  ...(FULL ? [{ way: 'with service workers', mode: 'browser', workers: true }] : []),
])('reported pages and servers are read as Chromium shows them, $way', async ({ mode, workers = false }) => {
  const cases = WEB_CASES.filter(({ browserOnly }) => mode === 'browser' || !browserOnly).filter(
    ({ name }) => name.startsWith('service-worker') === workers,
  );
  const settings = Object.assign(
    {
      name: 'web',
      mode,
      retries: 0,
      verifyTls: mode === 'static' || CHROMIUM_CAN_TRUST,
      startUrls: cases.map(web.urlOf),
    },
    ...cases.map(({ spider }) => spider),
  );
  const spider = spiderFile(`() => {
    const rows = new Set();
    return { ...${JSON.stringify(settings)}, routes: { ${cases.map((each) => routeOf(each, mode))} } };
  }`);
  const { stdout, stderr } = await cli(['run', spider, '--browsers', '1', '--tabs', '4'], { env: web.env });
  const found = Object.fromEntries(cases.map(({ name }) => [name, [] as string[]]));
  for (const { name, text } of jsonLines(stdout)) found[name].push(text);
  const values = Object.fromEntries(cases.map(({ name }) => [name, found[name].sort().join('|')]));
  expect(values, stderr).toEqual(Object.fromEntries(cases.map(({ name, expected = 'ok' }) => [name, expected])));
  expect(stderr).not.toContain('failed: ');
});
