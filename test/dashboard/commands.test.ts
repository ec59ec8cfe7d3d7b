import { expect, test } from 'vitest';
import { openDashboard } from '../support/dashboard.js';
import { jobFile, linkSpider, spiderFile } from '../support/files.js';
import { PATIENT, sharedFleet, startFleet } from '../support/fleet.js';
import { serve } from '../support/sites.js';
import { FULL } from '../support/size.js';
import { panel, sharedBrowser, taskRow } from './visitor.js';

const fleet = sharedFleet({ workerArgs: PATIENT });
const visit = sharedBrowser();

test.runIf(FULL)('a double click sends one command, Enter keeps the focus, and Back closes a dialog', async () => {
  const site = await serve({ '/': 'ok' });
  const id = await fleet.enter(linkSpider({ name: 'twice', startUrls: [site.url, `${site.url}/gone`] }));
  await fleet.finish(id);
  const { url, link } = await openDashboard(fleet);
  const { page, button, click, follow, sees, commands } = await visit(link);
  await follow(`#${id} twice`);
  const twice = async (name: string, outcome: string) => {
    await button(name).dblclick({ delay: 60 });
    await sees('#toasts', outcome);
  };
  await twice('Retry failed', 'queued its failures again');
  await fleet.client.wait(id);
  await twice('Re-run', 'has begun run 2');
  await fleet.client.wait(id);
  const waiting = await fleet.enter(linkSpider({ name: 'idle' }));
  await page.goto(`${url}/#/tasks/${waiting}`);
  await twice('Pause', 'is paused');
  await expect.poll(() => button('Resume').isEnabled()).toBe(true);
  await button('Resume').press('Enter');
  await sees('button:focus', 'Pause');
  expect(commands.map((path) => path.split('/').at(-1))).toEqual(['retry', 'rerun', 'pause', 'resume']);

  await click('Cancel');
  await page.goBack();
  await sees('h1', 'twice');
  expect(await page.locator('dialog').count()).toBe(0);
});

