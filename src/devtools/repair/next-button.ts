import { suggestNext } from '../../fetch/browser/paging/hints.js';
import { countMatches } from '../../learn/near-selectors.js';
import type { LoadOptions, PageLoader } from '../explore/loader.js';
import type { Place } from './evidence.js';
import type { SelectorLiteral } from './literals.js';
import { type Finding, isUsedIn } from './relearn.js';

/** The selector of `paginate.next` left no values, so a new one is proved by a click that brings another screen. */
export async function repairNextButton(
  literal: SelectorLiteral,
  pages: Place[],
  load: (place: Place, options: LoadOptions) => ReturnType<PageLoader['load']>,
): Promise<Finding> {
  const own = pages.filter((place) => isUsedIn(literal, place));
  const works = { score: 1, right: 1, of: 1, empty: 0 };
  const [first] = own;
  if (!first) return { literal, proof: { score: 0, right: 0, of: 0, empty: 0 } };
  if (own.some(({ loaded }) => countMatches(loaded.$, literal.selector) !== 0)) return { literal, proof: works };
  let next: string | undefined;
  await load(first, {
    async look(tab) {
      next = (await suggestNext(tab))?.selector;
    },
  });
  const clicked = next ? await load(first, { paginate: { next, maxScreens: 2 } }) : undefined;
  const fix = next && clicked?.laterScreens.length ? { value: next, proof: works } : undefined;
  return { literal, proof: { score: 0, right: 0, of: 1, empty: 1 }, fix };
}
