import { expect, test } from 'vitest';
import { createResponse } from '../../src/spider/response.js';

const respond = (type: string, body) =>
  createResponse({ url: 'http://a.test/', status: 200, headers: type ? { 'content-type': type } : {} }, body);
const meta = (charset: string) => `<meta charset="${charset}">`;
const HTML = 'text/html';

test.each([
  ['GBK in meta', HTML, meta('gbk'), 'd6d0cec4', '中文'],
  ['GB2312 with characters of its supersets', HTML, meta('gb2312'), 'e9469439fc36', '镕😀'],
  [
    'Shift_JIS in http-equiv',
    HTML,
    '<meta http-equiv=Content-Type content="text/html; charset=sjis">',
    '93fa8740',
    '日①',
  ],
  ['EUC-KR with its extension', HTML, meta('euc-kr'), 'c7d18c63', '한똠'],
  ['ISO-2022-JP in meta', HTML, meta('ISO-2022-JP'), '1b2442467c4b5c1b2842', '日本'],
  ['ISO-2022-JP in the header', 'text/plain; charset=csISO2022JP', '', '1b2442467c1b2842', '日'],
  ['logical Hebrew', 'text/xml', '<?xml version="1.0" encoding="iso-8859-8-i"?>', 'e0', 'א'],
  ['Mac Cyrillic', HTML, meta('x-mac-cyrillic'), '80', 'А'],
  ['a BOM against ISO-2022-JP', `${HTML}; charset=iso-2022-jp`, '', 'efbbbfc3a9', 'é'],
  ['Latin-1, which means Windows-1252', HTML, meta('iso-8859-1'), 'e9809394', 'é€“”'],
  ['a meta late in a long head', HTML, `<head><!--${'x'.repeat(3000)}-->${meta('gbk')}</head>`, 'd6d0', '中'],
  ['a header that contradicts the meta', `${HTML}; Charset="GBK"`, meta('utf-8'), 'd6d0', '中'],
  ['an unknown label in the header', `${HTML}; charset=nonsense`, meta('gbk'), 'd6d0', '中'],
  ['an unknown label in the meta', HTML, meta('nonsense'), 'c3a9', 'é'],
  ['a meta that claims UTF-16', HTML, meta('utf-16'), 'c3a9', 'é'],
  ['undeclared UTF-8', '', '<p>', 'e4b8ad', '中'],
  ['undeclared Latin-1', HTML, '<p>caf', 'e9', 'é'],
  ['a broken byte in declared UTF-8', HTML, meta('utf-8'), 'c3a9ff', 'é\ufffd'],
  ['a UTF-8 BOM against the header', `${HTML}; charset=gbk`, '', 'efbbbfc3a9', 'é'],
  ['a UTF-16 BOM against the header', `${HTML}; charset=utf-8`, '', 'fffe2d4e', '中'],
  ['a BOM on plain text', 'text/plain; charset=gbk', '', 'efbbbfc3a9', 'é'],
  ['an XML declaration', 'application/xml', '<?xml version="1.0" encoding="gbk"?>', 'd6d0', '中'],
  ['a meta quoted in JSON', 'application/json', '"<meta charset=gbk>', 'c3a9', 'é'],
  ['x-user-defined', `${HTML}; charset=x-user-defined`, '<p>a', '', ''],
  ['an empty body', HTML, '', '', ''],
])('%s gives the text that a browser shows', (_, type, ascii, hex, text) => {
  expect(respond(type, Buffer.concat([Buffer.from(ascii), Buffer.from(hex, 'hex')])).text()).toBe(ascii + text);
});

test('JSON may start with a BOM, and the bytes stay as they were sent', () => {
  const bytes = Buffer.from('\ufeff{"a":"é"}');
  const response = respond('application/json', bytes);
  expect([response.json(), response.bytes()]).toEqual([{ a: 'é' }, bytes]);
});

test('text from a browser is not decoded again', () => {
  expect(respond(`${HTML}; charset=gbk`, '中文').text()).toBe('中文');
});
