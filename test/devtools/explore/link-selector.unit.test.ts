import { expect, test } from 'vitest';
import { learnLinkSelector } from '../../../src/devtools/explore/link-selector.js';
import { listLinks } from '../../../src/devtools/explore/links.js';
import { toLoadedPage } from '../../../src/devtools/explore/loader.js';
import { createResponse } from '../../../src/spider/response.js';

test('links after a text with an open parenthesis get a selector that finds them', () => {
  const url = 'http://shop.test/';
  const html = '<p>Lamps (<a href="/1">oak</a>)</p><p>Desks (<a href="/2">ash</a>)</p><p>See <a href="/3">more</a></p>';
  const response = createResponse({ url, status: 200, headers: { 'content-type': 'text/html' } }, html);
  const page = toLoadedPage(response, url, 'static');
  expect(page.$(learnLinkSelector([page], () => listLinks(page).slice(1, 2))).text()).toBe('ash');
});
