import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startMysql } from '../../fixtures/mysql.js';
import { openDashboard } from '../support/dashboard.js';
import { jobFile, linkSpider, spiderFile, writeSpider } from '../support/files.js';
import { PATIENT, sharedFleet, startFleet } from '../support/fleet.js';
import { forThisTest, links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { until } from '../support/until.js';
import { panel, sharedBrowser, taskRow } from './visitor.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const visit = sharedBrowser();
const visitTask = async (id: number, tab = '') => visit(`${(await openDashboard(fleet)).link}#/tasks/${id}${tab}`);

test.runIf(FULL)('a task that is not moving says what it waits for', async () => {
  const site = await serve(() => 'ok');
  const bare = await startFleet({ workers: 0 });
  const pushed = await bare.enter(linkSpider({ name: 'pushed' }));
  const { url, link } = await openDashboard(bare);
  const { page, sees } = await visit(`${link}#/tasks/${pushed}`);
  await sees('.notice', 'Waiting for start URLs to be pushed to pushed:start_urls');
  await bare.redis.lpush('pushed:start_urls', site.url);
  await sees('.notice', 'No worker is alive to take the URLs that were pushed');

  await bare.addWorker(['--browsers', '0']);
  const startUrls = [`${site.url}/a`, `${site.url}/b`];
  const reasons = {
    'Waiting for "crawl-cluster worker --name office"': [{}, { on: 'office' }],
    'No live worker has a browser': [{ mode: 'browser' }],
    [`Waiting to ask 127.0.0.1:${site.port} again`]: [{ politeness: { delayMs: 3_600_000 } }],
  };
  for (const [reason, [settings, options]] of Object.entries(reasons)) {
    await page.goto(
      `${url}/#/tasks/${await bare.enter(linkSpider({ name: 'held', startUrls, ...settings }), options)}`,
    );
    await sees('.notice', reason);
  }
});

test.runIf(FULL)('each failure has its own evidence, or none', async () => {
  let gone = false;
  const site = await serve({
    '/page': () => (gone ? 404 : '<h1>First</h1>'),
    '/form': ({ body }) => `<h1>${body}</h1>`,
  });
  const posts = ['one', 'two', 'three'].map((body) => ({ url: `${site.url}/form`, body }));
  const id = await fleet.enter(
    spiderFile(`{ name: 'evidence', retries: 0, startUrls: ${JSON.stringify([`${site.url}/page`, ...posts])},
      routes: { page: { waitFor: 'h1', handle({ $ }) { throw new Error('saw ' + $('h1').text()); } } } }`),
  );
  await fleet.client.wait(id);
  const { page, sees, click } = await visitTask(id, '/failures');
  const rowOf = (words: string) => page.locator('.failures li').filter({ hasText: words });
  for (const word of ['First', 'one', 'two', 'three']) {
    await rowOf(`saw ${word}`).getByRole('button', { name: 'View HTML' }).click();
    await sees('dialog pre', `<h1>${word}</h1>`);
    await click('Close');
  }
  gone = true;
  await click('Retry failed');
  await sees('.failures', 'HTTP 404');
  expect(await rowOf('/page').count()).toBe(1);
  expect(await rowOf('/page').locator('.evidence').count()).toBe(0);
});

test.runIf(FULL)("counts say what they cover, and each run's figures outlive the dashboard", async () => {
  const pages = { '/list': links('/a', '/b'), '/a': 'ok', '/b': 403 };
  const site = await serve(pages);
  const id = await fleet.enter(linkSpider({ name: 'counts', retries: 0, startUrls: [`${site.url}/list`] }));
  await fleet.finish(id);
  await fleet.client.rerun(id);
  await fleet.finish(id);
  const first = await openDashboard(fleet);
  const { page, sees, click } = await visit(`${first.link}#/tasks/${id}`);
  await sees(panel('Latest run'), /Items in run 2 1 Items in all runs 3 .* Failed now 1/i);
  pages['/b'] = 'ok';
  await click('Retry failed');
  await sees(panel('Latest run'), /Items in all runs 4 .* Failed now 0/i);
  await sees(panel('Routes'), /all runs, with failures that were fixed since.*Ever failed/i);

  await first.stop();
  await sees('[role=alert]', 'The dashboard is not answering');
  await page.goto(`${(await openDashboard(fleet)).link}#/tasks/${id}`);
  await sees(`${panel('Runs')} tbody`, /^2 finished .* 2 1 2 0 0 1 finished incomplete .* 2 1 2 1 0$/);
});

test('a CSV is of one type and opens in a spreadsheet, and fields that are left out are counted', async () => {
  const id = await fleet.enter(
    jobFile(`{ name: 'types', run({ emit }) {
      emit({ a: 1, b: 2, c: 3, d: 4, e: 5, f: 6, g: 7, h: 8 }, { type: 'product' });
      emit({ text: 'Schön' }, { type: 'review' });
    } }`),
  );
  await fleet.finish(id);
  const { page, sees, click } = await visitTask(id, '/items');
  await sees(panel('Recent items: product'), '6 of 8 fields');
  await click('Download items');
  const csv = (type: string) => page.locator('.downloads').filter({ hasText: type }).getByRole('link', { name: 'CSV' });
  const [download] = await Promise.all([page.waitForEvent('download'), csv('review').click()]);
  expect(download.suggestedFilename()).toBe(`task-${id}-review.csv`);
  expect(String(await buffer(await download.createReadStream()))).toBe('\ufefftext\r\nSchön\r\n');
  expect(await csv('All types').count()).toBe(0);
});

test.runIf(FULL)("MySQL's refused items are shown beside 200 failed requests, and its outage on a phone", async () => {
  const database = await forThisTest(startMysql)();
  await database.query('CREATE DATABASE shop');
  await database.query('CREATE TABLE shop.lamps (price INT CHECK (price > 0))');
  const site = await serve({
    '/': links('/app', ...Array.from({ length: 205 }, (_, n) => `/bad?${n}`)),
    '/app': 'x',
    '/bad': 403,
  });
  const id = await fleet.enter(
    writeSpider(`import { defineSpider, mysql } from 'crawl-cluster';
      export default defineSpider({ name: 'refused', startUrls: ['${site.url}/'], retries: 0,
        sinks: [mysql({ url: '${database.url}/shop', table: 'lamps' })],
        routes: {
          app: { match: '/app', handle() { throw new Error('no price'); } },
          page: { mode: 'static', list: true, handle({ emit, follow }) { emit({ price: 1 }); emit({ price: -7 }); follow('a'); } },
        } });`),
  );
  await fleet.client.wait(id);
  const { page, sees, follow, button } = await visitTask(id, '/failures');
  await sees(panel('Items that a sink refused'), /CONSTRAINT.*"price":-7/);
  await sees(panel('Failed requests'), /Snapshots are shown for 1.*Only 200 are shown. The task has 207 failures/);

  await database.halt();
  await fleet.client.rerun(id);
  await sees('.notice', /sink "mysql/i);
  await follow('Fleet');
  for (const words of ['failures', 'sink error']) {
    await page.getByRole('searchbox').fill(`refused ${words}`);
    await sees(`${panel('Tasks')} tbody`, /^#\d+ refused [^#]*sink error[^#]*$/);
  }
  for (const width of [850, 390]) {
    await page.setViewportSize({ width, height: 800 });
    for (const part of [page.locator(`${panel('Tasks')} td.alarm`), button('Re-run').or(button('Pause'))]) {
      const box = await part.boundingBox();
      expect(box.x + box.width).toBeLessThanOrEqual(width);
    }
  }
});

test.each([
  ['its pages', (path: string) => (path === '/robots.txt' ? 404 : 500), 'HTTP 500'],
  ...(FULL ? [['its pages and robots.txt', () => 500, 'robots.txt has answered HTTP 500'] as const] : []),
])('a task stands out while %s get 500, and a row that has failed gives its reason', async (_, status, error) => {
  const site = await serve(({ path }) => status(path));
  const startUrls = [1, 2, 3].map((n) => `${site.url}/${n}`);
  const id = await fleet.enter(linkSpider({ name: 'down', retries: 10, startUrls }));
  const failed = await fleet.enter(jobFile(`{ name: 'thrower', retries: 0, run() { throw new Error('no luck'); } }`));
  await fleet.client.wait(failed);
  await until(async () => (await fleet.stat(id)).errorStreak?.attempts >= 3);
  const { sees, search, follow } = await visit((await openDashboard(fleet)).link);
  await sees(taskRow(failed), /failed The job failed.*no luck/);
  await sees(taskRow(id), new RegExp(`running failing Its last \\d+ attempts have failed: .*${error}`));
  await search('down failures running');
  await sees(`${panel('Tasks')} tbody .task`, new RegExp(`^#${id} down$`));
  await follow(`#${id} down`);
  await sees('.notice.bad', error);
  await fleet.client.cancel(id);
});

test.runIf(FULL)(
  "an incomplete run stands out with its causes, gone is not failed, and no later command moves a run's end",
  async () => {
    const site = await serve({
      '/list': links('/a', '/gone', '/bad/1', '/bad/2'),
      '/a': 'ok',
      '/bad/1': 403,
      '/bad/2': 403,
    });
    const id = await fleet.enter(linkSpider({ name: 'partly', retries: 0, startUrls: [`${site.url}/list`] }));
    await fleet.finish(id);
    const { link, api } = await openDashboard(fleet);
    const { page, sees, search, follow, click, textOf } = await visit(link);
    await search('partly incomplete');
    await sees(
      `${panel('Tasks')} tbody`,
      new RegExp(`^#${id} partly finished incomplete 2 pages failed [^#]* 2 Re-run$`),
    );
    await follow(`#${id} partly`);
    await sees('.notice', /2 pages failed \(such as .*HTTP 403/);
    await sees(panel('Runs'), /finished incomplete .*2 pages failed/);
    await sees(panel('Latest run'), 'Failed now 2 Gone 1');

    const readEnd = async () => {
      await follow('Stats');
      await sees(panel('Stats'), 'finish_time');
      const [{ finishedAt }] = (await api(`/tasks/${id}/runs`)).body.runs;
      return [finishedAt, await textOf('[data-key^=finish_], [data-key^=elapsed_]')];
    };
    const end = await readEnd();
    await click('Retry failed');
    await sees('#toasts', 'queued its failures again');
    await fleet.finish(id);
    await follow('Failures');
    await sees(`${panel('Gone pages')} .url`, new RegExp(`^${site.url}/gone$`));
    await page.locator('li', { hasText: '/bad/1' }).getByRole('button', { name: 'Dismiss' }).click();
    await sees(`${panel('Failed requests')} .url`, new RegExp(`^${site.url}/bad/2$`));
    await page.locator('li', { hasText: '/bad/2' }).getByRole('button', { name: 'Dismiss' }).click();
    await sees(panel('Latest run'), 'Failed now 0 Gone 1');
    expect(await textOf('.alarm, .count')).toBe('');
    await click('Dismiss all');
    await click('Dismiss them');
    await sees('.tab', /^Failed requests Nothing has failed\.$/);
    await click('Cancel');
    await click('Cancel the task');
    await sees('h1', 'cancelled');
    expect(await readEnd()).toEqual(end);
  },
);
