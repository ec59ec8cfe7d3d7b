import type { TaskKv } from '../../store/task-kv.js';

const NAMESPACE = 'review';
const KEY = 'baseline';
/** A ratio stands for about this many of the latest pages or items. */
const MEMORY = 200;

/** How many had something, of how many. */
export type Ratio = [hits: number, total: number];

/** What is usual for a task. This is a stored format: only add to it. */
export interface Baseline {
  /** By `tallyName`. */
  shares: Record<string, Ratio>;
  /** The shares that have been low, so that they may be again, as when a sale ends. By `tallyName`. */
  optional?: Record<string, true>;
  /** By `tallyName`: how many pages or items in a row have lacked what is usual, in runs too small to be judged. */
  lackedBy?: Record<string, number>;
  /** The most pages that each route has had in a run. */
  mostPages: Record<string, number>;
  /** A hash of the code and params that each route last ran with. */
  versions: Record<string, string>;
  /** The last run that passed its checks, and the items that its handlers emitted. */
  passed?: { run: number; items: number };
  /** The task's count of list pages that `stopEarly` and `adaptive` left out. */
  listsLeftOut?: number;
  /** Its count of links that were not queued, since their pages were known. */
  linksLeftOut?: number;
  /** When the last run that was reviewed began. */
  startedAt?: number;
  /** By "<route> <URL>": how many gone or moved pages led there, when any last did. */
  landings?: Record<string, number>;
  /** The last run was released with failed pages, so if those were doubted, they have really left. */
  believesDepartures?: boolean;
}

/** A run may be reviewed again, after a crash, `retry` or `release`. So the baseline that it began with is kept too. */
interface Stored {
  run: number;
  before: Baseline;
  after: Baseline;
}

export async function readBaseline(kv: TaskKv, run: number): Promise<Baseline> {
  const [json] = await kv.get(NAMESPACE, [KEY]);
  if (json === undefined) return { shares: {}, mostPages: {}, versions: {} };
  const stored: Stored = JSON.parse(json);
  return stored.run === run ? stored.before : stored.after;
}

export function writeBaseline(kv: TaskKv, stored: Stored): Promise<void> {
  return kv.set(NAMESPACE, { [KEY]: JSON.stringify(stored) });
}

/** A run of three new pages barely changes what is usual, and a run of thousands replaces it. */
export function merged([hitsBefore, totalBefore]: Ratio, [hits, total]: Ratio): Ratio {
  const weight = Math.min(1, Math.max(0, MEMORY - total) / (totalBefore || 1));
  return [hitsBefore * weight + hits, totalBefore * weight + total];
}

/** The least share that may be behind a ratio. This is Wilson's bound, which errs about once in 5,000 times. */
export function lowerBound([hits, total]: Ratio): number {
  const zSquared = 12.5;
  const spread = Math.sqrt(zSquared * ((hits * (total - hits)) / total + zSquared / 4));
  return (hits + zSquared / 2 - spread) / (total + zSquared);
}

/** How likely it is, by chance alone, to see as few hits as `now`. This is the beta-binomial with Jeffreys' prior. */
export function lowerTail(now: Ratio, usual: Ratio): number {
  const [[hits, total], [usualHits, usualTotal]] = [scaled(now), scaled(usual)];
  const [alpha, beta] = [usualHits + 0.5, usualTotal - usualHits + 0.5];
  let chance = 1;
  for (let drawn = 0; drawn < total; drawn++) chance *= (beta + drawn) / (alpha + beta + drawn);
  let sum = chance;
  for (let k = 0; k < hits; k++) {
    chance *= ((total - k) * (alpha + k)) / ((k + 1) * (beta + total - k - 1));
    sum += chance;
  }
  return sum;
}

function scaled([hits, total]: Ratio): Ratio {
  return total > MEMORY ? [Math.round((hits * MEMORY) / total), MEMORY] : [hits, total];
}
