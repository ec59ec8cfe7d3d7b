import { isDeepStrictEqual } from 'node:util';
import type { Call } from '../../fetch/browser/page/capture.js';
import type { FetchContext } from '../../fetch/fetch-context.js';
import type { Fetcher } from '../../fetch/fetcher.js';
import type { Done } from '../../frontier/frontier.js';
import { renderQueue } from '../../frontier/queue-names.js';
import { Attempt } from '../attempt.js';
import { learn, predict, type Sample, scriptsOwn } from './api-template.js';
import { sameResult } from './comparison.js';
import { isCheap, judged, type ModeDecision, type Trial, UNKNOWN } from './decision.js';
import type { ModeDecisions } from './mode-decisions.js';
import { tryCheaply } from './strategies.js';

const MAX_SAMPLES = 24;

export interface Study {
  attempt: Attempt;
  fetcher: Fetcher;
  decisions: ModeDecisions;
  subject: string;
}

/** Tries the cheap way on a page that has just been rendered, and tells the cluster what that shows. */
export async function study(on: Study, rendered: Done, context: FetchContext): Promise<void> {
  const { attempt, decisions, subject } = on;
  const decision = await decisions.get(subject);
  if (decision.way === 'browser') return;
  const { url } = attempt.stored;
  const made = context.exchanges?.map(({ call }) => scriptsOwn(call));
  // A file or an error page makes no calls.
  if (context.route.capture && !made?.length) return;
  const calls = made && decision.api && predict(decision.api, url);
  const foreseen = isDeepStrictEqual(calls, made);
  if (made && !foreseen && !(calls && isCheap(decision))) return relearn(on, { url, calls: made }, decision);

  const unchecked = isCheap(decision) ? await decisions.unchecked(subject, '') : undefined;
  const trial = await tryAlso(on, context, calls);
  if ('failure' in trial && !foreseen && made) {
    // The API has changed, or its token has.
    await decisions.keepSamples(
      subject,
      (await decisions.samples(subject)).map(({ url }) => ({ url })),
    );
    return change(on, (now) => (isCheap(now) ? UNKNOWN : now));
  }
  await change(on, (now) => judged(now, made ? 'api' : 'http', rendered, trial));
  if (!unchecked) return;
  context.attempt.count('auto/checked');
  if ('output' in trial && sameResult(rendered, trial.output)) await unchecked.forget();
}

/** Queues the pages since the last good check again, for the browser. Whoever sees that it is due does it. */
export async function redo({ attempt: { task, stats }, decisions, subject }: Study, route: string): Promise<void> {
  const { entries, forget } = await decisions.unchecked(subject, renderQueue(route));
  await task.frontier.add({ entries });
  await forget();
  const [before] = await decisions.update(subject, (decision) => ({ ...decision, redo: undefined }));
  if (before.redo) Object.assign(stats, { 'auto/mismatch': 1, 'auto/redone': entries.length });
}

/** The rendered result is in hand, so nothing that the trial does may cost it: neither its time nor its stats. */
async function tryAlso({ attempt, fetcher }: Study, context: FetchContext, calls: Call[] | undefined): Promise<Trial> {
  const extra = new Attempt(attempt.task, attempt.lease, attempt.stored);
  extra.underway = true;
  const trial = await extra
    .withTimeout((attempt.deadline - Date.now()) / 2, () => tryCheaply(extra, context.route, fetcher, calls))
    .catch(() => ({ failure: 'it takes too long' }));
  extra.cancel();
  for (const [stat, amount] of Object.entries(extra.stats))
    if (stat.startsWith('downloader/')) attempt.count(stat, amount);
  return trial;
}

async function relearn(on: Study, sample: Sample, decision: ModeDecision): Promise<void> {
  const { decisions, subject } = on;
  await decisions.keepSamples(subject, [sample]);
  const samples = await decisions.samples(subject);
  if (samples.length < 2) return;
  const api = samples.length <= MAX_SAMPLES ? learn(samples) : undefined;
  if (api) return change(on, (now) => (now.way === 'browser' ? now : { ...now, api }));
  // One odd page does not undo what holds for the others.
  if (isCheap(decision)) return decisions.keepSamples(subject, [{ url: sample.url }]);
  const reason = "its API calls don't follow from the page's URL";
  return change(on, (now) => (now.way === 'learning' ? { ...UNKNOWN, way: 'browser', reason } : now));
}

async function change(on: Study, next: (decision: ModeDecision) => ModeDecision): Promise<void> {
  const [before, { way, reason, redo: due }] = await on.decisions.update(on.subject, next);
  const [route = '', host] = on.subject.split(' ');
  if (way !== before.way) {
    on.attempt.task.log[due ? 'warn' : 'info']({ route, host }, `auto: ${way}${reason ? `, since ${reason}` : ''}`);
  }
  if (due) await redo(on, route);
}
