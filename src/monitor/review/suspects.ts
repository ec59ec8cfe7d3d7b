import type { Attempt } from '../../engine/attempt.js';
import type { HandledPage } from '../../engine/page/handled-page.js';
import { addToTally, tallyName } from '../../engine/tally.js';
import { extractText } from '../../html/content/text.js';
import { pageDom } from '../../spider/page-dom.js';
import type { NewItem } from '../../store/item-outbox.js';
import type { Expectations, ExpectedField, Usual } from './expectations.js';
import type { ItemFacts, PageFacts } from './page-facts.js';
import { describeSpot } from './page-values.js';
import { isDateLike, isEmpty, isNumeric, toShape } from './values.js';

/** The held group of a route's suspects. With no route, it is that of the gone pages, and starts all of the run's. */
export const suspectGroup = (run: number, route = ''): string => `suspects ${run} ${route}`;

/** Finds the items of one route that differ from the usual as those of a redesigned site, or of one that is down, would. */
export class Suspects {
  readonly #lastValues = new Map<ExpectedField, unknown>();
  /** For each thing that the last page lost: how many pages in a row have. */
  #streaks = new Map<Usual, number>();
  /** The text of the last page that lost something. */
  #lastText: string | undefined;

  constructor(
    private readonly route: string,
    private readonly expected: Expectations,
  ) {}

  /** Gives nothing for a page that is as usual. A suspect page may have no items. */
  find(attempt: Attempt, { items, missed }: PageFacts, handled: HandledPage | undefined): NewItem[] | undefined {
    const { types, fields, optionalSelectors } = this.expected;
    if (!types.size && !fields.size) return undefined;
    const hasMoved = this.#hasMoved(handled, !this.#lastValues.size);
    const judged = items.map((facts) => this.#judgeItem(facts));
    const lostTypes = [...types].flatMap(([type, usual]) =>
      items.some(({ item }) => item.type === type) ? [] : usual,
    );
    const lostByAll = judged[0]?.lost.filter((usual) => judged.every(({ lost }) => lost.includes(usual))) ?? [];
    this.#countLosses(attempt, [...lostTypes, ...lostByAll], handled);
    const isOdd = lostTypes.length || missed.some((selector) => !optionalSelectors.has(selector)) || hasMoved;
    const suspects = judged.flatMap(({ item, lost, isMisshapen }) => (isOdd || isMisshapen || lost.length ? item : []));
    return isOdd || suspects.length ? suspects : undefined;
  }

  #judgeItem({ item, fields }: ItemFacts): { item: NewItem; lost: Usual[]; isMisshapen: boolean } {
    const values = new Map(fields);
    const lost: Usual[] = [];
    let isMisshapen = false;
    for (const [name, field] of this.expected.fields.get(item.type) ?? []) {
      const value = values.get(name);
      const loss = this.#findLoss(field, value);
      if (loss) lost.push(loss);
      else if (field.shape && typeof value === 'string' && value) isMisshapen ||= toShape(value) !== field.shape;
    }
    return { item, lost, isMisshapen };
  }

  #findLoss(field: ExpectedField, value: unknown): Usual | undefined {
    if (isEmpty(value)) return field.filled;
    if (field.numeric && !isNumeric(value)) return field.numeric;
    if (!field.varied) return undefined;
    const isRepeat = this.#lastValues.get(field) === value && !isDateLike(`${value}`);
    this.#lastValues.set(field, value);
    return isRepeat ? field.varied : undefined;
  }

  /**
   * A notice has a heading too, and the first such page repeats no value. What follows a heading differs among sound
   * pages, so only the route's first page is held for that.
   */
  #hasMoved(handled: HandledPage | undefined, isFirst: boolean): boolean {
    for (const [source, { path, nexts }] of this.expected.spots) {
      const node = handled?.searches.find(({ selector, found }) => selector === source && found.length)?.found[0];
      const spot = node && describeSpot(node);
      if (spot && (spot[0] !== path || (isFirst && !nexts.has(spot[1])))) return true;
    }
    return false;
  }

  /** Trouble that begins in mid-run shows as a streak, or as pages that all say the same, long before it is most pages. */
  #countLosses(attempt: Attempt, losses: Usual[], handled: HandledPage | undefined): void {
    if (!losses.length && !this.#streaks.size) return;
    this.#streaks = new Map(losses.map((usual) => [usual, (this.#streaks.get(usual) ?? 0) + 1]));
    for (const [{ kind, subjects, longStreak }, pages] of this.#streaks)
      if (pages >= longStreak) addToTally(attempt, tallyName(this.route, 'streak', kind, ...subjects));
    if (!losses.length || !handled?.response) return;
    const text = pageDom(handled.response).$.root().toArray().map(extractText).join('');
    if (text === this.#lastText) addToTally(attempt, tallyName(this.route, 'alike'));
    this.#lastText = text;
  }
}
