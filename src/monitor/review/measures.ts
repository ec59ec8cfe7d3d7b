import { tallyName } from '../../engine/tally.js';
import { type Baseline, lowerTail, merged, type Ratio } from './baseline.js';
import type { RouteTally } from './tally.js';

const KINDS = ['gave', 'links', 'filled', 'numeric', 'varied', 'missed'] as const;
export type Kind = (typeof KINDS)[number];

/** Something that was there less often than this is optional, and may well be absent for a whole run. */
export const USUAL = 0.8;
const USUALLY_VARIED = 0.9;
/** So few pages may all lack something, as when they have sold out or come from one supplier. */
export const FEW_PAGES = 4;
const MAX_CHANCE = 2e-4;

/** A ratio of a route's pages or items, in this run and as it usually is. */
export interface Measure {
  name: string;
  kind: Kind;
  subjects: string[];
  now: Ratio;
  usual: Ratio | undefined;
}

export const toShare = ([hits, total]: Ratio): number => hits / total;

/** All that this run or the baseline has of a route, and that this run had a chance to show. */
export function takeMeasures(tally: RouteTally, baseline: Baseline): Measure[] {
  const counted = KINDS.flatMap((kind) =>
    tally.rows(kind === 'varied' ? 'filled' : kind).map(({ subjects }) => tallyName(tally.route, kind, ...subjects)),
  );
  return [...new Set([...counted, ...Object.keys(baseline.shares)])].flatMap((name) => {
    const [route, kind, ...subjects]: [string, Kind, ...string[]] = JSON.parse(name);
    const now = route === tally.route && KINDS.includes(kind) ? countRatio(tally, kind, subjects) : undefined;
    return now?.[1] ? { name, kind, subjects, now, usual: baseline.shares[name] } : [];
  });
}

function countRatio(tally: RouteTally, kind: Kind, subjects: string[]): Ratio {
  const filled = tally.get('filled', ...subjects);
  if (kind === 'filled') return [filled, tally.get('items', subjects[0] ?? '')];
  if (kind === 'numeric') return [tally.get(kind, ...subjects), filled];
  if (kind !== 'varied') return [tally.get(kind, ...subjects), tally.get('pages')];
  const compared = filled - tally.get('uncompared', ...subjects);
  return [compared - tally.get('repeated', ...subjects), compared];
}

/** What is known of the route that a measure belongs to. */
interface RouteSize {
  list: boolean;
  pages: number;
  mostPages: number;
}

/** Whether a route's pages or items have something so often that its loss would be news. */
export function isExpected(
  { name, kind, usual }: Pick<Measure, 'name' | 'kind' | 'usual'>,
  { optional }: Baseline,
): boolean {
  if (!usual || kind === 'missed' || !KINDS.includes(kind) || optional?.[name]) return false;
  return toShare(usual) >= (kind === 'varied' ? USUALLY_VARIED : USUAL);
}

/** Whether something that the route used to give has become much rarer, beyond what chance explains. */
export function hasFallen({ kind, now, usual }: Measure, { list, pages, mostPages }: RouteSize): boolean {
  if (!usual || kind === 'missed') return false;
  const [hits, total] = now;
  const share = toShare(usual);
  // A few new items may well have one price, or one brand.
  if (kind === 'varied') return hits === 0 && total >= 8 && usual[1] >= 8 && share >= USUALLY_VARIED;
  // Every run reads the same lists, so chance plays no part.
  if (list && hits === 0 && (kind === 'links' || kind === 'gave')) return share >= 0.7 || share * total >= 2;
  if (share < USUAL || toShare(now) >= share / 2) return false;
  // A small site can't show much, but it can show that what was always there is now nowhere.
  const enough = total >= (usual[1] >= 20 ? 2 : 3) || pages >= mostPages;
  return (share === 1 && hits === 0 && enough) || (total > FEW_PAGES && lowerTail(now, usual) < MAX_CHANCE);
}

/** Pushes may start a run for each page, and one page shows nothing. So small runs that lose a thing add up. */
export function withSmallRuns(measure: Measure, { lackedBy }: Baseline): Measure {
  const [hits, total] = measure.now;
  return hits ? measure : { ...measure, now: [0, total + (lackedBy?.[measure.name] ?? 0)] };
}

/** Whether it was rare or absent before this run. A list's links never count, since a list may grow a next page. */
export function isOptional(
  { name, kind, subjects, usual }: Measure,
  route: string,
  baseline: Baseline,
  list: boolean,
): boolean {
  if (kind === 'missed' || (kind === 'links' && list)) return false;
  if (usual) return !!baseline.optional?.[name] || toShare(usual) < 0.5;
  if (kind === 'numeric') return tallyName(route, 'filled', ...subjects) in baseline.shares;
  return kind === 'filled' && tallyName(route, 'items', subjects[0] ?? '') in baseline.shares;
}

/** A selector that used to match, and now misses on at least as many pages as lost something. */
export function newMisses(measures: Measure[], lostShare: number): Measure[] {
  return measures.filter(({ kind, now, usual }) => {
    const rise = toShare(now) - (usual ? toShare(usual) : 0);
    return kind === 'missed' && rise > 0.2 && rise >= lostShare / 2;
  });
}

/**
 * The ratio that the next run is compared with, or nothing to forget it. What is seen for the first time was absent
 * from the earlier pages, unless the spider has changed since.
 */
export function nextRatio(measure: Measure, route: string, baseline: Baseline, sameCode: boolean): Ratio | undefined {
  const { kind, subjects, now, usual } = measure;
  const whole = kind === 'filled' ? tallyName(route, 'items', subjects[0] ?? '') : tallyName(route, 'pages');
  const wasAbsent = sameCode && kind !== 'numeric' && kind !== 'varied';
  const next = merged(usual ?? [0, wasAbsent ? (baseline.shares[whole]?.[1] ?? 0) : 0], now);
  return next[0] >= 0.5 || kind === 'numeric' || kind === 'varied' ? next : undefined;
}
