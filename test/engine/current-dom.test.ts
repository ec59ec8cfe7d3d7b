import { expect, test } from 'vitest';
import { sharedFleet } from '../support/fleet.js';
import { outcomes } from '../support/outcomes.js';
import { serve } from '../support/sites.js';

const fleet = sharedFleet();

const PAGE = `<p class=price>0</p><button id=s value=1>S</button><button id=l value=2>L</button><button id=x value=3>X</button>
  <a href="/next/">next</a><script>
    for (const button of document.querySelectorAll('button')) button.onclick = async () => {
      const price = await (await fetch('/price/' + button.value)).text();
      setTimeout(() => (document.querySelector('.price').textContent = price), 50);
    };
  </script>`;

test('$ shows the page as it is after each action, or throws', async () => {
  const site = await serve(({ path }) => {
    if (path === '/price/3') return 503;
    if (path.startsWith('/price/')) return new Promise((resolve) => setTimeout(resolve, 100, `${path.at(-1)}.50`));
    return path === '/next/' ? '<h1><a href="leaf">Next</a></h1>' : PAGE;
  });
  const price = `$('.price').text()`;
  const handlers = {
    rows: `const value = [];
      for (const size of $('#s, #l')) {
        await page.click('#' + $(size).attr('id'));
        value.push($(size).text() + ${price});
      }`,
    locator: `await page.locator('body').filter({ has: page.locator('p') }).getByText('L', { exact: true }).click();
      const value = xpath('string(//p)');`,
    handle: `await (await page.$$('button'))[0].click(); const value = $.html().includes('1.50');`,
    script: `await page.evaluate(() => { document.querySelector('p').innerText = 'set' }); const value = ${price};`,
    link: `await page.click('a'); const value = markdown().trim();`,
    reread: `await page.mainFrame().click('#s'); const value = (await reread())('.price').text();`,
    unfollowed: `await page.mainFrame().click('#s'); const value = ${price};`,
    failed: `await page.click('#x'); const value = ${price};`,
  };
  const routes = Object.entries(handlers).map(
    ([name, body]) => `${name}: { match: '/${name}', retries: 0,
      async handle({ request, $, xpath, markdown, page, reread, emit }) { ${body} emit({ from: request.url, value }); } },`,
  );
  const paths = Object.keys(handlers).map((name) => `/${name}`);
  expect(await outcomes('browser', site.url, paths, { fleet, routes: routes.join('') })).toMatchObject({
    '/rows': { value: ['S1.50', 'L2.50'] },
    '/locator': { value: '2.50' },
    '/handle': { value: true },
    '/script': { value: 'set' },
    '/link': { value: `# [Next](${site.url}/next/leaf)` },
    '/reread': { value: '1.50' },
    '/unfollowed': { error: expect.stringContaining('await reread()') },
    '/failed': { error: expect.stringContaining('/price/3 failed (HTTP 503)') },
  });
});
