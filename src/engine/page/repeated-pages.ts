import { isPage, readRouteName } from '../../frontier/queue-names.js';
import type { Response } from '../../spider/response.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import type { Entry } from '../../store/entry.js';
import { hashToId } from '../../store/fingerprint.js';
import type { Attempt } from '../attempt.js';
import { unpackRequest } from '../stored-request.js';
import type { PageResult } from './handled-page.js';
import {
  findPosition,
  hasPageNumber,
  readSelectedText,
  withoutPageFields,
  withoutPageLabels,
  withoutTimes,
} from './paging.js';

/** A list that shifts while it is read may show a page twice, so paging ends only at this repeat of one. */
const LAST_REPEAT = 3;
/** How long a page's rows are remembered. A crawl may be busy with other pages between two of a list. */
const MEMORY_MS = 6 * 3_600_000;
/** What a page shows besides its rows' text: scripts, links, tags, and the bare numbers of a pager. */
const NOT_ROWS = /<(?:script|a)\b[^<>]*>[^<]*|<[^<>]*>\s*(?:\d+\s*(?=<))?/gi;

/** One of the numbered pages of a list. */
interface ListPage {
  list: string;
  isFirst: boolean;
  /** Its links to later pages. */
  onward: Set<Entry>;
  /** The ids of its links that are not paging. */
  links: string[];
}

/**
 * Many sites answer any number past a list's end with the last page, or the first. This gives what is to be left of
 * such a page's output: no items, and after a few repeats no link to a later page. It reads the page at once, and gives
 * a promise only for a list's numbered pages.
 */
export function trimIfRepeated(
  attempt: Attempt,
  route: ResolvedRoute,
  result: PageResult,
  pageId: string,
): Promise<Partial<PageResult>> | undefined {
  const page = result.handled && readListPage(attempt, route, result);
  if (!page || !(result.items?.length || page.links.length)) return undefined;
  const { task, lease, stored } = attempt;
  const { category, account, session } = stored;
  const list = `${task.uid} ${lease.run} ${route.name} ${category} ${account} ${session} ${page.list}`;
  const rows = hashToId(`${list} ${page.links} ${describeRows(result, stored.url)}`);
  const { ttlStore } = task.shared;
  const firstLinksKey = `list-links:${hashToId(list)}`;

  /** A page with no rows still has the menu's links. Such pages may be a gap in the list, so they end nothing. */
  async function hasOnlyMenu({ links }: ListPage): Promise<boolean> {
    if (result.items?.length) return false;
    const first = new Set((await ttlStore.get(firstLinksKey))?.split(' '));
    return links.length < first.size && links.every((id) => first.has(id));
  }

  async function trim(page: ListPage): Promise<Partial<PageResult>> {
    if (page.isFirst) await ttlStore.set(firstLinksKey, page.links.join(' '), MEMORY_MS);
    // Each page with these rows takes the first free turn, and gets the same one if it is tried again.
    let repeat = 0;
    while (repeat < LAST_REPEAT && !(await ttlStore.take(`list-rows:${rows}:${repeat}`, pageId, MEMORY_MS))) repeat++;
    if (!repeat || (await hasOnlyMenu(page))) return {};
    attempt.count('paging/repeated_pages');
    if (repeat < LAST_REPEAT) return { items: [] };
    attempt.log.info('this page only repeats an earlier one of its list, so the list ends here');
    return { items: [], entries: result.entries?.filter((entry) => !page.onward.has(entry)) };
  }
  return trim(page);
}

function readListPage({ stored, lease }: Attempt, route: ResolvedRoute, result: PageResult): ListPage | undefined {
  const isList = !!route.list;
  const startsPaging = lease.depth === 0 && result.entries?.some(({ data }) => hasPageNumber(data));
  // This is all that most pages cost.
  if (!isList && !startsPaging && !hasPageNumber(`${stored.url} ${stored.body}`)) return undefined;
  const { list, number } = findPosition(stored, isList);
  const onward = new Set<Entry>();
  const links: string[] = [];
  for (const entry of result.entries?.filter(isPage) ?? []) {
    const target = readRouteName(entry) === route.name ? findPosition(unpackRequest(entry.data), isList) : undefined;
    if (target?.list === list && (target.number ?? 0) > (number ?? 0)) onward.add(entry);
    else if (target?.list !== list && target?.number === undefined) links.push(entry.id);
  }
  const nameList = (url: string): string => findPosition({ url }, isList).list;
  const isFirst = stored.referer === undefined || nameList(stored.referer) !== nameList(stored.url);
  return onward.size || !isFirst ? { list, isFirst, onward, links } : undefined;
}

/** Equal items are not enough, since a handler may keep only some of the rows that it reads. */
function describeRows({ items = [], handled }: PageResult, url: string): string {
  if (!items.length) return readPageText(handled?.response);
  const selected = withoutTimes(readSelectedText(handled?.searches ?? []));
  const json = withoutFetchTimes(items.map((item) => `${item.type} ${item.json}`).join('\n'));
  // Rows may name the page that they are on. A lone item may be about the page itself.
  return `${selected} ${items.length > 1 && selected ? withoutPageFields(json.replaceAll(url, '')) : json}`;
}

/** Takes out what `new Date()` and `Date.now()` gave the handler. */
function withoutFetchTimes(json: string): string {
  return json.replace(/"\d{4}-[\d-]+T[\d:.]+Z"|(?<=:)[1-9]\d{12}\b/g, (time) =>
    Math.abs(Date.now() - new Date(JSON.parse(time)).getTime()) < 60_000 ? '' : time,
  );
}

function readPageText(response: Response | undefined): string {
  return withoutTimes(withoutPageLabels(response?.text().replace(NOT_ROWS, '') ?? ''));
}

/** The same for the screens of `paginate`, whose repeated items and links are already dropped. */
export class RepeatedScreens {
  #last: { screen: Response; outputSize: number } | undefined;
  #repeats = 0;

  /** `outputSize` is how many items and links the screens have given so far. */
  endsWith(screen: Response, outputSize: number): boolean {
    const last = this.#last;
    const isRepeat = last?.outputSize === outputSize && readPageText(last.screen) === readPageText(screen);
    this.#last = { screen, outputSize };
    this.#repeats = isRepeat ? this.#repeats + 1 : 0;
    return this.#repeats === LAST_REPEAT;
  }
}
