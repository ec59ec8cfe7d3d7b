import type { PageOutput } from '../../frontier/frontier.js';
import type { ApiTemplates } from './api/plan.js';
import { filledIn, sameResult } from './comparison.js';

const AGREEMENTS = 3;
const MISSES_AT_FIRST = 4;
const MAX_MISSES = 12;

/** What the cluster knows of one route on one host. This is a stored format: only add to it. */
export interface ModeDecision {
  way: 'learning' | 'http' | 'api' | 'browser';
  /** Why it is in the browser. */
  reason?: string;
  agreed: number;
  missed: number;
  /** What every rendered sample filled. */
  always?: string[];
  /** What some sample had only when rendered. */
  scripted: string[];
  api?: ApiTemplates;
  /** The pages since the last good check have yet to be queued again. */
  redo?: boolean;
}

export const UNKNOWN: ModeDecision = { way: 'learning', agreed: 0, missed: 0, scripted: [] };

/**
 * What the cheap way gave: a result, or why there was none. `never` means that no other page would do better, and
 * `unforeseen` that the page is unlike the samples and is worth studying.
 */
export type Trial<Output = PageOutput> =
  { output: Output } | { failure: string; never?: boolean; unforeseen?: boolean };

export function isCheap({ way }: ModeDecision): boolean {
  return way === 'http' || way === 'api';
}

/** What a cheap result lacks to be trusted, if anything. */
export function lackOf({ always = [], scripted }: ModeDecision, cheap: PageOutput): string | undefined {
  const filled = filledIn(cheap);
  if (!filled.length) return 'it yields nothing';
  const empty = [...always, ...scripted].find((field) => !filled.includes(field));
  return empty && `it leaves ${empty} empty`;
}

/** The finding after a page was tried both ways. */
export function judged(decision: ModeDecision, way: 'http' | 'api', rendered: PageOutput, trial: Trial): ModeDecision {
  const inBrowser = (reason: string, redo?: boolean): ModeDecision => ({ ...UNKNOWN, way: 'browser', reason, redo });
  const cheaply = way === 'api' ? 'calling its API' : 'plain HTTP';
  if (decision.way === 'browser') return decision;
  if (isCheap(decision)) {
    const wrong = 'output' in trial && !lackOf(decision, trial.output) && !sameResult(rendered, trial.output);
    return wrong ? inBrowser(`a spot check found that ${cheaply} gives another result`, true) : decision;
  }
  if ('never' in trial && trial.never) return inBrowser(trial.failure);
  const filled = filledIn(rendered);
  if (!filled.length) return decision;
  const always = decision.always?.filter((field) => filled.includes(field)) ?? filled;
  const got = 'output' in trial ? filledIn(trial.output) : [];
  const lacking = filled.filter((field) => !got.includes(field));
  if ('output' in trial && !lacking.length) {
    if (!sameResult(rendered, trial.output)) return inBrowser(`${cheaply} gives another result`);
    return {
      ...decision,
      always,
      agreed: decision.agreed + 1,
      way: decision.agreed + 1 >= AGREEMENTS ? way : 'learning',
    };
  }
  const missed = decision.missed + 1;
  if (missed >= (decision.agreed ? MAX_MISSES : MISSES_AT_FIRST)) {
    return inBrowser(`${cheaply} does not do: ${'failure' in trial ? trial.failure : `it leaves ${lacking[0]} empty`}`);
  }
  const scripted = got.length ? [...new Set([...decision.scripted, ...lacking])] : decision.scripted;
  return { ...decision, always, missed, scripted };
}
