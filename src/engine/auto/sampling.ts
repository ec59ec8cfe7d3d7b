import { isDeepStrictEqual } from 'node:util';
import type { Call } from '../../fetch/browser/page/capture.js';
import type { Trip } from '../../fetch/fetch-context.js';
import type { Fetcher } from '../../fetch/fetcher.js';
import { markUnderway } from '../../fetch/permit.js';
import { succeedsWithin } from '../../util/async.js';
import type { Attempt } from '../attempt.js';
import type { Done } from '../page/handle-page.js';
import { requestOf } from '../stored-request.js';
import { learn, predict, type Sample, scriptsOwn } from './api-template.js';
import { sameResult } from './comparison.js';
import { type Finding, isCheap, judged, type Trial, UNKNOWN } from './decision.js';
import type { Findings } from './mode-decisions.js';
import { renderQueue } from './queues.js';
import { tryCheaply } from './strategies.js';

const MAX_SAMPLES = 24;

export interface Study {
  attempt: Attempt;
  fetcher: Fetcher;
  findings: Findings;
  subject: string;
}

/** Tries the cheap way on a page that has just been rendered, and tells the cluster what that shows. */
export async function study(on: Study, rendered: Done, trip: Trip): Promise<void> {
  const { attempt, findings, subject } = on;
  const finding = await findings.get(subject);
  if (finding.way === 'browser') return;
  const { url } = requestOf(attempt.lease);
  const made = trip.exchanges?.map(({ call }) => scriptsOwn(call));
  // A file or an error page makes no calls.
  if (trip.route.capture && !made?.length) return;
  const calls = made && finding.api && predict(finding.api, url);
  const foreseen = isDeepStrictEqual(calls, made);
  if (made && !foreseen && !(calls && isCheap(finding))) return relearn(on, { url, calls: made }, finding);

  const unchecked = isCheap(finding) ? await findings.unchecked(subject, '') : undefined;
  const trial = await tryAlso(on, trip, calls);
  if ('failure' in trial && !foreseen && made) {
    // The API has changed, or its token has.
    await findings.keepSamples(
      subject,
      (await findings.samples(subject)).map(({ url }) => ({ url })),
    );
    return change(on, (now) => (isCheap(now) ? UNKNOWN : now));
  }
  await change(on, (now) => judged(now, made ? 'api' : 'http', rendered, trial));
  if (!unchecked) return;
  trip.count('auto/checked');
  if ('parcel' in trial && sameResult(rendered, trial.parcel)) await unchecked.forget();
}

/** Queues the pages since the last good check again, for the browser. Whoever sees that it is due does it. */
export async function redo({ attempt: { task, stats }, findings, subject }: Study, route: string): Promise<void> {
  const { entries, forget } = await findings.unchecked(subject, renderQueue(route));
  await task.frontier.add({ entries });
  await forget();
  const [before] = await findings.update(subject, (finding) => ({ ...finding, redo: undefined }));
  if (before.redo) Object.assign(stats, { 'auto/mismatch': 1, 'auto/redone': entries.length });
}

/** The rendered result is in hand, so nothing that the trial does may cost it: neither its time nor its stats. */
async function tryAlso({ attempt, fetcher }: Study, trip: Trip, calls: Call[] | undefined): Promise<Trial> {
  const ms = (trip.deadline - Date.now()) / 2;
  const control = new AbortController();
  const abort = (error: Error): never => {
    control.abort(error);
    throw error;
  };
  const count: Trip['count'] = (stat, amount) => {
    if (stat.startsWith('downloader/')) trip.count(stat, amount);
  };
  const plan = { ...trip, signal: control.signal, deadline: Date.now() + ms, abort, count, spool: undefined };
  let trial: Trial | undefined;
  const trying = async (): Promise<void> => {
    trial = await tryCheaply(attempt, plan, fetcher, calls);
  };
  markUnderway(control.signal);
  await succeedsWithin(ms, trying());
  control.abort();
  return trial ?? { failure: 'it takes too long' };
}

async function relearn(on: Study, sample: Sample, finding: Finding): Promise<void> {
  const { findings, subject } = on;
  await findings.keepSamples(subject, [sample]);
  const samples = await findings.samples(subject);
  if (samples.length < 2) return;
  const api = samples.length <= MAX_SAMPLES ? learn(samples) : undefined;
  if (api) return change(on, (now) => (now.way === 'browser' ? now : { ...now, api }));
  // One odd page does not undo what holds for the others.
  if (isCheap(finding)) return findings.keepSamples(subject, [{ url: sample.url }]);
  const reason = "its API calls don't follow from the page's URL";
  return change(on, (now) => (now.way === 'learning' ? { ...UNKNOWN, way: 'browser', reason } : now));
}

async function change(on: Study, next: (finding: Finding) => Finding): Promise<void> {
  const [before, { way, reason, redo: due }] = await on.findings.update(on.subject, next);
  const [route = '', host] = on.subject.split(' ');
  if (way !== before.way) {
    on.attempt.task.log[due ? 'warn' : 'info']({ route, host }, `auto: ${way}${reason ? `, since ${reason}` : ''}`);
  }
  if (due) await redo(on, route);
}
