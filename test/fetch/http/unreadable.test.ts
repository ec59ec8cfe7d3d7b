import { expect, test } from 'vitest';
import { reply } from '../../../fixtures/web/case.js';
import { outcomes } from '../../support/outcomes.js';
import { serve } from '../../support/sites.js';

test('an answer that plain HTTP can not read fails a static route at once, and an auto route renders it', async () => {
  const site = await serve(({ path }, response) => {
    if (!/^\/(static|auto)/.test(path)) return 404;
    response.socket.end(reply('<h1>odd</h1>', { length: false, headers: ['Content-Length: some'] }));
    return new Promise(() => {});
  });
  const routes = `plain: { match: '/static', mode: 'static', handle: report },`;
  expect(await outcomes('auto', site.url, ['/static', '/auto'], { routes })).toMatchObject({
    '/static': { error: expect.stringContaining("mode: 'browser'"), attempts: 1 },
    '/auto': { heading: 'odd' },
  });
  expect(site.count('/static')).toBe(1);
});
