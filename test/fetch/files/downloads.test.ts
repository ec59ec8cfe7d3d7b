import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { crawl } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { MODES, outcomes } from '../../support/outcomes.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const MB = 2 ** 20;
const LARGE = randomBytes(6 * MB);
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const file = (body, disposition?) => ({
  body,
  headers: { 'content-type': 'application/pdf', ...(disposition && { 'content-disposition': disposition }) },
});
const cut = (headers) => (_, response) => {
  response.writeHead(200, { ...file('').headers, ...headers }).write(LARGE, () => response.destroy());
};

test.each(MODES)('%s: files are saved whole or not at all, inside the folder, never over another', async (mode) => {
  const root = tempFolder();
  const folder = join(root, 'files');
  mkdirSync(folder);
  symlinkSync(root, join(folder, 'link'));
  const abandoned = join(folder, `.${randomUUID()}.part`);
  writeFileSync(abandoned, '');
  utimesSync(abandoned, 0, 0);
  const pages = {
    '/large.bin': file(LARGE),
    '/read/large': file(LARGE),
    '/read/medium': file(LARGE.subarray(0, 4.5 * MB)),
    '/huge': file(Buffer.concat([LARGE, LARGE])),
    '/cut': cut({ 'content-length': String(7 * MB) }),
    '/cut-chunked': cut({}),
    '/a/same.pdf': file('one'),
    '/b/same.pdf': file('two'),
    '/c/same.pdf': file('one'),
    '/climbs': file('x', 'attachment; filename="../../up.pdf"'),
    '/extended': file('x', "attachment; filename=a.pdf; filename*=UTF-8''%E4%B8%AD.pdf"),
    '/..%2F..%2Fescaped%00.pdf': file('x'),
    '/long': file('x', `attachment; filename=${'n'.repeat(400)}.pdf`),
    '/named': file('x'),
    '/linked': file('x'),
    '/unawaited': file('x'),
    '/gbk': {
      headers: { 'content-type': 'text/html; charset=gbk' },
      body: Buffer.from('<a href="/found?q=\xd6\xd0">a</a>', 'latin1'),
    },
  };
  const site = await serve(pages);
  const found = await outcomes(mode, site.url, Object.keys(pages), {
    settings: `files: ${JSON.stringify(folder)}, retries: 0, cache: true, maxBodyBytes: ${5 * MB}, maxFileBytes: ${8 * MB},`,
    routes: `
      read: { match: '/read/*', handle: ({ request, response, emit }) => emit({ from: request.url, size: response.bytes().length }) },
      unawaited: { match: '/unawaited', handle({ save }) { save(); } },
      page: { match: '/gbk', waitFor: 'a', handle: ({ follow }) => follow('a') },
      file: { async handle({ request, save, emit }) {
        const name = { '/named': '/../sub/../../given.pdf', '/linked': 'link/out.pdf' }[new URL(request.url).pathname];
        emit({ from: request.url, ...(await save(name)) });
      } },`,
  });

  expect(found['/large.bin']).toMatchObject({ path: join(folder, 'large.bin'), size: 6 * MB, hash: sha256(LARGE) });
  expect(sha256(readFileSync(found['/large.bin'].path))).toBe(sha256(LARGE));
  expect(found['/read/medium'].size).toBe(4.5 * MB);
  expect(found['/read/large'].error).toMatch(/maxBodyBytes/);
  expect(found['/huge'].error).toMatch(/maxFileBytes/);
  expect(found['/linked'].error).toMatch(/a file or a link/);
  for (const path of ['/cut', '/cut-chunked']) expect(found[path], path).toHaveProperty('error');
  const same = ['a', 'b', 'c'].map((part) => found[`/${part}/same.pdf`].path);
  expect(same.map((path) => readFileSync(path, 'utf8'))).toEqual(['one', 'two', 'one']);
  expect(same[2]).toBe(same[0]);
  expect(found['/named'].path).toBe(join(folder, 'sub', 'given.pdf'));
  const names = ['large.bin', 'up.pdf', '中.pdf', 'escaped_.pdf', `${'n'.repeat(176)}.pdf`, 'sub', 'link', 'unawaited'];
  expect(readdirSync(folder).sort()).toEqual([...names, ...same.slice(1).map((path) => relative(folder, path))].sort());
  expect(readdirSync(root)).toEqual(['files']);
  expect(site.paths()).toContain('/found?q=%D6%D0');
});

