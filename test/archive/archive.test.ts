import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { S3_KEYS, startS3 } from '../../fixtures/s3.js';
import { cli, expectRefusal, jsonLines, lines } from '../support/cli.js';
import { tempFolder, writeSpider } from '../support/files.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { textOfArchive, warcFilesIn } from './warc-files.js';

const json = (value) => ({
  headers: { 'content-type': 'application/json', 'set-cookie': 'api=c00kie' },
  body: JSON.stringify(value),
});
const sorted = (items) => items.toSorted((a, b) => a.from.localeCompare(b.from));

/** Writes a spider, and gives a way to run it with one state folder. */
function project(definition: (selector: string) => string, env = {}) {
  const state = join(tempFolder(), 'state');
  return (selector: string, ...args: string[]) => {
    const spider = writeSpider(
      `import { defineSpider, s3, secret } from 'crawl-cluster';\nexport default defineSpider(${definition(selector)});`,
    );
    return cli(['run', spider, '--state', state, ...args], { env });
  };
}

test('a reparse gives each handler what it had, with no site and no browser, and names what it skips', async () => {
  const script = `fetch('/api', { method: 'POST', body: '{"password":"hunter2","q":1}' }).then((r) => r.json()).then(({ price }) => {
    document.body.insertAdjacentHTML('beforeend', '<b>' + price + '</b>'); })`;
  const site = await serve({
    '/app': `<h1>Shell</h1><script src="/app.js"></script>`,
    '/app.js': script,
    '/api': json({ price: 7 }),
    '/live': '<b>live</b>',
    '/latin': {
      headers: { 'content-type': 'text/html; charset=windows-1251', 'set-cookie': 'id=c00kie' },
      body: Buffer.from([60, 98, 62, 0xc4, 0xe0]),
    },
    '/throws': '<b>thrown</b>',
    '/echo': '<b>the key is t0p-secret</b>',
  });
  const archive = tempFolder();
  const run = project(
    (selector) => `{
      name: 'mixed', archive: ${JSON.stringify(archive)}, retries: 0, headers: { 'x-api-key': secret('KEY') },
      startUrls: ['/app', '/live', '/throws', '/echo'].map((path) => '${site.url}' + path).concat({
        url: '${site.url}/latin', form: { user: 'me', password: 'hunter2' }, meta: { n: 1 }, headers: { authorization: 'Bearer t0ken' },
      }),
      routes: {
        app: { match: '/app', waitFor: 'b', capture: /api/, handle: ({ $, captured, emit }) =>
          emit({ from: 'app', text: $('${selector}').text(), price: captured[0].json().price }) },
        live: { match: '/live', waitFor: 'b', handle: async ({ page, emit }) => emit({ from: 'live', text: await page.innerText('b') }) },
        latin: { match: '/latin', mode: 'static', async handle({ $, request, fetch, emit }) {
          emit({ from: 'latin', text: $('${selector}').text(), meta: request.meta, price: (await fetch('/api')).json().price });
        } },
        other: { mode: 'static', handle: ({ $, request, emit }) =>
          emit({ from: new URL(request.url).pathname, text: $('${selector}').text().match(/.+/)[0] }) },
      },
    }`,
    { KEY: 't0p-secret' },
  );
  expect((await run('i', '--browsers', '1')).stderr).toContain('3 pages, 3 items, 2 failed');
  const text = textOfArchive(archive);
  expect(text).toContain('<h1>Shell</h1><script src="/app.js"></script>\r\n');
  expect(text).toContain('<b>7</b>');
  expect(text.match(/c00kie|hunter2|t0ken|t0p-secret|cookie|authorization/gi)).toBeNull();
  if (FULL) {
    const [file] = warcFilesIn(archive);
    const names = lines(execFileSync('bsdtar', ['-tf', file], { encoding: 'utf8' }));
    expect(names.sort()).toEqual(['api', 'api', 'app', 'app', 'echo', 'latin', 'live', 'live', 'throws']);
    expect(execFileSync('bsdtar', ['-xOf', file, 'throws'], { encoding: 'utf8' })).toMatch(
      /^HTTP\/1.1 200 OK.*<b>thrown<\/b>/s,
    );
  }

  await site.stop();
  const { code, stdout, stderr } = await run('b', '--reparse', '--browser-path', '/no/browser');
  expect(sorted(jsonLines(stdout)), stderr).toEqual([
    { from: '/throws', text: 'thrown' },
    { from: 'app', text: '7', price: 7 },
    { from: 'latin', text: 'Да', meta: { n: 1 }, price: 7 },
  ]);
  expect(stderr).toContain('warning: route "live" needs the live page, so 1 of its pages');
  expect(stderr).toContain('its items need a secret that was blanked out');
  expect(code).toBe(3);
});

