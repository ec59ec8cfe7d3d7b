import { hiddenMatches } from '../../fetch/browser/page/flatten/hidden-matches.js';
import type { Tab } from '../../fetch/browser/tab.js';
import type { FetchContext } from '../../fetch/fetch-context.js';
import { pageDom, type Query } from '../../spider/page-dom.js';
import type { Response } from '../../spider/response.js';

/** A handler may build its selectors from each page's data. */
const MAX_COUNTED = 200;

type Run = () => Promise<unknown>;

/**
 * Runs a handler, and warns once for each route if it missed something that `flatten` would show. A field may rightly
 * be absent from most pages, so the tab is searched only at a selector's 1st, 4th, 16th miss and so on.
 */
export function watchingMisses(response: Response, context: FetchContext, run: Run): Promise<unknown> {
  const { tab, task, route } = context;
  return tab && task.missCounts.get(route.name) !== 'warned' ? watch(tab, response, context, run) : run();
}

async function watch(tab: Tab, response: Response, context: FetchContext, run: Run): Promise<unknown> {
  const { task, route } = context;
  const missed = new Map<string, Query>();
  pageDom(response).onMiss((query) => missed.set(`${query.by} ${query.text}`, query));
  try {
    return await run();
  } finally {
    const due = dueForSearch(missed, context);
    const [match] = due.length ? await hiddenMatches(tab, due, context.attempt.deadline) : [];
    if (match && task.missCounts.get(route.name) !== 'warned') {
      task.missCounts.set(route.name, 'warned');
      context.attempt.log.warn(`route "${route.name}": "${match.text}" matched nothing: ${match.advice}`);
    }
  }
}

function dueForSearch(missed: Map<string, Query>, { task, route }: FetchContext): Query[] {
  const counts = task.missCounts.get(route.name) ?? new Map<string, number>();
  if (counts === 'warned') return [];
  task.missCounts.set(route.name, counts);
  return [...missed].flatMap(([key, query]) => {
    if (!counts.has(key) && counts.size >= MAX_COUNTED) return [];
    const count = (counts.get(key) ?? 0) + 1;
    counts.set(key, count);
    return Math.log2(count) % 2 === 0 ? query : [];
  });
}