test('a handler in a browser gets no body that broke off, and what shows its end is fetched once', async () => {
  const [csv, json, xml] = ['a,1\nb,2\n', '{"a":[1,2]}', '<?xml version="1.0"?>\n<rss><a>1</a></rss>\n'];
  const whole = (type, body) => (_, response) => {
    response.writeHead(200, { 'content-type': type }).write(body, () => response.end());
  };
  const broken =
    (type, body, status = 200) =>
    (_, response) => {
      response.writeHead(status, { 'content-type': type }).write(body, () => setTimeout(() => response.destroy(), 300));
    };
  const inTurn = (...answers) => {
    return (visit, response) => answers.shift()(visit, response);
  };
  const pages = {
    '/whole.csv': whole('text/csv', csv),
    '/whole.json': whole('application/json', json),
    '/whole.xml': whole('application/rss+xml', xml),
    '/cut.csv': broken('text/csv', csv.slice(0, 4)),
    '/cut-203.csv': broken('text/csv', csv.slice(0, 4), 203),
    '/cut.json': broken('application/json', json.slice(0, 7)),
    '/cut.xml': broken('application/xml', xml.slice(0, -7)),
    '/cut-once.csv': inTurn(broken('text/csv', csv.slice(0, 4)), whole('text/csv', csv)),
    '/browsers-only.csv': inTurn(whole('text/csv', csv), () => 403),
    '/saved.csv': inTurn(whole('text/csv', csv), () => 403),
  };
  const site = await serve(pages);
  const found = await outcomes('browser', site.url, Object.keys(pages), {
    settings: `retries: 0, files: ${JSON.stringify(tempFolder())},`,
    routes: `file: { match: '/saved.csv', handle: ({ save }) => save() },`,
  });
  const failed = { error: expect.any(String) };
  expect(found).toMatchObject({
    '/whole.csv': { text: csv },
    '/whole.json': { text: json },
    '/whole.xml': { text: xml },
    '/cut.csv': failed,
    '/cut-203.csv': failed,
    '/cut.json': failed,
    '/cut.xml': failed,
    '/cut-once.csv': { text: csv },
    '/browsers-only.csv': { text: csv },
    '/saved.csv': { error: expect.stringContaining('another answer (HTTP 403)') },
  });
  expect(site.paths().filter((path) => /whole\.(json|xml)/.test(path))).toHaveLength(2);
});

test('save() with no files folder fails at once and names the setting', async () => {
  const site = await serve({ '/a': 'x' });
  const found = await outcomes('static', site.url, ['/a'], { routes: 'a: { handle: ({ save }) => save() },' });
  expect(found['/a']).toEqual({ error: expect.stringMatching(/needs a folder.*files:/), attempts: 1 });
});

test.runIf(FULL)('a download that keeps arriving may outlast timeoutMs', async () => {
  const site = await serve({
    '/slow.bin': async (_, response) => {
      response.writeHead(200, file('').headers);
      for (let part = 0; part < 8; part++) {
        response.write(LARGE);
        await sleep(500);
      }
      response.end();
    },
  });
  const spider =
    spiderFile(`{ name: 'slow', mode: 'static', startUrls: ['${site.url}/slow.bin'], files: '${tempFolder()}',
    timeoutMs: 3000, routes: { file: { handle: async ({ save, emit }) => emit(await save()) } } }`);
  expect(await crawl(spider)).toMatchObject([{ size: 8 * LARGE.length }]);
});