test.runIf(FULL)('a pruned record fails its page, and a reparse of nothing is refused', async () => {
  const site = await serve({ '/': '<b>one</b>' });
  const archive = tempFolder();
  const run = project(
    () =>
      `{ name: 'one', mode: 'static', archive: ${JSON.stringify(archive)}, startUrls: ['${site.url}/'], routes: { page: { handle() {} } } }`,
  );
  expectRefusal(await run('', '--reparse'), 1, /knows no archived page/);
  await run('');
  rmSync(warcFilesIn(archive)[0]);
  expect(await run('', '--reparse')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/one-1\/run-1\/.*archive lacks/),
  });
});

test.runIf(FULL)('a page whose route is gone fails its reparse, unless another route matches it', async () => {
  const site = await serve({ '/a': 'a', '/b': 'b' });
  const archive = tempFolder();
  const run = project(
    (
      route,
    ) => `{ name: 'one', mode: 'static', archive: ${JSON.stringify(archive)}, startUrls: ['${site.url}/a', '${site.url}/b'],
      routes: { ${route} handle: ({ response, emit }) => emit({ text: response.text() }) } } }`,
  );
  await run('old: {');
  const { stdout, stderr } = await run("renamed: { match: '/a',", '--reparse');
  expect(jsonLines(stdout)).toEqual([{ text: 'a' }]);
  expect(stderr).toMatch(/\/b.*route "old" is gone|route "old" is gone.*\/b/);
  expect(stderr).toContain('1 failed');
});

test.runIf(FULL)('an archive that can not be written pauses the task, and no page is lost', async () => {
  const site = await serve({ '/': links('/a'), '/a': 'a' });
  const archive = join(tempFolder(), 'taken');
  writeFileSync(archive, '');
  const run = project(
    () => `{ name: 'one', mode: 'static', archive: ${JSON.stringify(archive)}, startUrls: ['${site.url}/'],
      routes: { page: { handle({ emit, follow }) { emit({}); follow('a'); } } } }`,
  );
  expect(await run('')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining("paused (the archive can't be written"),
  });
  rmSync(archive);
  expect(await run('')).toMatchObject({ code: 0, stdout: '{}\n{}\n' });
});

test.runIf(FULL)(
  'an S3 server takes the archive and the files, and wrong keys are refused at the start',
  { timeout: 300_000 },
  async () => {
    const server = await startS3();
    onTestFinished(() => server.stop());
    const large = Buffer.alloc(12 * 2 ** 20, 'large');
    const file = (body) => ({ headers: { 'content-type': 'application/pdf' }, body });
    const site = await serve({
      '/': `<b>list</b>${links('/a/é 1.pdf', '/b/é 1.pdf', '/c/large.pdf')}`,
      '/a/%C3%A9%201.pdf': file('a'),
      '/b/%C3%A9%201.pdf': file('b'),
      '/c/large.pdf': file(large),
    });
    const definition = (selector: string) => {
      const at = (prefix: string) =>
        `s3({ bucket: '${server.bucket}', endpoint: '${server.endpoint}', prefix: '${prefix}' })`;
      return `{
      name: 'cloud', mode: 'static', archive: ${at('/warc/')}, files: ${at('files')}, startUrls: ['${site.url}/'],
      routes: {
        list: { match: '/', handle({ $, emit, follow }) { emit({ from: 'list', text: $('${selector}').text() }); follow('a'); } },
        file: { handle: async ({ request, save, emit }) => emit({ from: request.url, ...(await save()) }) },
      },
    }`;
    };
    const env = { AWS_ACCESS_KEY_ID: S3_KEYS.accessKeyId, AWS_SECRET_ACCESS_KEY: S3_KEYS.secretAccessKey };
    expectRefusal(
      await project(definition, { ...env, AWS_SECRET_ACCESS_KEY: 'wrong' })('i'),
      1,
      /archive: s3:.*keys of s3\(\)/,
    );
    const run = project(definition, env);
    const first = await run('i');
    const saved = sorted(jsonLines(first.stdout)).filter(({ path }) => path);
    const bodies = await Promise.all(saved.map(({ path }) => server.read(path.replace(`s3://${server.bucket}/`, ''))));
    expect(
      bodies.map((body, index) => body.equals(Buffer.from(['a', 'b', large][index]))),
      first.stderr,
    ).toEqual([true, true, true]);
    expect(await server.list('warc/cloud-1/run-1/')).not.toEqual([]);

    await site.stop();
    expect(jsonLines((await run('b', '--reparse')).stdout)).toContainEqual({ from: 'list', text: 'list' });
    expect(await server.list('files/')).toHaveLength(3);
  },
);
