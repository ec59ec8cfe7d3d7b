import { expect, test } from 'vitest';
import { openDashboard } from '../support/dashboard.js';
import { spiderFile } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { serve } from '../support/sites.js';
import { panel, sharedBrowser } from './visitor.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const visit = sharedBrowser();

test('a held run shows its failed check, and once it is released, its changes with old and new values', async () => {
  let price = '<img src=x onerror=window.ran=1>';
  const site = await serve({ '/': () => price });
  const id = await fleet.submit(
    spiderFile(`{
      name: 'prices', mode: 'static', startUrls: ['${site.url}/'], itemKey: ['sku'], changes: true,
      checks: { filled: { price: 1 }, hold: true },
      routes: { page: { list: true, handle: ({ response, emit }) => emit({ sku: 'L1', price: response.text() }) } },
    }`),
  );
  await fleet.finish(id);
  price = '';
  await fleet.client.rerun(id);
  const { url, link } = await openDashboard(fleet);
  const { page, sees } = await visit(`${link}#/tasks/${id}/changes`);
  await sees('.notice', /"price" is filled in 0 of 1 items.*"price" is empty in 1 of 1 items.*1 item held/);
  await page.getByRole('button', { name: 'Release', exact: true }).click();
  await page.getByRole('button', { name: 'Release them' }).click();
  await sees('tbody', '2 changed L1 price <img src=x onerror=window.ran=1> → ""');
  await sees('h1', 'finished');
  await page.goto(url);
  await sees('tbody', /finished ?warning/);
  expect(await page.evaluate('window.ran')).toBeUndefined();
});

test('one change among many is found by its kind and run, and a difference shows wherever it is', async () => {
  const filler = 'A lamp of brass and glass. '.repeat(80);
  let items: object[] = [{ sku: 'L0', text: `${filler}Ships in 2 days.`, size: 5, name: 'a b' }];
  const site = await serve({ '/': () => JSON.stringify(items) });
  const id = await fleet.enter(
    spiderFile(`{ name: 'many', mode: 'static', startUrls: ['${site.url}/'], itemKey: ['sku'], changes: true,
      routes: { page: { list: true, handle: ({ response, emit }) => response.json().forEach((item) => emit(item)) } } }`),
  );
  await fleet.finish(id);
  const changed = { sku: 'L0', text: `${filler}Ships in 9 days.`, size: '5', name: 'a  b' };
  items = [changed, ...Array.from({ length: 120 }, (_, n) => ({ ...changed, sku: `N${n}` }))];
  await fleet.client.rerun(id);
  await fleet.finish(id);
  const { link, api } = await openDashboard(fleet);
  const { page, sees, click, textOf } = await visit(`${link}#/tasks/${id}/changes`);
  await sees(panel('Latest changes'), /120 added, 1 changed.*These are the latest 100/);
  await page.getByLabel('Kind').selectOption('changed');
  await sees('tbody', /^2 changed L0 text ….{20,30}2 days\. → ….{20,30}9 days\. size 5 → "5" name "a b" → "a b" View$/);
  await click('View');
  expect(await textOf('dialog mark')).toMatch(/^2 9 /);
  await click('Close');
  await page.getByLabel('Run', { exact: true }).selectOption('1');
  await sees(panel('Latest changes'), 'No change matches');
  await page.getByLabel('Kind').selectOption('all');
  await sees('tbody', /^1 added L0 [^→]* View$/);
  expect(await page.locator('tbody tr').count()).toBe(1);
  expect((await api(`/tasks/${id}/changes?kind=changed`)).body).toMatchObject([{ run: 2, key: { sku: 'L0' } }]);
});
