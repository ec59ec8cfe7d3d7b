import type { Page } from 'playwright';
import { expect, test } from 'vitest';
import { openDashboard, TOKEN } from '../support/dashboard.js';
import { linkSpider, spiderFile } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { panel, sharedBrowser } from './visitor.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const visit = sharedBrowser();

test('signing out says so if it fails, and otherwise ends that session alone, on every dashboard', async () => {
  const [one, other] = await Promise.all([1, 2].map(() => openDashboard(fleet, '--token', TOKEN)));
  const [leaving, staying] = await Promise.all([1, 2].map(() => visit(`${one.url}/?token=${TOKEN}`)));
  const context = leaving.page.context();
  await leaving.sees('h1', 'Fleet');
  const cookies = await context.cookies();
  await context.setOffline(true);
  await leaving.click('Sign out');
  await leaving.sees('#toasts', 'You are still signed in');
  await context.setOffline(false);
  await leaving.click('Sign out');
  await leaving.sees('h1', 'Sign in');

  await context.addCookies(cookies);
  for (const { url } of [other, one]) {
    await leaving.page.goto(url);
    await leaving.sees('h1', 'Sign in');
    expect((await leaving.page.goto(`${url}/v1/status`)).status()).toBe(401);
    expect((await staying.page.goto(`${url}/v1/status`)).status()).toBe(200);
  }
});

test('a link from another site opens the page, whatever its query', async () => {
  const id = await fleet.enter(linkSpider({ name: 'linked' }));
  const { url, link } = await openDashboard(fleet);
  const site = await serve({ '/': links(`${url}/?utm_source=x#/tasks/${id}`) }, { host: '127.0.0.2' });
  const { page, sees, follow } = await visit(link);
  await page.goto(site.url);
  await follow('utm_source');
  await sees('h1', 'linked');
});

/** The controls that reach past the window's sides, or whose label is cut. */
const listCutOff = (page: Page) =>
  page.locator('button:visible, .button:visible, .tabs a, select, input').evaluateAll((controls) =>
    controls.flatMap((control) => {
      const { left, right } = control.getBoundingClientRect();
      const isCut = control.matches('button, a') && control.scrollWidth > control.clientWidth + 1;
      return left < 0 || right > innerWidth || isCut ? control.outerHTML : [];
    }),
  );

test.runIf(FULL)('no button is cut off at 320 px, and the focus never hides', async () => {
  const long = 'a-rather-long-name-with-no-space-in-it-at-all';
  const site = await serve({ '/': links('/bad', '/gone'), '/bad': 403 });
  const file = spiderFile(`{ name: '${long}', mode: 'static', retries: 0, startUrls: ['${site.url}/'],
    params: { ${long.replaceAll('-', '_')}: { default: '' } }, itemKey: ['sku'], changes: true,
    routes: { page: { list: true, handle({ emit, follow }) { emit({ sku: '${long}', text: '${long}' }); follow('a'); } } } }`);
  await fleet.client.deployed.add(file);
  for (let n = 0; n < 12; n++) await fleet.enter(linkSpider({ name: `filler${n}` }));
  const id = await fleet.enter(file, { everyMs: 3_600_000, params: { [long.replaceAll('-', '_')]: long } });
  await fleet.client.wait(id);
  const { url, link } = await openDashboard(fleet);
  const { page, sees, click } = await visit(link, { viewport: { width: 320, height: 640 } });
  const fits = async () => {
    expect(await listCutOff(page)).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(320);
  };
  await sees(panel('Deployed spiders'), long);
  await fits();
  for (const tab of ['', 'items', 'changes', 'failures', 'log', 'stats']) {
    await page.goto(`${url}/#/tasks/${id}${tab && `/${tab}`}`);
    await sees('[aria-current]', new RegExp(tab || 'overview', 'i'));
    await fits();
  }
  for (const [name, text] of [
    ['Download items', 'CSV'],
    ['Push URLs', 'One URL'],
    ['Cancel', 'never'],
  ]) {
    await click(name);
    await sees('dialog', text);
    await fits();
    await page.keyboard.press('Escape');
  }

  await page.setViewportSize({ width: 1280, height: 500 });
  await page.goto(url);
  await page
    .locator(`${panel('Tasks')} button`)
    .last()
    .focus();
  for (let presses = 0; presses < 26; presses++) {
    await page.keyboard.press('Shift+Tab');
    const isInSight = await page.locator(':focus').evaluate((focused) => {
      const [{ x, y, width }] = focused.getClientRects();
      return focused.contains(document.elementFromPoint(x + width / 2, y + 2));
    });
    expect(isInSight).toBe(true);
  }
});
