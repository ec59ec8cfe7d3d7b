import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lines, ok } from '../support/cli.js';
import { openDashboard } from '../support/dashboard.js';
import { spiderFile, tempFolder } from '../support/files.js';
import { all, sharedFleet } from '../support/fleet.js';
import { serve } from '../support/sites.js';
import { FULL, firstOf } from '../support/size.js';

const fleet = sharedFleet();

/** As numbers, the two are equal. */
const IDS = [1790123456789012345n, 1790123456789012346n];
const json = (body: string) => ({ headers: { 'content-type': 'application/json' }, body });
const API = json(`{"products":[${IDS.map((id) => `{"id":${id},"stock":3}`)}]}`);

test.each(
  firstOf(
    [
      ['response.json()', '/api', "mode: 'static'", 'response.json()'],
      ['response.json() in a browser', '/api', "mode: 'browser'", 'response.json()'],
      ["a handler's fetch", '/app', "mode: 'static'", "(await fetch('/api')).json()"],
      ['captured', '/app', 'capture: /api/', 'captured[0].json()'],
    ],
    2,
  ),
)('ids past 2^53 stay exact from %s, through a key and into a file', async (_, path, route, answer) => {
  const site = await serve({ '/api': API, '/app': '<script>fetch("/api").then((answer) => answer.text())</script>' });
  const file = join(tempFolder(), 'products.csv');
  const spider =
    spiderFile(`{ name: 'exact', startUrls: ['${site.url}${path}'], itemKey: ['id'], routes: { page: { ${route},
    async handle({ response, fetch, captured, emit }) { for (const product of ${answer}.products) emit(product); } } } }`);
  await ok(['run', spider, '-o', file]);
  expect(readFileSync(file, 'utf8')).toBe(`id,stock\r\n${IDS[0]},3\r\n${IDS[1]},3\r\n`);
});

test.runIf(FULL)(
  'a handler passes one on in a URL, meta, a body and its own JSON, and hooks, sinks and a reparse get it',
  async () => {
    const site = await serve(({ path, body }) => (path === '/api' ? API : json(body)));
    const spider = spiderFile(`{
    name: 'passing', mode: 'static', startUrls: ['${site.url}/api'], archive: 'archive',
    hooks: { item({ item }) { console.error('hook', String(item.id)); } },
    sinks: [{ write(items) { for (const { data } of items) console.error('sink', String(data.id)); } }],
    routes: {
      list: { match: '/api', handle({ response, enqueue, log }) {
        for (const { id } of response.json().products) {
          log.info({ id }, 'found');
          enqueue('/product/' + id, { meta: { id }, json: { id } });
        }
      } },
      product: { handle: ({ request, response, emit }) => emit({
        id: request.meta.id, sent: response.json().id, path: new URL(request.url).pathname, text: JSON.stringify([request.meta.id]),
      }) },
    },
  }`);
    const cwd = tempFolder();
    const expected = IDS.map((id) => `{"id":${id},"sent":${id},"path":"/product/${id}","text":"[${id}]"}`);
    const { stdout, stderr } = await ok(['run', spider, '--state', 'state'], { cwd });
    expect(lines(stdout).sort()).toEqual(expected);
    for (const id of IDS) for (const start of ['hook ', 'sink ', 'id=']) expect(stderr).toContain(start + id);
    expect(lines((await ok(['run', spider, '--state', 'state', '--reparse'], { cwd })).stdout).sort()).toEqual(
      expected,
    );
    const inspected = await ok(['inspect', spider, `${site.url}/api`, '--json'], { cwd });
    expect(inspected.stdout).toContain(`"meta":{"id":${IDS[1]}}`);
  },
);

test('a pushed one reaches the handler, the client and the failed list, by Redis or by the API', async () => {
  const site = await serve({ '/a': 'a', '/b': 'b', '/broken': 400 });
  const id = await fleet.submit(
    spiderFile(
      `{ name: 'pushed', mode: 'static', routes: { page: { handle: ({ request, emit }) => emit(request.meta) } } }`,
    ),
  );
  const { url } = await openDashboard(fleet, '--token', 'large-integers-token');
  const headers = { authorization: 'Bearer large-integers-token', 'content-type': 'application/json' };
  const body = `{"urls":[{"url":"${site.url}/a","meta":{"id":${IDS[0]}}},{"url":"${site.url}/broken","meta":{"id":${IDS[0]}}}]}`;
  expect((await fetch(`${url}/v1/tasks/${id}/urls`, { method: 'POST', headers, body })).status).toBe(200);
  await fleet.client.wait(id);
  await fleet.client.push(id, [{ url: `${site.url}/b`, meta: { id: IDS[1] } }]);
  await fleet.client.wait(id);
  expect(await all(fleet.client.items(id))).toEqual(IDS.map((each) => ({ id: each })));
  const meta = `"meta":{"id":${IDS[0]}}`;
  expect((await fleet.cli('failed', id)).stdout).toContain(meta);
  expect(await (await fetch(`${url}/v1/tasks/${id}/failed`, { headers })).text()).toContain(meta);
});
