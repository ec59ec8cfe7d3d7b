import type { Warning } from '../../frontier/review.js';
import type { TaskKv } from '../../store/task-kv.js';
import type { Baseline } from '../review/baseline.js';
import type { RouteTally } from '../review/tally.js';
import { type Clue, readClues } from './clues.js';

const MAX_NAMED = 5;
/** A list of one page rightly has no match for its pager. */
const PAGER = /next|pagin|pager|more/i;
const SEE_PAGE = 'see a page with "crawl-cluster inspect"';

/** What `inspect` would say of each route that has no baseline to be compared with. None of it fails a run. */
export async function warnOfNewRoutes(
  kv: TaskKv,
  run: number,
  tallies: RouteTally[],
  { mostPages }: Baseline,
): Promise<Warning[]> {
  const warnings: Warning[] = [];
  for (const tally of tallies.filter((each) => each.get('pages') && !mostPages[each.route])) {
    const clues = await readClues(kv, tally.route, run);
    const empty = warnOfEmptyFields(tally, clues);
    warnings.push(...empty, ...warnOfMisses(tally, clues, empty.length > 0), ...warnOfUnreadRows(tally, clues));
    warnings.push(...warnOfClickableRows(tally, clues, tallies), ...warnOfUnknownKeys(tally, clues));
  }
  return warnings;
}

function warnOfEmptyFields(tally: RouteTally, clues: Clue[]): Warning[] {
  const { route } = tally;
  return tally.rows('items').flatMap(({ subjects: [type = ''], count }) => {
    const fields = new Set([
      ...tally.rows('empty', type).map(({ subjects: [, field = ''] }) => field),
      ...clues.flatMap((clue) => (clue.kind === 'undefined' && clue.type === type ? clue.field : [])),
    ]);
    const items = `${count > 1 ? `all ${count}` : 'the only'} ${type === 'item' ? '' : `"${type}" `}item${count > 1 ? 's' : ''}`;
    const neverFilled = [...fields].filter((field) => !tally.get('filled', type, field));
    return neverFilled.slice(0, MAX_NAMED).map((field) => {
      const message = `"${field}" is empty in ${items} of route "${route}"; ${SEE_PAGE}`;
      return { check: 'neverFilled', route, field, message };
    });
  });
}

/** The pipeline may add the field, so the tally has the last word. */
function warnOfUnknownKeys(tally: RouteTally, clues: Clue[]): Warning[] {
  const { route } = tally;
  return clues.flatMap((clue) => {
    if (clue.kind !== 'unknownKey') return [];
    const { type, field } = clue;
    if (!tally.get('items', type) || tally.get('filled', type, field)) return [];
    const message = `itemKey names "${field}", which no ${type === 'item' ? '' : `"${type}" `}item of route "${route}" has; spell it as the handler does`;
    return { check: 'neverFilled', route, field, message };
  });
}

/** A fallback or a test for a badge may rightly never match, so a miss counts only if the route lacks something. */
function warnOfMisses(tally: RouteTally, clues: Clue[], hasEmptyField: boolean): Warning[] {
  const { route } = tally;
  const pages = tally.get('pages');
  const hasOnlyZeros = clues.some((clue) => clue.kind === 'zero' && !tally.get('numeric', clue.type, clue.field));
  const gaveNothing = !tally.rows('items').length && tally.rows('links').every(({ subjects }) => subjects[0] === route);
  const leftNextLink = clues.some(({ kind }) => kind === 'nextLink') && !tally.get('links', route);
  const matters = (selector: string): boolean =>
    leftNextLink || ((hasEmptyField || hasOnlyZeros || gaveNothing) && !PAGER.test(selector));
  const where = pages > 1 ? `any of the ${pages} pages` : 'the only page';
  return tally
    .rows('missed')
    .flatMap(({ subjects: [selector = ''], count }) => (count >= pages && matters(selector) ? selector : []))
    .slice(0, MAX_NAMED)
    .map((selector) => {
      const message = `"${selector}" matched nothing on ${where} of route "${route}"; ${SEE_PAGE}`;
      return { check: 'neverMatched', route, message };
    });
}

/** Many rows react to a click, so this counts only if the spider has a route that no page has reached. */
function warnOfClickableRows(tally: RouteTally, clues: Clue[], tallies: RouteTally[]): Warning[] {
  const { route } = tally;
  const clue = clues.find((each) => each.kind === 'clickableRows');
  const unreached = clue?.routes.find((name) => !tallies.some((each) => each.route === name && each.get('pages')));
  if (!clue || !unreached || tally.rows('links').length) return [];
  const message = `route "${unreached}" got no page, and the rows of route "${route}" have no href; add to its handler: ${clue.line}`;
  return [{ check: 'unreadRows', route, message }];
}

function warnOfUnreadRows(tally: RouteTally, clues: Clue[]): Warning[] {
  const { route } = tally;
  const clue = clues.find((each) => each.kind === 'unreadRows');
  if (!clue || tally.get('links', route) || (clue.isNumbered && tally.get('pages') > 1)) return [];
  return [{ check: 'unreadRows', route, message: `route "${route}" read only a part of its list: ${clue.hint}` }];
}
