import { expect } from 'vitest';
import { cli, jsonLines, lines } from './cli.js';
import { spiderFile } from './files.js';
import type { Fleet } from './fleet.js';

export const MODES = ['static', 'browser'];

const REPORT = `({ request, response, $, emit }) => emit({
  from: request.url, url: response.url, status: response.status, attempt: request.attempt,
  heading: $('h1').text(), text: response.text().slice(0, 2000), rows: $('table > tbody > tr').length,
})`;

async function alone(spider: string, args: string[]) {
  const { stdout, stderr } = await cli(['run', spider, '--browsers', '1', '--log-format', 'json', ...args]);
  expect(stderr).toMatch(/cases: run 1/);
  const failures = lines(stderr)
    .flatMap((line) => (line.startsWith('{') ? JSON.parse(line) : []))
    .filter(({ msg }) => /^(failed|gone): /.test(msg))
    .map(({ msg, url, attempts }) => ({ url, error: msg, attempts }));
  return { items: jsonLines(stdout), failures };
}

async function inFleet(spider: string, fleet: Fleet) {
  const id = await fleet.submit(spider);
  return { items: await fleet.finish(id), failures: await fleet.failed(id) };
}

/**
 * Crawls many cases at once, and gives for each start URL's path its item, or `{ error }` if it failed.
 * `settings` and `routes` are source text, in which `report` is a handler that describes the page.
 * It takes `run` with `args`, or else a `fleet`, whose browser serves one crawl after another.
 */
export async function outcomes(mode, base, targets, { settings = '', routes = '', args = [], fleet = undefined } = {}) {
  const startUrls = targets
    .map((target) => (typeof target === 'string' ? { url: target } : target))
    .map((target) => ({ ...target, url: base + target.url }));
  const spider = spiderFile(`() => {
    const report = ${REPORT};
    return {
      name: 'cases', mode: '${mode}', startUrls: ${JSON.stringify(startUrls)}, ${settings}
      routes: { ${routes} other: { waitFor: 'body', handle: report } },
    };
  }`);
  const { items, failures } = await (fleet ? inFleet(spider, fleet) : alone(spider, args));
  const found = Object.fromEntries(items.map((item) => [item.from.replace(base, ''), item]));
  for (const { url, error, attempts } of failures) found[url.replace(base, '')] = { error, attempts };
  return Object.assign(found, { items });
}

export const redirect = (location: string, status = 302, headers = {}) => ({
  status,
  headers: { location, ...headers },
});
