import { tallyName } from '../../engine/tally.js';
import type { Task } from '../../engine/task.js';
import type { Status } from '../../frontier/frontier.js';
import type { Warning } from '../../frontier/review.js';
import type { Checks } from '../../spider/settings/monitoring.js';
import { type Baseline, lowerBound, merged, type Ratio } from './baseline.js';
import { type Examples, LINK_TYPE, readExamples } from './examples.js';
import { Explainer } from './explain.js';
import {
  FEW_PAGES,
  hasFallen,
  isExpected,
  isOptional,
  type Kind,
  type Measure,
  newMisses,
  nextRatio,
  takeMeasures,
  toShare,
  withSmallRuns,
} from './measures.js';
import { type OutageFacts, OutageSigns } from './outage-signs.js';
import { countListed, type RouteTally } from './tally.js';

interface RouteFacts extends OutageFacts {
  /** A hash of the spider's code and params. */
  version: string;
  examples: Examples;
  checks: Checks;
}

export async function reviewRoute(
  { kv, spider, version }: Task,
  tally: RouteTally,
  baseline: Baseline,
  status: Status,
  commonestError?: string,
): Promise<RouteReview> {
  const [list, examples] = [!!spider.routes.get(tally.route)?.list, await readExamples(kv, tally.route)];
  const { checks = {} } = spider.settings;
  const [failures, isFresh] = [countListed(status), status.freshRun === status.run];
  return new RouteReview(tally, baseline, { list, version, examples, failures, isFresh, commonestError, checks });
}

/** Compares what one route gave in a run with what it usually gives. */
export class RouteReview {
  readonly warnings: Warning[];
  /** Those of the warnings that make the run broken. */
  readonly collapses: Warning[];
  readonly explainer: Explainer;
  /** Whether its pages gave what they usually do. */
  readonly sound: boolean;
  readonly #outage: OutageSigns;
  readonly #measures: Measure[];
  readonly #fallen: Measure[];
  /** What the spider's new code no longer asks for. */
  readonly #dropped: Measure[];

