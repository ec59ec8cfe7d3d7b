import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { countCores } from '../../../src/util/machine.js';
import { jsonLines, ok, startCli } from '../../support/cli.js';
import { tempFolder, writeSpider } from '../../support/files.js';
import { links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const PATHS = Array.from({ length: 400 }, (_, page) => `/${page}`);
const hasCores = countCores() > 1;

/** Its pages fill the main thread, and cost nothing in any other, so that the crawl lasts until the threads start. */
async function writeBusySpider(inThread = '') {
  const site = await serve({
    '/': { headers: { 'set-cookie': 'visit=1', 'content-type': 'text/html' }, body: links(...PATHS) },
    ...Object.fromEntries(PATHS.map((path) => [path, 'page'])),
  });
  const spider = writeSpider(`import { defineSpider } from 'crawl-cluster';
    import { isMainThread } from 'node:worker_threads';
    let heard = 0;
    console.error('loaded');
    export default defineSpider(({ params }) => ({
      name: 'busy', mode: 'static', startUrls: ['${site.url}/'],
      hooks: { item: () => heard++, runFinished: ({ log }) => log.info(\`heard of \${heard}\`) },
      routes: {
        list: { match: '/', list: true, handle: ({ follow }) => follow('a') },
        page: { handle({ request, emit, log }) {
          const path = new URL(request.url).pathname;
          for (const end = Date.now() + Number(params.busyMs ?? 40); isMainThread && Date.now() < end; );
          if (!isMainThread) { ${inThread} }
          emit({ path, isMainThread, label: params.label });
        } },
      },
    }));`);
  return { site, spider };
}

test('a run that fills its core goes on in threads, with the same items, cookies, params, hooks and log', async () => {
  const { site, spider } = await writeBusySpider(
    "if (path === '/399') { log.info(params.token); console.error('printed'); }",
  );
  const { stdout, stderr } = await ok(['run', spider, '-p', 'label=a', '-p', 'token=very-secret']);
  const items = jsonLines(stdout);
  expect(items.map(({ path, label }) => path + label).sort()).toEqual(PATHS.map((path) => `${path}a`).sort());
  expect(items.some(({ isMainThread }) => !isMainThread)).toBe(hasCores);
  const visits = site.log.filter(({ path }) => PATHS.includes(path));
  expect(visits.map(({ headers }) => headers.cookie)).toEqual(PATHS.map(() => 'visit=1'));
  const said = stderr.match(/loaded|printed|\*\*\*|very-secret|heard of \d+/g)?.sort();
  expect(said).toEqual(hasCores ? ['***', 'heard of 400', 'loaded', 'printed'] : ['heard of 400', 'loaded']);
});

test.runIf(FULL && hasCores)('a signal ends a thread that never yields, and --state carries on', async () => {
  const { spider } = await writeBusySpider(
    "if (!params.busyMs && path === '/300') { console.error('stuck'); for (;;); }",
  );
  const output = join(tempFolder(), 'items.jsonl');
  const args = ['run', spider, '--state', tempFolder(), '-o', output];
  const run = startCli(args);
  await run.logged(/stuck/);
  expect((await run.stop()).stderr).toContain('run it again to carry on');
  await ok([...args, '-p', 'busyMs=0']);
  const items = jsonLines(readFileSync(output, 'utf8'));
  expect(items.map(({ path }) => path).sort()).toEqual(PATHS.toSorted());
});
