import type { Sighting, Timeline } from './activity.js';
import { isAboutPage, isCallKind, isSameSite } from './call-log.js';
import type { HandlerReads } from './handler-reads.js';
import type { RouteLessons } from './route-lessons.js';

/** For how long a needed timer or call is followed while it repeats. */
export const FOLLOW_MS = 5000;
/** The silence after which a channel that is known to end is given up. */
const UNTIL_IT_ENDS_MS = 10_000;
/** A channel that has said all it has to within this time is cheap to wait for, and may say more on another page. */
const PROMPT_MS = 1200;

/**
 * On how many pages a kind must have changed nothing before pages are read without it. Work that brings data may matter
 * on one page in forty, and the more so if it is asked about that page.
 */
export const TRUST = { noise: 3, outside: 10, site: 100, page: 200 };

export interface Sample extends Timeline {
  url: string;
  /** The kinds of call that failed. */
  failed: ReadonlySet<string>;
}

/** Takes from a page which kinds of work changed what its handler reads. Gives those that were not known to. */
export function learnNeeds(lessons: RouteLessons, { work, steps, failed }: Sample, reads: HandlerReads): string[] {
  const news = new Set<string>();
  for (const [index, { html, causes, gapMs = 0 }] of steps.entries()) {
    // A change with no known cause, such as a script's, may follow from anything before it.
    const suspects = causes.length
      ? causes
      : Object.keys(work).filter((kind) => (work[kind]?.step ?? Infinity) <= index);
    const kinds = suspects.filter((kind, at) => {
      const isMadeUpFor = failed.has(kind) && (!causes.length || suspects.slice(at + 1).some(isCallKind));
      const wasRunInTime = work[kind]?.type === 'timer' && work[kind].isHurried && !work[kind].isOpen;
      return !isMadeUpFor && !wasRunInTime && (!lessons.isNeeded(kind) || work[kind]?.type === 'channel');
    });
    const isClock = causes.some((kind) => work[kind]?.type === 'timer' && work[kind].isOpen);
    if (!kinds.length || !reads.differ(steps[index - 1]?.html ?? html, html, isClock)) continue;
    for (const kind of kinds) {
      if (!lessons.isNeeded(kind)) news.add(kind);
      const silenceMs = work[kind]?.isOpen ? Math.ceil(1.5 * gapMs) : UNTIL_IT_ENDS_MS;
      const isChannel = work[kind]?.type === 'channel';
      lessons.need(kind, isChannel ? Math.max(silenceMs, lessons.known.needed[kind] ?? 0) : FOLLOW_MS);
    }
  }
  return [...news];
}

/** Counts a page for each kind that was watched and is not needed. A timer that has yet to fire has shown nothing. */
export function learnTrust(lessons: RouteLessons, sample: Pick<Sample, 'work' | 'steps' | 'url'>): void {
  for (const [kind, sighting] of Object.entries(sample.work)) {
    const { type, times, changed, isOpen, isOverdue, gapMs = 0, lastMs = Number.POSITIVE_INFINITY } = sighting;
    if (type === 'call' && times) lessons.answered.add(kind);
    const hasShown = times || (isOpen && type !== 'timer');
    if (lessons.isKnown(kind) || type === 'pointer' || !hasShown || (changed && !sample.steps.length)) continue;
    if (type === 'call' && isOverdue && !times) {
      // To find that out again would cost the whole wait. A call that others of its kind have outrun is only slow.
      if (!lessons.answered.has(kind)) lessons.trust(kind, 'endless', 1);
    } else if (isOpen && lastMs < PROMPT_MS) lessons.need(kind, Math.ceil(1.5 * gapMs));
    else
      lessons.trust(
        kind,
        isOpen && type !== 'call' ? 'endless' : 'harmless',
        countPagesToTrust(kind, sighting, sample),
      );
  }
}

function countPagesToTrust(kind: string, sighting: Sighting, { work, url }: Pick<Sample, 'work' | 'url'>): number {
  const { type, address = '', isRead, timer = '', times, isOpen } = sighting;
  if (type === 'listener') return TRUST.outside;
  if (type === 'channel') return isOpen ? TRUST.noise : TRUST.page;
  if (type !== 'call' || (isOpen && times > 1)) return TRUST.noise;
  const [isOwn, isAbout] = [isSameSite(address, url), isAboutPage(address, url)];
  // An answer with no body may have one on another page.
  if (!isRead && !(isOwn && isAbout && kind.startsWith('GET'))) return TRUST.noise;
  if (isAbout) return TRUST.page;
  if (work[timer]?.isOpen) return TRUST.noise;
  return isOwn ? TRUST.site : TRUST.outside;
}
