import { setImmediate as nextTurn } from 'node:timers/promises';
import { closeFetch } from '../../fetch/chain.js';
import type { Fetcher } from '../../fetch/fetcher.js';
import { outOfScope } from '../../fetch/scope.js';
import { type AttemptResult, MAX_OUTPUT_SIZE } from '../../frontier/frontier.js';
import { SITEMAP_QUEUE } from '../../frontier/queue-names.js';
import { BadUrl, crawlableUrl } from '../../spider/request.js';
import type { Spider } from '../../spider/spider.js';
import type { Entry } from '../../store/entry.js';
import { FailRequest } from '../../util/errors.js';
import type { Attempt } from '../attempt.js';
import { OutputCollector } from '../page/output-collector.js';
import { LinkBudget } from '../request-size.js';
import { createSitemapEntry, downgradeTo } from '../stored-request.js';
import { logSkip } from '../task.js';
import { readLastmod } from './lastmod.js';
import { listedIn } from './sitemap-file.js';
import type { Listed } from './sitemap-xml.js';

const MAX_NESTING = 8;
const XML_FILE = /^[^?#]*\.xml(\.gz)?($|\?)/i;

/** Reads one sitemap file. What it lists obeys the filters, so adding a batch twice is harmless. */
export async function readSitemap(attempt: Attempt, fetcher: Fetcher): Promise<AttemptResult> {
  const { task, stored, signal } = attempt;
  const route = task.spider.sitemapRoute(SITEMAP_QUEUE);
  if ((stored.nesting ?? 0) > MAX_NESTING) {
    throw new FailRequest(`past the limit of ${MAX_NESTING} sitemap indexes within one another`);
  }
  const context = fetcher.createContext(attempt, route);
  const { response } = await attempt
    .withTimeout(route.timeoutMs, () => fetcher.fetchPage(attempt.createRequest(), context))
    .finally(() => closeFetch(context));
  const batch: Listed[] = [];
  const add = async (): Promise<void> => {
    signal.throwIfAborted();
    const listed = markSubfiles(batch.splice(0), response.url, task.spider);
    const hrefs = (wanted: Listed['kind']): string[] =>
      listed.flatMap(({ kind, href }) => (kind === wanted ? href : []));
    // The file stands above its pages, which have the depth of start URLs.
    const collector = new OutputCollector(attempt, route, response.url, -1);
    const pages = listed.filter(({ kind }) => kind === 'url');
    for (const { href, lastmod } of pages)
      collector.link(href, response.url, true, () => ({ lastmod: readLastmod(lastmod) }));
    attempt.count('sitemap/url_count', pages.length);
    for (const line of hrefs('unread')) attempt.note('unreadLines', line);
    const files = await subfiles(hrefs('sitemap'), response.url, attempt, collector);
    const { entries = [], rejects } = await collector.output();
    await task.frontier.add({ entries: [...entries, ...files], rejects });
    // The memory frontier never waits, so a large file would hold up the whole process.
    await nextTurn();
  };
  try {
    for await (const listed of listedIn(response.bytes(), route.maxBodyBytes, response.url)) {
      if (batch.push(listed) === MAX_OUTPUT_SIZE) await add();
    }
  } finally {
    await add();
  }
  attempt.count('sitemap/file_count');
  return { result: 'done' };
}

/**
 * Some sites write an index as a `urlset`. An XML file in one is a sitemap if its path says so, or if the list has
 * nothing but XML files that no route would take.
 */
function markSubfiles(listed: Listed[], base: string, { routes }: Spider): Listed[] {
  const parseXmlUrl = ({ href }: Listed): URL | null => (XML_FILE.test(href) ? URL.parse(href, base) : null);
  const isIndex = listed.every((each) => {
    const url = parseXmlUrl(each);
    return url && ![...routes.values()].some((route) => route.matches(url));
  });
  return listed.map((each) =>
    isIndex || /site-?map/i.test(parseXmlUrl(each)?.pathname ?? '') ? { ...each, kind: 'sitemap' } : each,
  );
}

/** A site may keep its sitemaps on another host, so only `allowedDomains` confines them. */
async function subfiles(hrefs: string[], base: string, attempt: Attempt, collector: OutputCollector): Promise<Entry[]> {
  const { task } = attempt;
  const { site, meta, category, account, session, urlUser, nesting = 0 } = attempt.stored;
  const skip = (href: string, stat: string, reason: string): [] => {
    attempt.count(stat);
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
  const budget = new LinkBudget();
  return urls.flatMap((url) => {
    try {
      if (task.spider.denies(url)) return skip(url.href, 'skipped/denied', 'it matches "deny"');
    } catch (error) {
      if (!(error instanceof BadUrl)) throw error;
      collector.failLink(url, false, error);
      return [];
    }
    if (outside.has(url.hostname)) {
      attempt.note('offsiteSitemapUrls', url.href);
      return skip(url.href, 'offsite/filtered', 'outside the allowed domains');
    }
    const downgraded = downgradeTo(url, attempt.stored, base);
    const inherited = { site, meta, category, account, session, urlUser, downgraded };
    const entry = createSitemapEntry(task.spider, url, 'link', { ...inherited, nesting: nesting + 1 });
    budget.add(entry);
    budget.throwIfExceeded();
    return entry;
  });
}
