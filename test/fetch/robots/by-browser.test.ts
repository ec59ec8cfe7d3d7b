import { expect, test } from 'vitest';
import { reply } from '../../../fixtures/web/case.js';
import { outcomes, redirect } from '../../support/outcomes.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

/** Its robots.txt has a head that Node's parsers refuse, and claims to be HTML, which must not be rendered. */
const oddSite = () =>
  serve(({ path }, response) => {
    if (path !== '/robots.txt') return '<h1>page</h1>';
    response.socket.end(reply('User-agent: *\nDisallow: /no\n', { length: false, headers: ['Content-Length: some'] }));
    return new Promise(() => {});
  });

test.each(FULL ? ['browser', 'auto'] : ['auto'])(
  '%s: a robots.txt that only Chromium can read is obeyed, even while the only tab is lent',
  async (mode) => {
    const [first, second] = [await oddSite(), await oddSite()];
    const door = await serve({ '/in': redirect(`${second.url}/no`) });
    const urls = [`${first.url}/yes`, `${first.url}/no`, `${door.url}/in`];
    const got = await outcomes(mode, '', urls, { args: ['--tabs', '1'], settings: 'retries: 0,' });
    expect(Object.keys(got)).toEqual([urls[0], 'items']);
    expect(got[urls[0]].heading).toBe('page');
    expect(new Set(first.paths())).toEqual(new Set(['/yes']));
  },
);
