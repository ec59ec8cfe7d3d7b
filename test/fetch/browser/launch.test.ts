import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { chromium } from 'playwright';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findBrowser } from '../../../src/fetch/browser/launch/executable.js';
import { launch } from '../../support/browser.js';
import { ok } from '../../support/cli.js';
import { spiderFile, tempFolder } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';
import { serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

/** A launcher that notes how it was started, runs `check`, and then starts the real Chromium. */
function launcher(check: string) {
  const folder = tempFolder();
  const real = findBrowser(process.env.CRAWL_CLUSTER_BROWSER, chromium.executablePath()) ?? chromium.executablePath();
  const path = join(folder, 'chromium');
  const script = `#!/bin/sh
    cd '${folder}'
    case "$*" in *--no-sandbox*) sandbox=off ;; *) sandbox=on ;; esac
    echo $sandbox >> starts
    ${check}
    exec '${real}' "$@"`;
  writeFileSync(path, script, { mode: 0o755 });
  return { path, folder, starts: () => readFileSync(join(folder, 'starts'), 'utf8').trim().split('\n') };
}

test('the sandbox is turned off only when it is the reason that Chromium did not start', async () => {
  const asUser = vi.spyOn(process, 'getuid').mockReturnValue(1000);
  onTestFinished(() => asUser.mockRestore());
  const log = pino({ level: 'silent' });
  const failing = (message) => launcher(`[ $sandbox = on ] && echo '${message}' >&2 && exit 1`);

  const noSandbox = failing('[FATAL:zygote_host_impl_linux.cc(128)] No usable sandbox!');
  await (await launch(noSandbox.path, log)).close();
  expect(noSandbox.starts()).toEqual(['on', 'off']);

  const noMemory = failing('fork: Cannot allocate memory');
  await expect(launch(noMemory.path, log)).rejects.toThrow('did not start');
  expect(noMemory.starts()).toEqual(['on', 'on']);
});

test('a Chromium that crashes as it starts is started again', async () => {
  const crashing = launcher('[ -e crashed ] || { touch crashed; kill -s SEGV $$; }');
  const browser = await launch(crashing.path, pino({ level: 'silent' }));
  onTestFinished(() => browser.close());
  expect(browser.isConnected()).toBe(true);
  expect(crashing.starts().length).toBeGreaterThan(1);
});

test("Chromium gets its folders from the worker's environment, and no time zone, secret or proxy", async () => {
  const { path, folder } = launcher('env > environment');
  const site = await serve({ '/': '<body><script>document.write(new Date(0).getHours())</script>' });
  const spider = spiderFile(`{
    name: 'bare', startUrls: ['${site.url}/'],
    routes: { page: { handle: ({ $, emit }) => emit({ hour: $('body').contents().last().text() }) } },
  }`);
  const secrets = { SHOP_LOGIN: 'hunter2', CRAWL_CLUSTER_SECRET: 'hunter2', https_proxy: 'a:hunter2@127.0.0.1:1' };
  const env = { ...secrets, TZ: 'Asia/Tokyo', XDG_CACHE_HOME: folder, CRAWL_CLUSTER_BROWSER: path };
  expect(JSON.parse((await ok(['run', spider], { env })).stdout)).toEqual({ hour: '0' });
  const given = readFileSync(join(folder, 'environment'), 'utf8');
  expect(given).toContain(`XDG_CACHE_HOME=${folder}`);
  expect(given).toContain('VK_ICD_FILENAMES=none');
  expect(given).not.toMatch(/hunter2|CRAWL_CLUSTER/);
});

test.runIf(FULL)('a worker whose Chromium failed to start reports no browsers only until it starts again', async () => {
  const { path, folder } = launcher('[ -e fixed ] || exit 1');
  const fleet = await startFleet({ env: { CRAWL_CLUSTER_BROWSER: path } });
  const site = await serve({ '/': '<h1>shown</h1>' });
  const id = await fleet.enter(
    spiderFile(`{
      name: 'later', startUrls: ['${site.url}/'], retries: 0,
      routes: { page: { waitFor: 'h1', handle: ({ $, emit }) => emit({ heading: $('h1').text() }) } },
    }`),
  );
  const browsers = async () => (await fleet.client.workers())[0].browsers;
  await expect.poll(browsers).toBe(0);
  writeFileSync(join(folder, 'fixed'), '');
  expect(await fleet.finish(id)).toEqual([{ heading: 'shown' }]);
  await expect.poll(browsers).toBe(1);
});
