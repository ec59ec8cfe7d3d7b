import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { startCli } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';
import { isChromium, type Process, processTree, signalTree, stillAlive } from '../../support/processes.js';
import { serve } from '../../support/sites.js';
import { FULL, firstOf } from '../../support/size.js';
import { until } from '../../support/until.js';

const spiderOf = (url: string) =>
  spiderFile(`{ name: 'left', startUrls: ['${url}'], routes: { page: { waitFor: 'h1', handle() {} } } }`);
const browserFolders = (folder: string) => readdirSync(folder).filter((name) => /chromium|playwright/i.test(name));

/** Starts a crawl whose page never comes, and stops every process of its browser. */
async function frozenUnder(command: 'run' | 'worker') {
  const site = await serve({ '/': () => new Promise(() => {}) });
  const env = { TMPDIR: tempFolder() };
  const fleet = command === 'worker' ? await startFleet({ env }) : undefined;
  await fleet?.enter(spiderOf(site.url));
  const { pid } = fleet?.workers[0] ?? startCli(['run', spiderOf(site.url)], { env });
  await until(() => site.count('/'));
  const browser = processTree(pid).filter(isChromium);
  const folders = browserFolders(env.TMPDIR);
  expect(folders.length).toBeGreaterThan(1);
  signalTree(browser[0].pid, 'SIGSTOP');
  onTestFinished(() => {
    for (const left of stillAlive(browser)) signalTree(left.pid, 'SIGKILL');
  });
  const left = () => [...stillAlive(browser), ...browserFolders(env.TMPDIR).filter((name) => folders.includes(name))];
  return { pid, browser, left };
}

type Kill = (pid: number, browser: Process[]) => unknown;
const KILLS: [string, 'run' | 'worker', Kill][] = [
  ['its worker process is killed', 'worker', (_, [first]) => process.kill(first.parent, 'SIGKILL')],
  ['the supervisor is killed', 'worker', (pid) => process.kill(pid, 'SIGKILL')],
  ['run is killed', 'run', (pid) => process.kill(pid, 'SIGKILL')],
  ['the whole process tree is killed', 'run', (pid) => signalTree(pid, 'SIGKILL')],
  ['it is replaced', 'run', () => {}],
];

test.each(firstOf(KILLS, 1))('a frozen browser leaves no process or folder when %s', async (_, command, kill) => {
  const { pid, browser, left } = await frozenUnder(command);
  kill(pid, browser);
  await expect.poll(left).toEqual([]);
});

test.runIf(FULL).each(['ends', 'is cancelled in mid-page'])(
  'the tabs of a task that %s stop calling the site',
  async (end) => {
    let open = 0;
    const site = await serve({
      '/': `${end === 'ends' ? '<h1></h1>' : ''}<script>new EventSource('/events')</script>`,
      '/events': (_, response) => {
        open++;
        response.writeHead(200, { 'content-type': 'text/event-stream' }).on('close', () => open--);
        response.write(':\n\n');
      },
    });
    const fleet = await startFleet();
    const id = await fleet.enter(spiderOf(site.url));
    await until(() => site.count('/events'));
    if (end === 'ends') await fleet.finish(id);
    else await fleet.client.cancel(id);
    // An idle browser is closed after 30 s, which must not be what ends the calls.
    await expect.poll(() => open, { timeout: 25_000 }).toBe(0);
  },
);
