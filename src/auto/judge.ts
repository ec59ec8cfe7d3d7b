import type { PageOutput } from '../frontier/frontier.js';
import { filledIn, sameResult } from '../frontier/output-comparison.js';
import { type AutoPage, decide } from './auto-page.js';
import { AGREEMENTS, type ModeDecision, type Obstacle, type Trial, UNKNOWN } from './decision.js';
import type { FasterWay } from './way.js';

/** A way is given up after so many samples for which it gave no whole result, or the second number if some have agreed. */
const MISSES = { atFirst: 4, inAll: 12 };
const MAX_SCRIPTS = 200;
const OWN_CALLS = 'each page makes a call of its own, whose answer could change it';

/** A page that was both tried by a faster way and loaded afresh. */
export interface Comparison {
  way: FasterWay;
  trial: Trial;
  /** Absent if the server refused the page. */
  fresh: PageOutput | undefined;
  /** The hashes of the calls whose answers the fresh load read, if plain HTTP is on trial. */
  readCalls?: string[];
}

/** Tells the cluster what a comparison shows. */
export async function submitComparison(page: AutoPage, comparison: Comparison): Promise<void> {
  const { way, trial, fresh } = comparison;
  await decide(page, (now) => (isSameWay(now, page.decision) ? judge(now, comparison) : now));
  if (fresh && 'output' in trial && page.decision.way === way.name) page.attempt.count('auto/checked');
}

/** Whether two decisions use or try one way, in one style, so that what was seen under one counts for the other. */
export function isSameWay(one: ModeDecision, other: ModeDecision): boolean {
  return one.way !== 'browser' && one.app?.hidden === other.app?.hidden;
}

/** Two empty results prove nothing. */
export function agrees(trial: Trial, fresh: PageOutput): boolean {
  return 'output' in trial && sameResult(fresh, trial.output) && filledIn(fresh).length > 0;
}

/** The decision after a comparison. */
export function judge(decision: ModeDecision, { way, trial, fresh, readCalls }: Comparison): ModeDecision {
  const output = 'output' in trial ? trial.output : undefined;
  const differs = output && !(fresh && sameResult(fresh, output));
  if (decision.way === way.name) {
    const wouldBeUsed = output && (way.needsBrowser || 'output' in screen(decision, trial));
    return differs && wouldBeUsed ? giveUpAsWrong(decision, way) : withScripts(decision, trial, !differs);
  }
  if ('failure' in trial && trial.obstacle) return giveUp(decision, trial.obstacle);

  const filled = fresh ? filledIn(fresh) : [];
  const got = output ? filledIn(output) : [];
  // `findGap` will notice a page like this one. Inside an app, a gap may as well hold the page before's value.
  const gaps = way.needsBrowser ? [] : filled.filter((field) => !got.includes(field));
  if (differs && !gaps.length)
    return withAppShown(decision) ?? giveUp(decision, { reason: describeMismatch(way), hint: way.hint });
  if (!filled.length) return decision;
  const always = decision.always?.filter((field) => filled.includes(field)) ?? filled;
  if (output && !differs) {
    const agreed = decision.agreed + 1;
    const calls = readCalls && [...(decision.readCalls ?? []), readCalls];
    const next = withScripts({ ...decision, always, agreed, readCalls: calls }, trial, true);
    if (agreed < AGREEMENTS) return next;
    if (calls?.[1] && eachHasItsOwn(calls)) return giveUp(decision, { reason: OWN_CALLS, hint: way.hint });
    return { ...next, way: way.name };
  }

  const missed = decision.missed + 1;
  if (missed >= (decision.agreed ? MISSES.inAll : MISSES.atFirst)) {
    const cause = 'failure' in trial ? trial.failure : `it leaves ${gaps[0]} empty`;
    return giveUp(decision, { reason: `${way.title} is not enough (${cause})`, hint: way.hint });
  }
  const scripted = got.length ? [...new Set([...decision.scripted, ...gaps])] : decision.scripted;
  const next = { ...decision, always, missed, scripted };
  return (!decision.agreed && missed >= MISSES.atFirst / 2 && withAppShown(next)) || next;
}

/** Turns a result from no browser into a failure, unless it is like the samples' and can be used. */
export function screen<Output extends PageOutput>(decision: ModeDecision, trial: Trial<Output>): Trial<Output> {
  if ('failure' in trial) return trial;
  const { always = [], scripted, scripts = {} } = decision;
  const filled = filledIn(trial.output);
  if (!filled.length) return { failure: 'it yields nothing' };
  const empty = [...always, ...scripted].find((field) => !filled.includes(field));
  if (empty) return { failure: `it leaves ${empty} empty` };
  const doubted = trial.scripts?.filter((hash) => !scripts[hash]) ?? [];
  if (!doubted.length) return trial;
  if (doubted.some((hash) => hash in scripts)) return { failure: 'it has a script that changed a sample' };
  return { failure: 'it has a script that no sample had', unlikeSamples: Object.keys(scripts).length < MAX_SCRIPTS };
}

/** Notes the scripts that no earlier sample had. */
function withScripts(decision: ModeDecision, trial: Trial, areHarmless: boolean): ModeDecision {
  const added = ('output' in trial && trial.scripts?.filter((hash) => decision.scripts?.[hash] === undefined)) || [];
  if (!added.length) return decision;
  return {
    ...decision,
    scripts: { ...decision.scripts, ...Object.fromEntries(added.map((hash) => [hash, areHarmless])) },
  };
}

function eachHasItsOwn(samples: string[][]): boolean {
  return samples.every((calls) => calls.some((call) => samples.filter((other) => other.includes(call)).length === 1));
}

const describeMismatch = ({ title }: FasterWay): string => `${title} gives another result than a fresh load`;

/** Goes on to the next way. */
export function giveUp(decision: ModeDecision, obstacle: Obstacle): ModeDecision {
  const { reason: earlier, app } = decision;
  const reason = earlier && earlier !== obstacle.reason ? `${earlier}, and ${obstacle.reason}` : obstacle.reason;
  const next = { ...UNKNOWN, reason, hint: obstacle.hint ?? decision.hint };
  return app ? { ...next, way: 'browser' } : { ...next, app: { teardown: true, hidden: true } };
}

/** After a way that was in use has given a wrong result, no other is tried. */
export function giveUpAsWrong(decision: ModeDecision, way: FasterWay): ModeDecision {
  const reason = `a spot check found that ${describeMismatch(way)}`;
  return { ...giveUp(decision, { reason }), way: 'browser', app: undefined, wasWrong: true };
}

/** Some apps load or draw only what is laid out on the screen, so a hidden one gets a second chance. */
function withAppShown(decision: ModeDecision): ModeDecision | undefined {
  const { app } = decision;
  return app?.hidden ? { ...decision, app: { ...app, hidden: false }, agreed: 0 } : undefined;
}
