import { expect, test } from 'vitest';
import { isSameList } from '../../../src/engine/page/paging.js';

function request(text: string) {
  const [path, body] = text.split(' ');
  return { url: `http://news.test:8080${path}`, body };
}

test.each([
  ['/world', '/world?page=2', true],
  ['/world/', '/world/page/2/', true],
  ['/world', '/world/2', true],
  ['/list?cat=1&offset=20', '/list?cat=1&offset=40', true],
  ['/world?sort=new', '/world?sort=new&after=t3_x9', true],
  ['/world?pageToken=a1', '/world?pageToken=b2', true],
  ['/api {"section":"world"}', '/api {"section":"world","cursor":"b2"}', true],
  ['/api cursor=a1&section=world', '/api cursor=b2&section=world', true],
  ['/world', '/sport', false],
  ['/world?page=2', '/sport?page=3', false],
  ['/list?cat=1', '/list?cat=2', false],
  ['/list?after=a1&cat=1', '/list?after=a1&cat=2', false],
  ['/api {"section":"world","page":1}', '/api {"section":"sport","page":1}', false],
])('%s and %s are one list: %s', (from, to, expected) => {
  expect(isSameList(request(from), request(to))).toBe(expected);
});
