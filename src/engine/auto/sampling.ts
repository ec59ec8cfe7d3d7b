import type { FetchContext } from '../../fetch/fetch-context.js';
import type { Fetcher } from '../../fetch/fetcher.js';
import type { Done } from '../../frontier/frontier.js';
import { renderQueue } from '../../frontier/queue-names.js';
import { Attempt } from '../attempt.js';
import type { CallPlan } from './api/plan.js';
import { type CallFinding, studyCalls } from './api/study.js';
import { sameResult } from './comparison.js';
import { isCheap, judged, type ModeDecision, type Trial, UNKNOWN } from './decision.js';
import type { ModeDecisions } from './mode-decisions.js';
import { tryCheaply } from './strategies.js';

export interface Study {
  attempt: Attempt;
  fetcher: Fetcher;
  decisions: ModeDecisions;
  subject: string;
}

/** Tries the cheap way on a page that has just been rendered, and tells the cluster what that shows. */
export async function study(on: Study, rendered: Done, context: FetchContext): Promise<void> {
  const { decisions, subject } = on;
  const decision = await decisions.get(subject);
  if (decision.way === 'browser') return;
  const unchecked = isCheap(decision) ? await decisions.unchecked(subject, '') : undefined;
  const way = context.route.capture ? 'api' : 'http';
  const finding =
    way === 'api' ? await studyApi(on, decision, rendered, context) : { trial: await tryAlso(on, context) };
  if (!finding) return;
  if ('refusal' in finding) {
    return change(on, (now) =>
      now.way === 'learning' ? { ...UNKNOWN, way: 'browser', reason: finding.refusal } : now,
    );
  }
  const { trial } = finding;
  await change(on, (now) => judged(now, way, rendered, trial));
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
async function tryAlso({ attempt, fetcher }: Study, context: FetchContext, plan?: CallPlan): Promise<Trial> {
  const extra = new Attempt(attempt.task, attempt.lease, attempt.stored);
  extra.underway = true;
  const trial = await extra
    .withTimeout((attempt.deadline - Date.now()) / 2, () => tryCheaply(extra, context.route, fetcher, plan))
    .catch(() => ({ failure: 'it takes too long' }));
  extra.cancel();
  for (const [stat, amount] of Object.entries(extra.stats))
    if (stat.startsWith('downloader/')) attempt.count(stat, amount);
  return trial;
}

function studyApi(on: Study, decision: ModeDecision, rendered: Done, context: FetchContext): Promise<CallFinding> {
  return studyCalls({
    url: on.attempt.stored.url,
    exchanges: context.exchanges ?? [],
    rendered,
    api: decision.api,
    inUse: decision.way === 'api',
    samples: on.decisions.samples(on.subject),
    update: (next) => change(on, (now) => (now.way === 'browser' ? now : { ...now, api: next(now.api) })),
    tryPlan: (plan) => tryAlso(on, context, plan),
  });
}

async function change(on: Study, next: (decision: ModeDecision) => ModeDecision): Promise<void> {
  const [before, { way, reason, redo: due }] = await on.decisions.update(on.subject, next);
  const [route = '', host] = on.subject.split(' ');
  if (way !== before.way) {
    on.attempt.task.log[due ? 'warn' : 'info']({ route, host }, `auto: ${way}${reason ? `, since ${reason}` : ''}`);
  }
  if (due) await redo(on, route);
}
