import type { Extension } from '../engine/extension.js';
import { checkQueue, redoQueue, renderQueue, SPOT_CHECK_QUEUE } from '../frontier/queue-names.js';
import type { ResolvedRoute, Settings } from '../spider/spider.js';
import { hasFasterWay } from './decision.js';
import { ModeDecisions } from './mode-decisions.js';
import { OverdueChecks } from './overdue-checks.js';

let crawling: Promise<typeof import('./crawl-auto.js')> | undefined;

function listBrowserQueues(route: ResolvedRoute, spider: Settings): string[] {
  const { name } = route;
  return hasFasterWay(route, spider) ? [SPOT_CHECK_QUEUE, redoQueue(name), renderQueue(name), checkQueue(name)] : [];
}

/** Fetches the pages of `mode: 'auto'` by the fastest way that gives what a browser does. */
export const auto: Extension = {
  open({ kv, version, spider, frontier }) {
    const { settings } = spider;
    const decisions = new ModeDecisions(kv, version, spider.secrets);
    const guessing = new Set([...spider.routes.values()].filter((route) => hasFasterWay(route, settings)));
    return {
      observers: guessing.size ? [new OverdueChecks(frontier)] : [],
      systemWork: {
        spotCheck: async (attempt, fetcher) =>
          (await import('./spot-check.js')).checkBatch(attempt, fetcher, decisions),
      },
      crawler: {
        takes: ({ mode }) => mode === 'auto',
        // A route starts in the browser, and goes over to the plain HTTP slots once it needs no browser on some host.
        queues(route, slot, hasStaticSlots) {
          const isBrowserless = guessing.has(route) && hasStaticSlots && decisions.isBrowserlessSomewhere(route.name);
          const own = isBrowserless === (slot === 'static') ? [route.name] : [];
          return slot === 'static' ? own : [...listBrowserQueues(route, settings), ...own];
        },
        async crawl(attempt, route, fetcher, slot) {
          crawling ??= import('./crawl-auto.js');
          return (await crawling).crawlAuto({ attempt, route, fetcher, decisions }, slot);
        },
      },
    };
  },
  queues: listBrowserQueues,
  inspect: async (page) => (await import('./advice.js')).advise(page),
  report: async (kv, stats) => ({ auto: await new ModeDecisions(kv).report(stats) }),
};
