import { groupLinks, type LinkGroup, listLinks } from './links.js';
import type { LoadedPage } from './loader.js';
import { identify, isSameList, listSegments } from './url-shape.js';
import type { Visits } from './visits.js';

const MAX_DEPTH = 4;
const MAX_PAGES = { static: 16, browser: 8 };
const LEADS_TO_LISTS =
  /shop|store|product|catalog|categor|collection|browse|\ball\b|blog|news|archive|closed|list|director|jobs/i;
const LEADS_NOWHERE =
  /about|contact|privacy|terms|legal|help|faq|account|cookie|imprint|settings|\/(new|edit|delete)\b/i;

/** A link that was taken, with its like. */
export interface Step {
  from: LoadedPage;
  group: LinkGroup;
  url: string;
}

export interface Trail {
  steps: Step[];
  end: LoadedPage;
}

interface Search {
  examples: LoadedPage[];
  skips(url: string, from: LoadedPage): boolean;
  isGoal(page: LoadedPage): Promise<boolean>;
}

/** Follows the most promising links from `start`, until it is on a page that `isGoal`. */
export async function searchFrom(
  visits: Visits,
  start: LoadedPage,
  { examples, skips, isGoal }: Search,
): Promise<Trail | undefined> {
  const seen = new Set([identify(start.url)]);
  const tries = new Map<string, number>();
  const open: { steps: Step[]; last: Step; promise: number }[] = [];
  const rate = createRating(examples);
  const expand = (from: LoadedPage, before: Step[]): void => {
    for (const group of groupLinks(from).toSorted((a, b) => Number(a.isInFrame) - Number(b.isInFrame))) {
      for (const { url, label } of group.links) {
        if (seen.has(identify(url)) || skips(url, from)) continue;
        seen.add(identify(url));
        const last = { from, group, url };
        open.push({ steps: [...before, last], last, promise: rate(last, label) - before.length / 2 });
      }
    }
  };
  expand(start, []);
  for (let left = MAX_PAGES[start.mode]; left && open.length; left--) {
    // Where one link of a group has led nowhere, the others are less likely to.
    const worth = ({ last, promise }: (typeof open)[number]): number => promise - (tries.get(nameGroup(last)) ?? 0);
    const best = open.reduce((a, b) => (worth(b) > worth(a) ? b : a));
    open.splice(open.indexOf(best), 1);
    tries.set(nameGroup(best.last), (tries.get(nameGroup(best.last)) ?? 0) + 1);
    const end = await visits.visit(best.last.url, start.mode);
    if (!end) continue;
    if (await isGoal(end)) return { steps: best.steps, end };
    if (best.steps.length < MAX_DEPTH) expand(end, best.steps);
  }
  return undefined;
}

const nameGroup = ({ from, group }: Step): string => `${from.url} ${group.place}`;

/** A filter, another order or a further page. A script's query, as in /index.php?cat=3, may name any page. */
export function isVariant(url: string, from: string): boolean {
  const isScript = /(^\/|\.(php|aspx?|cgi|jsp))$/.test(new URL(url).pathname);
  return (
    !isScript &&
    (listSegments(url).join('/') === listSegments(from).join('/') || (isSameList(url, from) && /page/.test(url)))
  );
}

/** An item's page tends to link back to its list, whose path tends to begin its own. */
function createRating(examples: LoadedPage[]): (step: Step, label: string) => number {
  const linkedBack = new Set(examples.flatMap(listLinks).map(({ url }) => identify(url)));
  const paths = examples.map(({ url }) => `${listSegments(url).join('/')}/`);
  return ({ url, group }, label) => {
    const path = listSegments(url).join('/');
    const words = `/${path} ${label}`;
    return (
      (path && paths.some((each) => each.startsWith(`${path}/`)) ? 4 : 0) +
      (linkedBack.has(identify(url)) && !group.isInFrame ? 2 : 0) +
      (group.isInFrame ? 0 : 1) +
      (group.urls.length > 1 ? 0.5 : 0) +
      (LEADS_TO_LISTS.test(words) ? 2 : 0) -
      (LEADS_NOWHERE.test(words) ? 4 : 0)
    );
  };
}
