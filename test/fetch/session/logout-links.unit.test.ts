import { expect, test } from 'vitest';
import { runRoute } from '../../../src/testing.js';
import { spiderFile } from '../../support/files.js';
import { links } from '../../support/sites.js';

const SITE = 'https://club.example';
const LOGIN = `login: { url: '${SITE}/login', waitFor: 'a', perform() {} },`;
const LOGOUTS = ['/logout', '/users/sign_out/', '/LogOff.aspx?to=1', '/wp-login.php?action=logout&n=1', '/?logout=1'];
const PAGES = ['/help/how-to-logout', '/logout/help', '/search?q=logout', '/docs/logout.html', '/blogout'];

async function listQueued(settings: string, handle: string): Promise<string[]> {
  const spider = spiderFile(`{ name: 'club', mode: 'static', ${settings} routes: { page: { handle: ${handle} } } }`);
  const { requests } = await runRoute(spider, { url: `${SITE}/`, html: links(...LOGOUTS, ...PAGES) });
  return requests.map(({ url }) => url.slice(SITE.length));
}

test('a spider that logs in follows no link that would log it out', async () => {
  expect(await listQueued(LOGIN, "({ follow }) => follow('a')")).toEqual(PAGES);
});

test('such a URL is still queued by enqueue, and by a spider with no login', async () => {
  expect(await listQueued(LOGIN, "({ enqueue }) => enqueue('/logout')")).toEqual(['/logout']);
  expect(await listQueued('', "({ follow }) => follow('a')")).toEqual([...LOGOUTS, ...PAGES]);
});
