import { setImmediate as nextTurn } from 'node:timers/promises';
import type { TripPlan } from '../../fetch/fetch-context.js';
import type { Fetcher } from '../../fetch/fetcher.js';
import { PARCEL_SIZE, type Verdict } from '../../frontier/frontier.js';
import { BadUrl, crawlableUrl } from '../../spider/request.js';
import type { Entry } from '../../store/entry.js';
import { FailRequest } from '../../util/errors.js';
import { type Attempt, withTrip } from '../attempt.js';
import { Harvest } from '../page/output-collector.js';
import { outOfScope } from '../page/scope.js';
import type { Listed } from '../sitemap-xml.js';
import { requestOf, sitemapEntryOf, unpackRequest } from '../stored-request.js';
import { logSkip } from '../task.js';
import { listedIn } from './sitemap-file.js';

const MAX_NESTING = 8;

/** The job that reads one sitemap file. What it lists obeys the filters, so adding a batch twice is harmless. */
export async function readSitemap(attempt: Attempt, fetcher: Fetcher): Promise<Verdict> {
  const { task, lease, control } = attempt;
  const route = task.spider.sitemapRoute;
  if ((unpackRequest(lease.data).nesting ?? 0) > MAX_NESTING) {
    throw new FailRequest(`past the limit of ${MAX_NESTING} sitemap indexes within one another`);
  }
  const { response, trip } = await withTrip(attempt, route, (plan) =>
    fetcher.fetch(requestOf(lease), plan, async (response, trip) => ({ response, trip })),
  );
  const batch: Listed[] = [];
  const add = async (): Promise<void> => {
    control.signal.throwIfAborted();
    const listed = batch.splice(0);
    const hrefs = (wanted: Listed['kind']): string[] =>
      listed.flatMap(({ kind, href }) => (kind === wanted ? href : []));
    // The file stands above its pages, which have the depth of start URLs.
    const harvest = new Harvest(task, { ...lease, depth: -1 }, unpackRequest(lease.data), response.url, trip);
    const pages = hrefs('url');
    for (const href of pages) harvest.link(href, response.url, true, () => ({}));
    trip.count('sitemap/url_count', pages.length);
    const files = await filesOf(hrefs('sitemap'), response.url, attempt, trip, harvest);
    const { entries = [], rejects } = await harvest.parcel();
    await task.frontier.add({ entries: [...entries, ...files], rejects });
    // The memory frontier never waits, so a large file would hold up the whole process.
    await nextTurn();
  };
  try {
    for await (const listed of listedIn(response.bytes(), route.maxBodyBytes, response.url)) {
      if (batch.push(listed) === PARCEL_SIZE) await add();
    }
  } finally {
    await add();
  }
  trip.count('sitemap/file_count');
  return { result: 'done' };
}

/** A site may keep its sitemaps on another host, so only `allowedDomains` confines them. */
async function filesOf(
  hrefs: string[],
  base: string,
  { task, lease }: Attempt,
  trip: TripPlan,
  harvest: Harvest,
): Promise<Entry[]> {
  const { site, meta, category, account, nesting = 0 } = unpackRequest(lease.data);
  const skip = (href: string, stat: string, reason: string): [] => {
    trip.count(stat);
    logSkip(task.log, href.slice(0, 200), reason);
    return [];
  };
  const urls = hrefs.flatMap((href) => {
    try {
      return crawlableUrl(href, base);
    } catch (error) {
      if (!(error instanceof BadUrl)) throw error;
      return skip(href, `skipped/${error.kind}`, error.message);
    }
  });
  const confined = task.spider.settings.allowedDomains ? urls.map(({ hostname }) => hostname) : [];
  const outside = await outOfScope(task, site, confined);
  return urls.flatMap((url) => {
    try {
      if (task.spider.denies(url)) return skip(url.href, 'skipped/denied', 'it matches "deny"');
    } catch (error) {
      if (!(error instanceof BadUrl)) throw error;
      harvest.setAside(url, false, error);
      return [];
    }
    if (outside.has(url.hostname)) return skip(url.href, 'offsite/filtered', 'outside the allowed domains');
    return sitemapEntryOf(task.spider, url, 'link', { site, meta, category, account, nesting: nesting + 1 });
  });
}
