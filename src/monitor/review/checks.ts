import { tallyName } from '../../engine/tally.js';
import type { Status } from '../../frontier/frontier.js';
import type { Warning } from '../../frontier/review.js';
import type { Checks } from '../../spider/settings/monitoring.js';
import type { Baseline } from './baseline.js';
import { percent, sentence } from './explain.js';
import type { RouteReview } from './route-review.js';
import { countListed } from './tally.js';

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

/** What the handlers emitted, before `itemKey` dropped repeats. */
export function emittedIn(routes: RouteReview[]): number {
  return sum(routes.flatMap(({ tally }) => tally.rows('items').map(({ count }) => count)));
}

/** The rules of `checks` that a run breaks. The number of an increment's items is not judged. */
export function failedChecks(
  { minItems = 0, maxFailedShare = 1, maxDrop = 1, filled = {} }: Checks,
  routes: RouteReview[],
  progress: Status['progress'],
  baseline: Baseline,
  isIncrement: boolean,
): Warning[] {
  const items = emittedIn(routes);
  const [pages, failures] = [progress.pages, countListed({ progress })];
  const failedShare = failures / (pages + failures);
  const { passed = { run: 0, items: 0 } } = baseline;
  const drop = (passed.items - items) / passed.items;
  const broken = {
    minItems: !isIncrement && items < minItems && `the run gave ${items} items, and minItems asks for ${minItems}`,
    maxFailedShare:
      failedShare > maxFailedShare &&
      `${failures} of ${pages + failures} pages failed, and maxFailedShare allows ${percent(maxFailedShare)}`,
    maxDrop:
      !isIncrement &&
      drop > maxDrop &&
      `the run gave ${items} items where run ${passed.run} gave ${passed.items}, and maxDrop allows ${percent(maxDrop)} fewer`,
  };
  return [
    ...Object.entries(broken).flatMap(([check, message]) => (message ? { check, message } : [])),
    ...Object.entries(filled).flatMap(([field, least]) => unfilled(field, least, routes, baseline)),
  ];
}

/** The rule is about the item types that have the field, or used to. If none ever had it, it is about all items. */
function unfilled(field: string, least: number, routes: RouteReview[], { shares }: Baseline): Warning[] {
  const sources = routes.flatMap((review) =>
    review.tally.rows('items').map(({ subjects: [type = ''], count }) => {
      const { tally } = review;
      const hits = tally.get('filled', type, field);
      const has = hits + tally.get('empty', type, field) > 0 || tallyName(tally.route, 'filled', type, field) in shares;
      return { review, type, hits, total: count, has };
    }),
  );
  const wasEverFilled = Object.keys(shares).some((name) => {
    const [, metric, , named]: string[] = JSON.parse(name);
    return metric === 'filled' && named === field;
  });
  const judged = wasEverFilled || sources.some(({ has }) => has) ? sources.filter(({ has }) => has) : sources;
  const [hits, total] = [sum(judged.map(({ hits }) => hits)), sum(judged.map(({ total }) => total))];
  const [worst] = judged.sort((a, b) => b.total - b.hits - (a.total - a.hits));
  if (!worst || hits / total >= least) return [];
  const what = `"${field}" is filled in ${hits} of ${total} items, and checks ask for ${percent(least)}`;
  const causes = worst.review.explainer.causes(worst.type, field, [worst.hits, worst.total]);
  return [{ check: 'filled', route: worst.review.tally.route, field, message: sentence(what, causes) }];
}
