import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { openDashboard, TOKEN } from '../support/dashboard.js';
import { jobFile, spiderFile } from '../support/files.js';
import { PATIENT, sharedFleet } from '../support/fleet.js';
import { sheetRows } from '../support/sheets.js';
import { links, serve } from '../support/sites.js';
import { panel, sharedBrowser } from './visitor.js';

const visit = sharedBrowser();
const fleet = sharedFleet({ workerArgs: [...PATIENT, '--name', 'hall'] });
const MARKUP = '<img src=x onerror=window.ran=1>';
const BROKEN_PAGE = '<h1>Sold out</h1><script>window.ran = 1</script>';

test('a crawl is watched and controlled from the page, where all that a site wrote is text', async () => {
  let fixed = false;
  const site = await serve({
    '/list': links('/item/1', '/item/2', '/app'),
    '/item/1': MARKUP,
    '/item/2': '=1+1',
    '/app': () => (fixed ? '<h1>Back</h1>' : BROKEN_PAGE),
  });
  const { url } = await openDashboard(fleet, '--token', TOKEN);
  const { page, click, follow, sees } = await visit('about:blank');
  const origins = new Set<string>();
  const complaints: string[] = [];
  page.on('request', (request) => origins.add(new URL(request.url()).origin));
  page.on('pageerror', ({ message }) => complaints.push(message));
  page.on('console', (message) => /status of 40[0149]/.test(message.text()) || complaints.push(message.text()));

  await page.goto(url);
  await page.getByLabel('The token').fill('a guess');
  await click('Sign in');
  await sees('[role=alert]', 'That is not a token');
  await page.getByLabel('The token').fill(TOKEN);
  await click('Sign in');
  await sees(panel('Tasks'), 'crawl-cluster submit');

  const spider = spiderFile(`{
    name: 'shop', retries: 0,
    routes: {
      list: { match: '/list', mode: 'static', list: true, handle: ({ follow }) => follow('a', { category: ${JSON.stringify(MARKUP)} }) },
      item: { match: '/item/*', mode: 'static', handle({ response, emit, log }) {
        log.info(response.text());
        emit({ text: response.text() });
      } },
      app: { match: '/app', waitFor: 'h1', handle({ $ }) {
        if ($('h1').text() !== 'Back') throw new Error(${JSON.stringify(MARKUP)});
      } },
    },
  }`);
  const { taskid } = await fleet.client.submit(spider, { everyMs: 3_600_000 });
  await fleet.client.submit(jobFile(`{ name: 'report', run() {} }`), { after: [taskid] });
  await page.reload();
  await sees(panel('Schedules and dependencies'), /#2 report after ?#1 shop waiting #1 shop every 1 h in 5\d min/);
  await follow('#1 shop');
  await click('Push URLs');
  await page.getByRole('textbox').fill(`${site.url}/list\nshop.example`);
  await click('Push');
  await sees('dialog', 'Nothing was pushed, because of line 2: not a valid URL');
  await page.getByRole('textbox').fill(`${site.url}/list`);
  await click('Push');
  await sees('h1', 'finished');
  await sees(panel('Routes'), /item 2 2 0 .*app 0 0 1/);
  await sees(panel('Hosts'), '3 2 1');
  await sees(panel('Categories'), `${MARKUP} 2 2`);
  await sees(panel('Runs'), /1 finished incomplete .* 3 2 2 1 0/);
  for (const chart of ['Pages', 'Items', 'Errors']) await sees(`[aria-label="${chart} a second"]`, /peak (?!0\/)/);
  await follow('Items');
  await sees(panel('Recent items'), MARKUP);
  await follow('Log');
  await sees('.log', `info hall ${MARKUP}`);

  await click('Download items');
  for (const [format, part] of [
    ['CSV', "\r\n'=1+1\r\n"],
    ['JSON Lines', '{"text":"=1+1"}\n'],
  ]) {
    const [download] = await Promise.all([page.waitForEvent('download'), follow(format)]);
    expect(await text(await download.createReadStream())).toContain(part);
  }
  const [workbook] = await Promise.all([page.waitForEvent('download'), follow('Excel')]);
  expect(await sheetRows(await workbook.path())).toContainEqual(['=1+1']);
  await click('Current items');
  await sees('dialog', /no item has a key/i);
  await click('Close');

  await follow('Failures');
  await sees('.failures', `${site.url}/app ${MARKUP}`);
  await click('View HTML');
  await sees('dialog pre', '<script>window.ran = 1</script>');
  await click('Close');
  const picture = page.locator('.thumbnail img');
  await expect.poll(() => picture.evaluate((image: HTMLImageElement) => image.naturalWidth)).toBeGreaterThan(0);
  const direct = await page.context().newPage();
  await direct.goto(`${url}/${(await picture.getAttribute('src'))?.replace('screenshot', 'html')}`);
  expect(await direct.evaluate('[document.contentType, window.ran]')).toEqual(['text/plain', undefined]);
  await direct.close();
  fixed = true;
  await click('Retry failed');
  await sees(panel('Failed requests'), 'Nothing has failed');
  await sees('h1', 'finished');

  // An update that comes by itself leaves typed text, focus and a selection alone.
  await follow('Fleet');
  await sees(panel('Workers'), /hall \d+% 0 [01] of 1 \d+ \d+ MB/);
  const filter = page.getByRole('searchbox');
  await filter.fill('shop');
  await fleet.client.pause(taskid);
  await sees(`${panel('Tasks')} tbody`, /^#1 shop paused[^#]*$/);
  expect(await filter.evaluate((box: HTMLInputElement) => box === document.activeElement && box.value)).toBe('shop');
  await page.locator('tbody .badge').selectText();
  await fleet.client.resume(taskid);
  await sees(panel('Schedules and dependencies'), /every 1 h in/);
  expect(await page.evaluate('getSelection().toString()')).toBe('paused');

  await page.setViewportSize({ width: 360, height: 640 });
  await follow('#1 shop');
  await click('Re-run');
  await sees('.heading', 'run 2 ended');
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(360);
  await click('Pause');
  await click('Resume');
  await click('Cancel');
  await click('Keep it');
  await sees('h1', 'finished');
  await click('Cancel');
  await click('Cancel the task');
  await sees('h1', 'cancelled');
  await page.goto(`${url}/#/tasks/99`);
  await sees('[role=alert]', 'There is no task 99');

  expect(await page.evaluate('window.ran')).toBeUndefined();
  expect({ origins: [...origins], complaints }).toEqual({ origins: [url], complaints: [] });
});
