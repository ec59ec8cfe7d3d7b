import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { findWay, type WayOptions } from '../../../src/devtools/explore/find-way.js';
import { PageLoader } from '../../../src/devtools/explore/loader.js';
import type { Plan } from '../../../src/devtools/explore/plan.js';
import { handleSaved } from '../../../src/devtools/saved-page.js';
import type { Context } from '../../../src/spider/context.js';
import { Spider } from '../../../src/spider/spider.js';

const MAX_PAGES = 200;

export const range = (count: number, from = 1): number[] => Array.from({ length: count }, (_, at) => from + at);

export const each = <Value>(values: Value[], draw: (value: Value) => string): string => values.map(draw).join('');

/** Plans the way on a site, from paths. */
export function plan(site: string, start: string, examples: string[] = [], options: WayOptions = {}): Promise<Plan> {
  const loader = new PageLoader({ log: pino({ enabled: false }) });
  onTestFinished(() => loader.close());
  return findWay(loader, site + start, { ...options, examples: examples.map((path) => site + path) });
}

/** The sorted paths of the pages from which a spider with this plan would read items, over plain HTTP. */
export async function walk({ startUrls, routes, deny }: Plan): Promise<string[]> {
  const definitions = routes.map(({ name, match, list, follow, hasItems }) => {
    const handle = (context: Context): void => {
      if (hasItems) context.emit({ isItem: true });
      for (const { selector, route } of follow) context.follow(selector, { route });
    };
    return [name, { match, list, handle }];
  });
  const settings = { name: 'walk', mode: 'static', startUrls, deny, routes: Object.fromEntries(definitions) } as const;
  const spider = new Spider(settings, {});
  const queue = new Map<string, string | undefined>(startUrls.map((url) => [url, undefined]));
  const paths: string[] = [];
  for (const [url, route] of queue) {
    if (queue.size > MAX_PAGES) throw new Error(`the plan leads to more than ${MAX_PAGES} pages, such as ${url}`);
    const response = await fetch(url);
    const html = await response.text();
    if (!response.ok) continue;
    const { items, requests } = await handleSaved(spider, { url, html, route, params: {}, calls: {} });
    if (items.length) paths.push(url.slice(new URL(url).origin.length));
    for (const request of requests) if (!queue.has(request.url)) queue.set(request.url, request.route);
  }
  return paths.sort();
}
