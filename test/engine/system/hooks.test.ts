import { expect, test } from 'vitest';
import { incomplete, jsonLines } from '../../support/cli.js';
import { pathsOf, spiderFile } from '../../support/files.js';
import { PATIENT, startFleet } from '../../support/fleet.js';
import { links, serve } from '../../support/sites.js';

/** Every hook reports to the site, so that its log shows their order, and then throws. */
async function hooked() {
  const site = await serve({
    '/': links('/a', '/alias', '/gone', '/huge'),
    '/a': '',
    '/alias': { status: 302, headers: { location: '/a' } },
    '/huge': 'x'.repeat(2000),
    '/hook': '',
  });
  const tell = (text) => `async (event) => {
    await fetch('${site.url}/hook', { method: 'POST', body: ${text} });
    throw new Error('oops');
  }`;
  const spider = spiderFile(`{
    name: 'hooked', mode: 'static', startUrls: ['${site.url}/'], maxItemBytes: 1000,
    hooks: {
      runStarted: ${tell("'started ' + event.run")},
      item: ${tell("'item ' + event.item.path")},
      requestFailed: ${tell("'failed ' + new URL(event.url).pathname + ' ' + event.error")},
      runFinished: ${tell("[event.reason, event.stats.item_scraped_count, event.progress.failures, event.progress.gone].join(' ')")},
    },
    routes: { page: { handle({ response, emit, follow }) {
      emit({ path: new URL(response.url).pathname, text: response.text() });
      follow('a');
    } } },
  }`);
  const check = () => {
    expect([site.log[0].body, site.log.at(-1).body]).toEqual(['started 1', 'finished 2 1 1']);
    expect(
      site.log
        .flatMap(({ body }) => body || [])
        .slice(1, -1)
        .sort(),
    ).toEqual([
      expect.stringMatching(/^failed .gone HTTP 404/),
      expect.stringMatching(/^failed .huge .*item size limit of 1000 \(maxItemBytes\)/),
      'item /',
      'item /a',
    ]);
    expect(site.count('/huge')).toBe(1);
  };
  return { spider, check };
}

test('run calls each hook once and in order, and one that throws is logged and loses nothing', async () => {
  const { spider, check } = await hooked();
  const { stdout, stderr } = await incomplete(['run', spider]);
  check();
  expect(pathsOf(jsonLines(stdout))).toEqual(['/', '/a']);
  expect(stderr.match(/hook \w+ failed: oops/g)).toHaveLength(6);
});

test('two workers call each hook once, and wait returns after runFinished', async () => {
  const { spider, check } = await hooked();
  const fleet = await startFleet({ workers: 2, workerArgs: PATIENT });
  expect((await fleet.cli('submit', spider, '--wait')).code).toBe(3);
  check();
});

test('a hook that never returns is given up', async () => {
  const spider = spiderFile(`{
    name: 'stuck', mode: 'static', timeoutMs: 50, startUrls: () => [],
    hooks: { runFinished: () => new Promise(() => {}) }, routes: { page: { handle() {} } },
  }`);
  expect((await incomplete(['run', spider])).stderr).toMatch(/hook runFinished failed: timed out after 50 ms/);
});
