import type { NavigationStyle } from '../fetch/browser/app/navigate-script.js';
import type { PageOutput } from '../frontier/frontier.js';
import { closesEveryWay } from '../spider/conflicts.js';
import type { ResolvedRoute, Settings } from '../spider/spider.js';
import type { ApiTemplates } from './api/shapes.js';

/** A way, or a template of the api way, is used once so many samples have agreed with it. */
export const AGREEMENTS = 3;

/** From the fastest to the slowest. */
export type Way = 'http' | 'api' | 'app' | 'browser';

/** Why a faster way can't be taken. `hint` completes "To go faster,". */
export interface Obstacle {
  reason: string;
  hint?: string;
}

export const USES_PAGE: Obstacle = { reason: 'its handler uses page', hint: 'read $ in place of page' };

/** What the cluster knows of one route on one host. This is a stored format: only add to it. */
export interface ModeDecision {
  way: 'learning' | Way;
  /** Why it takes no faster way, and what would change that. */
  reason?: string;
  hint?: string;
  agreed: number;
  missed: number;
  /** What every rendered sample filled. */
  always?: string[];
  /** What some sample had only when rendered. */
  scripted: string[];
  /** By the hash of each script that a sample had: whether plain HTTP gave the same result for that sample. */
  scripts?: Record<string, boolean>;
  /** For each sample that has agreed with plain HTTP: the hashes of the calls whose answers it read. */
  readCalls?: string[][];
  api?: ApiTemplates;
  /** Set while it navigates inside the app, or is learning to. */
  app?: NavigationStyle;
  /** Of the spider that it was learned with. */
  version?: string;
  /** The way that was in use gave a wrong result, so no guess that still waits is released. */
  wasWrong?: boolean;
}

export const UNKNOWN: ModeDecision = { way: 'learning', agreed: 0, missed: 0, scripted: [] };

/**
 * What a faster way gave: a result, or why there was none. With an `obstacle`, no other page would do better. A page
 * that is `unlikeSamples` is worth sampling. `scripts` are the hashes of those that a browser would have run.
 */
export type Trial<Output = PageOutput> =
  { output: Output; scripts?: string[] } | { failure: string; obstacle?: Obstacle; unlikeSamples?: boolean };

export function blockedBy(obstacle: Obstacle): Trial<never> {
  return { failure: obstacle.reason, obstacle };
}

/** Whether a route's pages may go a faster way at all, and so are sampled. */
export function hasFasterWay(route: ResolvedRoute, spider: Settings): boolean {
  return route.mode === 'auto' && !closesEveryWay(spider, route);
}
