import { findList } from './guess-items.js';
import { groupLinks, type LinkGroup, type PageLink, rateAsList } from './links.js';
import type { LoadedPage } from './loader.js';
import { isBuiltLike } from './page-content.js';
import { findPagingLinks } from './paging.js';
import { identify, isDistinctive, isShapedLike, learnMatch, listSegments } from './url-shape.js';
import { spread, type Visits } from './visits.js';

/** How many of a page's groups may turn out to lead elsewhere. */
const MAX_TRIED = 3;
const MAX_MODELS = 20;

/** Tells which links lead to pages like the examples, and remembers where on a page such links stand. */
export class ItemLinks {
  /** The examples, and all the links that were taken for their like. */
  readonly urls: Set<string>;
  readonly #examples: Set<string>;
  readonly #models: string[];
  readonly #triedPlaces = new Set<string>();
  /** Where links led to pages of another kind. */
  readonly #otherPlaces = new Set<string>();
  readonly #places = new Set<string>();
  readonly #groups = new Map<LoadedPage, LinkGroup[]>();

  constructor(
    private readonly visits: Visits,
    readonly examples: LoadedPage[],
    /** The examples' URLs, as a link would have them. */
    models: string[],
  ) {
    this.#models = [...models];
    this.urls = new Set(models);
    this.#examples = new Set(models.map(identify));
  }

  /** Finds the fewest groups that hold the page's links to items. Gives their URLs. */
  async examine(page: LoadedPage): Promise<string[]> {
    await this.#learnOtherAddress(page);
    const groups: LinkGroup[] = [];
    const covered = new Set<string>();
    const seen = new Set<string>();
    // What one group turns out to hold may show another to be alike, so the candidates are listed anew.
    for (let left = MAX_TRIED; left; ) {
      const group = this.#listCandidates(page).find(({ place }) => !seen.has(place));
      if (!group) break;
      seen.add(group.place);
      // A sidebar's "latest posts" adds nothing to the list beside it.
      if (group.urls.every((url) => covered.has(url))) continue;
      if (groups.length && (group.isInFrame || this.#otherPlaces.has(group.place))) continue;
      if (!(await this.#leadsToItems(group, page))) {
        this.#otherPlaces.add(group.place);
        left--;
        continue;
      }
      groups.push(group);
      for (const url of group.urls) covered.add(url);
      if (this.#models.length < MAX_MODELS) this.#models.push(...spread(group.urls, MAX_TRIED));
    }
    this.#groups.set(page, groups);
    for (const url of covered) this.urls.add(url);
    return [...covered];
  }

  /** The links to items on a page. One that was not examined is judged by the places that are known. */
  on(page: LoadedPage): PageLink[] {
    const groups = this.#groups.get(page) ?? this.#listCandidates(page).filter(({ place }) => this.#places.has(place));
    return groups.flatMap(({ links }) => links);
  }

  /** Whether the page has them in its content, and not only in a menu or a sidebar. */
  areListedOn(page: LoadedPage): boolean {
    return !!this.#groups.get(page)?.some(({ isInFrame }) => !isInFrame);
  }

  /** Whether two pages list them in the same place, as the categories of one template do. */
  areListedAlike(page: LoadedPage, other: LoadedPage): boolean {
    const places = new Set(this.#groups.get(other)?.map(({ place }) => place));
    return !!this.#groups.get(page)?.some(({ place, isInFrame }) => !isInFrame && places.has(place));
  }

  /** Takes back the verdict on a page's links in one place, since one of them has led to a list. */
  disown(page: LoadedPage, place: string): void {
    const kept = this.#groups.get(page)?.filter((group) => group.place !== place);
    if (kept) this.#groups.set(page, kept);
  }

  isExample(url: string): boolean {
    return this.#examples.has(identify(url));
  }

  /** A list may link to /collections/desk/products/oak-lamp or /go/7, where the example is /products/oak-lamp. */
  async #learnOtherAddress(page: LoadedPage): Promise<void> {
    const group = !this.#listCandidates(page).some(({ isInFrame }) => !isInFrame) && findList(page);
    if (!group || this.#triedPlaces.has(group.place)) return;
    this.#triedPlaces.add(group.place);
    const sample = await this.visits.visit(group.urls[0] as string, this.examples[0]?.mode ?? page.mode);
    const canonical = sample && URL.parse(sample.$('link[rel=canonical]').attr('href') ?? '', sample.url)?.href;
    if (!canonical) return;
    const endsLike = (model: string): boolean =>
      listSegments(model).length > 1 &&
      listSegments(sample.url).some((_, at, all) =>
        isShapedLike(new URL(`/${all.slice(at).join('/')}`, model).href, [model]),
      );
    if (
      (isShapedLike(canonical, this.#models) || this.#models.some(endsLike)) &&
      isBuiltLike(sample, this.examples, page)
    ) {
      this.#models.push(...spread(group.urls, MAX_TRIED));
      this.#places.add(group.place);
    }
  }

  #listCandidates(page: LoadedPage): LinkGroup[] {
    const paging = new Set(findPagingLinks(page).map(({ element }) => element));
    const rate = (group: LinkGroup): number =>
      rateAsList(group) * (group.urls.some((url) => this.isExample(url)) ? 4 : 1);
    return groupLinks(page)
      .flatMap((group) => {
        const own = group.links.filter(({ element, url }) => !paging.has(element) || this.isExample(url));
        const links = this.#keepItems(own, group.place);
        return links.length ? { ...group, links, urls: [...new Set(links.map(({ url }) => url))] } : [];
      })
      .sort((a, b) => rate(b) - rate(a));
  }

  /** A few examples may happen to share a section, as in /lamps/oak and /lamps/ash. The rows beside them need not. */
  #keepItems(links: PageLink[], place: string): PageLink[] {
    const alike = new Set(links.filter(({ url }) => this.isExample(url) || isShapedLike(url, this.#models)));
    if (!alike.size && !this.#places.has(place)) return [];
    // But /issues/7 and /pulls/8 are numbered within their kinds.
    if (this.#models.every((url) => /^\d+$/.test(listSegments(url).at(-1) ?? '') || new URL(url).search))
      return [...alike];
    const depths = this.#models.map((url) => listSegments(url).length);
    const isDeepEnough = (url: string): boolean => listSegments(url).length >= Math.min(...depths);
    const isNamed = this.#models.every((url) => /\/(p|products?|items?|dp|posts?|articles?)\//.test(url));
    return links.filter((link) => alike.has(link) || (!isNamed && isDeepEnough(link.url)));
  }

  async #leadsToItems({ place, urls, isInFrame }: LinkGroup, page: LoadedPage): Promise<boolean> {
    const isPlain = isDistinctive(learnMatch(this.#models, [])) && urls.every((url) => isShapedLike(url, this.#models));
    if (urls.some((url) => this.isExample(url)) || (isPlain && this.#places.has(place))) {
      this.#places.add(place);
      return true;
    }
    if (isInFrame && !isPlain) return false;
    const sample = await this.visits.visit(urls[0] as string, this.examples[0]?.mode ?? page.mode);
    const verdict = sample ? isBuiltLike(sample, this.examples, page) : isPlain;
    if (verdict) this.#places.add(place);
    return verdict;
  }
}
