import type { Entry } from '../../store/entry.js';
import type { Attempt } from '../attempt.js';

/**
 * Puts a rendered list's next page before its detail pages, so that it loads while they do. Were it last, every other
 * tab would wait for it. A spider that names an order or counts its pages keeps the order of its `follow` calls.
 */
export function orderLinks(links: Entry[], { task: { spider }, info }: Attempt): Entry[] {
  const { queue, maxPages } = spider.settings;
  const { mode = 'static' } = spider.routes.get(info.route) ?? {};
  if (mode === 'static' || queue !== 'priority' || maxPages !== undefined) return links;
  return links.toSorted((a, b) => Number(b.queue === info.route) - Number(a.queue === info.route));
}
