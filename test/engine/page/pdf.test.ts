import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { preparePdf } from '../../../src/engine/page/pdf.js';
import { createResponse } from '../../../src/spider/response.js';
import { crawl } from '../../support/cli.js';
import { spiderFile } from '../../support/files.js';
import { createPdf, showLines } from '../../support/pdf.js';
import { serve } from '../../support/sites.js';

const read = async (pdf: Buffer) =>
  (await preparePdf(createResponse({ url: 'http://a.test/', status: 200, headers: {} }, pdf)))();
const REPORT = createPdf([showLines('Profit rose')]);

test.each([
  [
    'paragraphs and pages',
    [showLines('Größe', 'Oak 12', '', 'Ash'), '', showLines('End')],
    'Größe\nOak 12\n\nAsh\n\nEnd',
  ],
  ['scaled and turned text', [`0 .5 -.5 0 500 0 cm ${showLines('Oak', 'Ash', '', 'Elm')}`], 'Oak\nAsh\n\nElm'],
  ['split words', [showLines('good manage-', 'ment in Baden-', 'Baden')], 'good management in Baden-\nBaden'],
  ['text that looks like markup', [showLines('# *a* <b>')], '\\# \\*a\\* \\<b>'],
  ['a font that is not embedded', ['BT /Japanese 12 Tf 20 700 Td <93fa967b> Tj ET'], '日本'],
])("a PDF's markdown is right for %s", async (_, pages, markdown) => {
  expect(await read(createPdf(pages))).toBe(markdown);
});

const KEY = `<${'ab'.repeat(32)}>`;
const LOCK = `/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O${KEY}/U${KEY}>>`;

test.each([
  ['it is damaged', REPORT.subarray(0, 60)],
  ['it has no text', createPdf(['0 0 9 9 re f'])],
  ['it needs a password', createPdf([showLines('Pay')], { trailer: LOCK })],
])('a PDF fails if %s', (reason, pdf) => expect(read(pdf)).rejects.toThrow(reason));

test('a small PDF that unpacks to too much fails, and the next one is read', async () => {
  const packed = deflateSync(Buffer.alloc(300 * 2 ** 20, ' '), { level: 1 }).toString('latin1');
  await expect(read(createPdf([packed], { filter: '/Filter/FlateDecode' }))).rejects.toThrow(/512 MB|limit of 5 s/);
  expect(await read(REPORT)).toBe('Profit rose');
});

test('both transports read a PDF, whether it is sent as one or as a download', async () => {
  const types = { '/a.pdf': 'application/pdf', '/get': 'application/octet-stream' };
  const site = await serve(({ path }) =>
    types[path] ? { body: REPORT, headers: { 'content-type': types[path] } } : 404,
  );
  const startUrls = ['static', 'browser'].flatMap((route) =>
    Object.keys(types).map((path) => ({ url: site.url + path, route, key: route + path })),
  );
  const route = (mode: string) =>
    `${mode}: { mode: '${mode}', handle: ({ markdown, emit }) => emit({ text: markdown() }) }`;
  const spider = `{ name: 'pdf', startUrls: ${JSON.stringify(startUrls)}, routes: { ${route('static')}, ${route('browser')} } }`;
  expect(await crawl(spiderFile(spider))).toEqual(Array(4).fill({ text: 'Profit rose' }));
});
