import type { Sighting, Timeline } from './activity.js';
import { isAboutPage, isCallKind, isSameSite } from './call-log.js';
import type { HandlerReads } from './handler-reads.js';
import type { RouteLessons } from './route-lessons.js';

/** For how long a needed timer or call is followed while it repeats. */
export const FOLLOW_MS = 5000;
/** The silence after which a channel that is known to end is given up. */
const UNTIL_IT_ENDS_MS = 10_000;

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
export function learnTrust(lessons: RouteLessons, { work, steps, url }: Pick<Sample, 'work' | 'steps' | 'url'>): void {
  for (const [kind, sighting] of Object.entries(work)) {
    const { type, times, changed, isOpen, isOverdue } = sighting;
    if (type === 'call' && times) lessons.answered.add(kind);
    if (type === 'pointer' || (changed && !steps.length) || !(times || (isOpen && type !== 'timer'))) continue;
    // To find that out again would cost the whole wait. A call that others of its kind have outrun is only slow.
    if (type === 'call' && isOverdue && !times) {
      if (!lessons.answered.has(kind)) lessons.trust(kind, 'endless', 1);
    } else
      lessons.trust(kind, isOpen && type !== 'call' ? 'endless' : 'harmless', pagesToTrust(kind, sighting, work, url));
  }
}

function pagesToTrust(kind: string, sighting: Sighting, work: Timeline['work'], url: string): number {
  const { type, address = '', isRead, isPolled, times, isOpen } = sighting;
  if (type === 'listener') return TRUST.outside;
  if (type === 'channel') return isOpen ? TRUST.noise : TRUST.page;
  const hasPoller = Object.values(work).some((each) => each.type === 'timer' && each.isOpen && each.times);
  if (type !== 'call' || (isPolled && hasPoller) || (isOpen && times > 1)) return TRUST.noise;
  const [isOwn, isAbout] = [isSameSite(address, url), isAboutPage(address, url)];
  if (!isRead && !(isOwn && isAbout && kind.startsWith('GET'))) return TRUST.noise;
  if (isAbout) return TRUST.page;
  return isOwn ? TRUST.site : TRUST.outside;
}