test.runIf(FULL)(
  'the list counts its tasks and keeps the unfinished, its rows stand still under the pointer, and its filter finds an old task',
  async () => {
    const idle = await startFleet({ workers: 0 });
    const file = spiderFile(`({ params }) => ({ name: params.name, routes: { page: { handle() {} } } })`);
    const add = (name: string) => idle.enter(file, { params: { name } });
    await add('oldest');
    for (let n = 2; n <= 66; n++) await add(`spider${n}`);
    for (let id = 3; id <= 16; id++) await idle.client.cancel(id);
    await idle.client.pause(2);
    // As a worker does with tasks that have been idle for some seconds.
    const deactivateAll = () => idle.redis.del('cc:{cluster}:active');
    await deactivateAll();
    const { link, api } = await openDashboard(idle);
    const { page, sees, click, textOf } = await visit(link, {
      viewport: { width: 1280, height: 800 },
    });
    await sees(panel('Tasks'), /^Tasks 52 of 66 tasks .*#17 spider17 [^#]*#2 spider2 \S+ paused[^#]*#1 oldest /);
    expect(await page.locator(`${panel('Tasks')} .table`).evaluate((box) => box.scrollHeight - box.clientHeight)).toBe(
      0,
    );
    const pause = page.getByRole('row').filter({ hasText: '#65 ' }).getByRole('button');
    await pause.hover();
    const place = await pause.boundingBox();
    await add('newcomer');
    await sees(panel('Tasks'), '1 more task when the pointer leaves');
    expect(await pause.boundingBox()).toEqual(place);
    await page.mouse.down();
    await page.mouse.up();
    await sees('#toasts', 'Task 65 is paused');

    await page.getByRole('searchbox').fill('oldest');
    await sees(`${panel('Tasks')} tbody`, /^#1 oldest name=oldest waiting[^#]*$/);
    await click('Pause');
    await page.mouse.move(0, 0);
    await sees(`${panel('Tasks')} tbody`, /^#1 oldest \S+ paused/);
    await page.getByRole('searchbox').fill('paused');
    await sees(`${panel('Tasks')} tbody`, /^#65 spider65 \S+ paused[^#]*#2 [^#]*#1 oldest \S+ paused[^#]*$/);
    expect(await textOf('main')).not.toContain('No task matches');

    await page.close();
    const unseen = await add('unseen');
    await idle.client.cancel(2);
    await deactivateAll();
    const { unfinished } = (await api('/status')).body;
    expect([unfinished[0], ...unfinished.slice(-2)]).toEqual([unseen, 17, 1]);
  },
);

test('a deployed spider is started from a form of its params', async () => {
  await fleet.ok(
    'deploy',
    jobFile(`{ name: 'form', run: ({ emit, params }) => emit({ ...params }), params: {
      site: { type: 'url', description: '<b>The shop</b>' }, max: { type: 'integer', default: 9 }, deep: { default: false } } }`),
  );
  const { page, sees, click, button, commands } = await visit((await openDashboard(fleet)).link);
  await click('Start');
  await sees('dialog', 'site required <b>The shop</b>');
  await page.getByLabel('site').fill('mailto:nobody');
  await click('Start the task');
  await sees('dialog [role=alert]', 'is not valid; give it a full URL');
  await page.getByLabel('site').fill('https://shop.example');
  await page.getByLabel('deep').selectOption('true');
  await button('Start the task').dblclick();
  await sees('h1', /form ?finished/);
  expect(commands).toHaveLength(2);
  const id = Number(page.url().split('/').at(-1));
  expect(await fleet.items(id)).toEqual([{ site: 'https://shop.example', max: 9, deep: true }]);
});

test('a push with a bad line, and a re-run whose parent has failed, say that nothing was done', async () => {
  const parent = await fleet.enter(jobFile(`{ name: 'parent', retries: 0, run() { throw new Error('no'); } }`));
  const id = await fleet.enter(linkSpider({ name: 'child' }), { after: [parent] });
  await fleet.client.wait(id);
  const { page, sees, click } = await visit(`${(await openDashboard(fleet)).link}#/tasks/${id}`);
  await click('Re-run');
  await sees('#toasts', new RegExp(`can't run again, because .*task ${parent}`));
  await click('Push URLs');
  await page.getByRole('textbox').fill('http://127.0.0.1:1/\n\nshop.example');
  await click('Push');
  await sees('dialog', 'Nothing was pushed, because of line 3');
  expect(await fleet.redis.exists('child:start_urls')).toBe(0);
});

test.each([['list', ''], ...(FULL ? [["task's page", '#/tasks/ID']] : [])])(
  'in the %s, a click on Pause that lands just after the run has ended does nothing',
  async (_, place) => {
    let answer: (html: string) => void;
    const html = new Promise<string>((resolve) => {
      answer = resolve;
    });
    const site = await serve({ '/': () => html });
    const id = await fleet.enter(linkSpider({ name: 'ending', startUrls: [site.url] }));
    const { page, update, sees, commands } = await visit(
      (await openDashboard(fleet)).link + place.replace('ID', `${id}`),
    );
    const main = `[data-buttons="${id}"] [data-key=main]`;
    await sees(main, 'Pause');
    // The page clicks, since a loaded machine could take longer than a person to react.
    const clicked = page.locator(main).evaluate(
      (button: HTMLElement) =>
        new Promise((resolve) => {
          const watch = new MutationObserver(() => resolve(button.click()));
          watch.observe(button, { characterData: true, subtree: true });
        }),
    );
    await page.locator(main).hover();
    answer('ok');
    await fleet.finish(id);
    await update();
    await clicked;
    await sees(`${main}:not([aria-disabled])`, 'Re-run');
    expect(commands).toEqual([]);
    await page.locator(main).click();
    await sees('#toasts', 'has begun run 2');
  },
);

test.runIf(FULL)(
  'a start form that is sent again with another value, after a lost answer, names the task that has started',
  async () => {
    await fleet.ok('deploy', jobFile(`{ name: 'lost', run() {}, params: { size: { default: 1 } } }`));
    const { page, sees, click, follow } = await visit((await openDashboard(fleet)).link);
    await page.locator('tr[data-key=lost] button').click();
    await page.route('**/v1/tasks', (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await page.getByLabel('size', { exact: true }).fill('2');
    await click('Start the task');
    await sees('dialog [role=alert]', 'not answering');
    await page.getByLabel('size', { exact: true }).fill('3');
    await click('Start the task');
    const [{ taskid }] = await fleet.client.list(1);
    await sees('dialog [role=alert]', `Task ${taskid} has started`);
    await follow(`Task ${taskid}`);
    await sees('.heading', new RegExp(`^#${taskid} lost .*size=2`));
    expect(await fleet.client.list(1)).toMatchObject([{ taskid }]);
  },
);

test('the tasks of one spider show their params but no secret, and the older say where pushes go', async () => {
  const file = linkSpider({ name: 'twins' });
  const secrets = { dbPassword: 'hunter2', feed: 'https://ann:hunter3@feed.example/?page=2&api_key=hunter4' };
  const older = await fleet.enter(file, { params: { city: '<b>Oslo</b>', ...secrets } });
  const newer = await fleet.enter(file, { params: { city: 'Bern' } });
  const { link, api } = await openDashboard(fleet);
  const { sees, follow, button, search, update } = await visit(link);
  const params = 'city=<b>Oslo</b>, dbPassword=***, feed=https://ann:***@feed.example/?page=2&api_key=***';
  await sees(taskRow(older), params);
  await sees(taskRow(older), `URLs pushed to twins:start_urls go to task ${newer}`);
  await sees(taskRow(newer), /city=Bern .*Waiting for start URLs/);
  expect((await api('/tasks')).text).not.toContain('hunter');
  await search('oslo');
  await sees(`${panel('Tasks')} tbody .task`, new RegExp(`^#${older} twins$`));
  await follow(`#${older} twins`);
  await sees('.heading', `${params} not started · pushes go to #${newer}`);
  expect(await button('Push URLs').count()).toBe(0);
  await fleet.client.cancel(newer);
  await update();
  await sees('.notice', 'Waiting for start URLs');
});
