import type { Attempt } from '../../engine/attempt.js';
import type { HandledPage } from '../../engine/page/handled-page.js';
import { addToTally, tallyName } from '../../engine/tally.js';
import { extractText } from '../../html/content/text.js';
import { pageDom } from '../../spider/page-dom.js';
import type { Response } from '../../spider/response.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import type { NewItem } from '../../store/item-outbox.js';
import type { Expectations, ExpectedField, Usual } from './expectations.js';
import type { ItemFacts, PageFacts } from './page-facts.js';
import { describeSpot, listOutline, SIGN_IN } from './places.js';
import { isDateLike, isEmpty, isNumeric, toShape } from './values.js';

/** A layout of fewer kinds of element than this says nothing. A page that has less than this share of it is foreign. */
const OUTLINE = { least: 3, share: 1 / 3 };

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
    private readonly route: Pick<ResolvedRoute, 'name' | 'list'>,
    private readonly expected: Expectations,
  ) {}

  /** Gives nothing for a page that is as usual. A suspect page may have no items. */
  find(attempt: Attempt, { items, links, missed }: PageFacts, handled: HandledPage | undefined): NewItem[] | undefined {
    const { types, fields, optionalSelectors, examples } = this.expected;
    if (!types.size && !fields.size && !examples.size && !this.expected.links.size) return undefined;
    const hasMoved = this.#hasMoved(handled, !this.#lastValues.size);
    const judged = items.map((facts) => this.#judgeItem(facts));
    const lostTypes = [...types].flatMap(([type, usual]) =>
      items.some(({ item }) => item.type === type) ? [] : usual,
    );
    const lostByAll = judged[0]?.lost.filter((usual) => judged.every(({ lost }) => lost.includes(usual))) ?? [];
    const losses = [...lostTypes, ...lostByAll];
    this.#countStreaks(attempt, losses);
    const isEmptyList = this.route.list && !items.length && !links.length;
    if ((losses.length || isEmptyList) && handled?.response) this.#countNotice(attempt, handled.response);
    const hasMissed = missed.some((selector) => !optionalSelectors.has(selector));
    const isOdd = lostTypes.length || (items.length && hasMissed) || hasMoved;
    const suspects = judged.flatMap(({ item, lost, isMisshapen }) => (isOdd || isMisshapen || lost.length ? item : []));
    // Every run reads a list again. What lies behind another page's lost links is found only if that page is held.
    const mayHideLinks = !this.route.list && this.#mayHaveLostLinks(links, hasMissed);
    return isOdd || suspects.length || mayHideLinks ? suspects : undefined;
  }

  #mayHaveLostLinks(links: string[], hasMissed: boolean): boolean {
    for (const route of this.expected.links) if (hasMissed || !links.includes(route)) return true;
    return false;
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

  /** Trouble that begins in mid-run shows as a streak long before it has reached most pages. */
  #countStreaks(attempt: Attempt, losses: Usual[]): void {
    if (!losses.length && !this.#streaks.size) return;
    this.#streaks = new Map(losses.map((usual) => [usual, (this.#streaks.get(usual) ?? 0) + 1]));
    for (const [{ kind, subjects, longStreak }, pages] of this.#streaks)
      if (pages >= longStreak) addToTally(attempt, tallyName(this.route.name, 'streak', kind, ...subjects));
  }

  /** Counts the signs that a page which lost something is a notice, and not one that has sold out. */
  #countNotice(attempt: Attempt, response: Response): void {
    const [{ $ }, { outline }] = [pageDom(response), this.expected];
    const text = $.root().toArray().map(extractText).join('');
    if (text === this.#lastText) addToTally(attempt, tallyName(this.route.name, 'alike'));
    this.#lastText = text;
    const own = listOutline($);
    const shared = own.filter((kind) => outline.includes(kind));
    const lacksLayout = outline.length >= OUTLINE.least && shared.length < OUTLINE.share * outline.length;
    const isWall = outline.length > 0 && own.includes(SIGN_IN) && !shared.includes(SIGN_IN);
    if (lacksLayout || isWall) addToTally(attempt, tallyName(this.route.name, 'foreign'));
  }
}
