import type { Call, Exchange } from '../../../fetch/browser/page/capture.js';
import { type ApiTemplate, predict, scriptsOwn } from './template.js';

/** What is known of a route's calls on one host. It is stored, and read only in this folder. */
export type ApiTemplates = ApiTemplate;

/** Gives a page's next call from those answered so far, or undefined after the last. It may throw `Unforeseen`. */
export type CallPlan = (answered: readonly Exchange[]) => Call | undefined;

/** The page is unlike the samples, so it is to be rendered and studied. */
export class Unforeseen extends Error {}

/** The plan for a page, if its URL has a confirmed shape. */
export function planFor(api: ApiTemplates | undefined, url: string): CallPlan | undefined {
  const calls = api && predict(api, url);
  return calls && ((answered) => calls[answered.length]);
}

/** The plan that repeats a rendered page's calls. */
export function replayOf(exchanges: readonly Exchange[]): CallPlan {
  const calls = exchanges.map(({ call }) => scriptsOwn(call));
  return (answered) => calls[answered.length];
}
