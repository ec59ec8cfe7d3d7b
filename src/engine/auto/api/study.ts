import { isDeepStrictEqual } from 'node:util';
import type { Exchange } from '../../../fetch/browser/page/capture.js';
import type { PageOutput } from '../../../frontier/frontier.js';
import type { Trial } from '../decision.js';
import { type ApiTemplates, type CallPlan, planFor } from './plan.js';
import type { Samples } from './samples.js';
import { learn, predict, scriptsOwn } from './template.js';

const MAX_SAMPLES = 24;

/** A rendered page, and what the api way needs in order to learn from it. */
export interface CallStudy {
  url: string;
  exchanges: readonly Exchange[];
  rendered: PageOutput;
  api: ApiTemplates | undefined;
  /** Whether the route goes the api way already. */
  inUse: boolean;
  samples: Samples;
  /** Changes the stored templates. `change` may be called more than once. */
  update(change: (api: ApiTemplates | undefined) => ApiTemplates | undefined): Promise<void>;
  /** Runs the handler on the plan's calls. */
  tryPlan(plan: CallPlan): Promise<Trial>;
}

/** A trial for the route to be judged by, or why its calls can't be learnt. Undefined says nothing of the route. */
export type CallFinding = { trial: Trial } | { refusal: string } | undefined;

/** Learns from the calls that a rendered page made. */
export async function studyCalls(on: CallStudy): Promise<CallFinding> {
  const { url, api, inUse, samples } = on;
  // A file or an error page makes no calls.
  if (!on.exchanges.length) return undefined;
  const sample = { url, calls: on.exchanges.map(({ call }) => scriptsOwn(call)) };
  const foreseen = isDeepStrictEqual(api && predict(api, url), sample.calls);
  const plan = planFor(api, url);
  if (plan && (foreseen || inUse)) {
    const trial = await on.tryPlan(plan);
    if (foreseen || 'output' in trial) return { trial };
    // The API has changed, or its token has.
    await samples.forget(await samples.all());
    await on.update(() => undefined);
    return undefined;
  }
  await samples.keep(sample);
  const all = await samples.all();
  if (all.length < 2) return undefined;
  const learnt = all.length <= MAX_SAMPLES ? learn(all) : undefined;
  if (learnt) await on.update(() => learnt);
  else if (inUse) await samples.forget([sample]);
  else return { refusal: "its API calls don't follow from the page's URL" };
  return undefined;
}