  constructor(
    readonly tally: RouteTally,
    private readonly baseline: Baseline,
    private readonly facts: RouteFacts,
  ) {
    this.#outage = new OutageSigns(tally, baseline, facts);
    this.#measures = takeMeasures(tally, baseline);
    this.explainer = new Explainer(tally, this.#measures, facts.examples);
    const size = { list: facts.list, pages: tally.get('pages'), mostPages: baseline.mostPages[tally.route] ?? 0 };
    const fallen = this.#measures.filter(
      (measure) =>
        !baseline.optional?.[measure.name] &&
        (hasFallen(withSmallRuns(measure, baseline), size) || tally.get('streak', measure.kind, ...measure.subjects)),
    );
    this.#dropped = this.#sameCode ? [] : fallen.filter((measure) => this.#isDropped(measure));
    this.#fallen = fallen.filter((measure) => !this.#dropped.includes(measure));
    const byField = new Map<string, Warning>();
    const ordinary = new Set<Warning>();
    for (const measure of this.#fallen) {
      const subject = JSON.stringify(measure.kind === 'links' ? [LINK_TYPE, ...measure.subjects] : measure.subjects);
      if (byField.has(subject)) continue;
      const warning = this.explainer.explain(measure);
      byField.set(subject, warning);
      if (this.#mayBeOrdinary(measure)) ordinary.add(warning);
    }
    const ofPages = [...byField.values(), ...this.#moves(new Set(byField.keys()))];
    if (!ofPages.length) ofPages.push(...this.#outage.findNotices());
    this.sound = !ofPages.length;
    const failures = this.#outage.findFailures();
    this.warnings = [...ofPages, ...failures, ...this.#skipped()];
    const isTolerated = toShare(this.#outage.failedRatio()) <= (facts.checks.maxFailedShare ?? 0);
    this.collapses = [...ofPages.filter((warning) => !ordinary.has(warning)), ...(isTolerated ? [] : failures)];
  }

  /** Whether some of the run's pages are enough to show that nothing which the route usually gives has collapsed. */
  isConfirmedBy(pages: RouteTally): boolean {
    const expected = takeMeasures(pages, this.baseline).filter(
      (measure) =>
        measure.kind !== 'links' &&
        isExpected(measure, this.baseline) &&
        !this.#dropped.some(({ name }) => name === measure.name),
    );
    return expected.length > 0 && expected.every(({ now, usual = now }) => lowerBound(now) >= toShare(usual) / 2);
  }

  /** Takes a run that has passed into `next`. One that was `released` is taken as it is, whatever was usual. */
  learn(next: Baseline, released: boolean): void {
    const { tally, baseline } = this;
    const { route } = tally;
    const put = (name: string, ratio: Ratio | undefined): void => {
      if (ratio) next.shares[name] = ratio;
      else delete next.shares[name];
    };
    for (const measure of this.#measures) {
      const { name, now } = measure;
      const fell = this.#fallen.includes(measure);
      const isOpen = !now[0] && !released && isExpected(measure, baseline) && !this.#mayBeOrdinary(measure);
      delete next.lackedBy?.[name];
      if (this.#dropped.includes(measure) || (fell && (released || this.#mayHaveShrunk(measure))))
        put(name, now[0] ? now : undefined);
      else if (isOpen) next.lackedBy = { ...next.lackedBy, [name]: withSmallRuns(measure, baseline).now[1] };
      else put(name, nextRatio(measure, route, baseline, this.#sameCode));
      if (this.#sameCode && isOptional(measure, route, baseline, this.facts.list))
        next.optional = { ...next.optional, [name]: true };
      else delete next.optional?.[name];
    }
    for (const metric of ['pages', 'items'] as const) {
      for (const { subjects, count } of tally.rows(metric)) {
        const name = tallyName(route, metric, ...subjects);
        put(name, merged(baseline.shares[name] ?? [0, 0], [count, count]));
      }
    }
    this.#outage.learn(next);
    next.mostPages[route] = Math.max(baseline.mostPages[route] ?? 0, tally.get('pages'));
    if (tally.get('pages')) next.versions[route] = this.facts.version;
  }

  get #sameCode(): boolean {
    return this.baseline.versions[this.tally.route] === this.facts.version;
  }

  /** A fall that is worth a warning, but is no sign that the run is broken. */
  #mayBeOrdinary(measure: Measure): boolean {
    const { kind, subjects, now } = measure;
    const [pages, lacking] = [this.tally.get('pages'), this.tally.get('lacking')];
    const areSoldOut = kind !== 'links' && pages <= FEW_PAGES && lacking >= now[1] - now[0] && !this.tally.get('alike');
    const leastFilled = kind === 'filled' ? this.facts.checks.filled?.[subjects[1] ?? ''] : undefined;
    return areSoldOut || toShare(now) >= (leastFilled ?? Number.POSITIVE_INFINITY) || this.#mayHaveShrunk(measure);
  }

  /** A list that has no next page any more, and shows no link to the one that it had. */
  #mayHaveShrunk({ kind, subjects: [target = ''] }: Measure): boolean {
    return kind === 'links' && target === this.tally.route && !this.explainer.findRelocation(LINK_TYPE, target);
  }

  /** It is absent, where a selector that fails leaves an empty value or a miss. */
  #isDropped({ kind, subjects, now }: Measure): boolean {
    const isAbsent = kind === 'filled' ? !this.tally.get('empty', ...subjects) : kind === 'links' || kind === 'gave';
    return isAbsent && now[0] === 0 && !newMisses(this.#measures, 1).length;
  }

  /** Fields whose earlier values are elsewhere on nearly all the pages that could be compared. */
  #moves(warned: Set<string>): Warning[] {
    return this.tally.rows('sampled').flatMap(({ subjects }) => {
      const [type = '', field = ''] = subjects;
      const relocation = this.explainer.findRelocation(type, field);
      if (!relocation || warned.has(JSON.stringify(subjects)) || warned.has(JSON.stringify([type]))) return [];
      const mayBeAbsent = (kind: Kind): unknown =>
        this.baseline.optional?.[tallyName(this.tally.route, kind, type, field)];
      if (mayBeAbsent('filled') || (mayBeAbsent('numeric') && mayBeAbsent('varied'))) return [];
      const isSure = toShare(relocation.pages) >= 0.8 && relocation.pages[0] >= Math.min(3, this.tally.get('pages'));
      // New code may give a value in a new form. A selector that misses is another matter.
      const isMeant = !this.#sameCode && !newMisses(this.#measures, 0).length;
      return isSure && !isMeant ? this.explainer.explainMove(type, field, relocation) : [];
    });
  }

  #skipped(): Warning[] {
    const { route } = this.tally;
    const pages = this.tally.get('live');
    const message = `route "${route}" needs the live page, so ${pages} of its pages were not reparsed; "rerun --fresh" fetches them again`;
    return pages ? [{ check: 'reparse', route, message }] : [];
  }
}
