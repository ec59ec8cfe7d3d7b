import { redacted } from '../util/redaction.js';

// What a run notes as it goes, so that its end can say whether it is complete. The kinds are stored, so only add to them.

/** The kinds of entry on the failed list. `retry` tries them all again, so it starts their counts anew. */
export const FAILURE_KIND = {
  page: 'failedPages',
  gone: 'gonePages',
  start: 'failedStart',
  /** Any other system request. */
  system: 'failedSystemRequests',
  item: 'invalidItems',
  url: 'invalidUrls',
} as const;

export type IncidentKind =
  | (typeof FAILURE_KIND)[keyof typeof FAILURE_KIND]
  | 'refusedItems'
  | 'failedHooks'
  | 'notReparsed'
  | 'maxScreens'
  | 'stalledLists'
  | 'unfinishedScrolls'
  | 'longUrls'
  | 'forbiddenByRobots'
  | 'droppedByMiddleware'
  | 'offsiteSitemapUrls'
  | 'offsiteLinks'
  | 'offsiteRedirects'
  | 'unroutedUrls'
  | 'unreadLines'
  | 'brokenJson'
  | 'emptyPages';

/** How often something happened in a run, and the first time that it did. */
export interface Incident {
  count: number;
  example: string;
}

export type Incidents = Partial<Record<IncidentKind, Incident>>;

/** The first example is kept. `add_incident` in the frontier's `include/incidents.lua` is its twin. */
export function addToIncident(known: Incident | undefined, { count, example }: Incident): Incident | undefined {
  const total = (known?.count ?? 0) + count;
  return total > 0 ? { count: total, example: known?.example ?? example } : undefined;
}

export function sumIncidents(all: (Incidents | undefined)[]): Incidents {
  const sum: Incidents = {};
  for (const incidents of all) {
    for (const [kind, incident] of Object.entries(incidents ?? {}) as [IncidentKind, Incident | undefined][])
      if (incident) sum[kind] = addToIncident(sum[kind], incident);
  }
  return sum;
}

/** A run's state holds its examples, and each script reads that state. */
const MAX_EXAMPLE_LENGTH = 400;
const MAX_SUBJECT_LENGTH = 200;

/** One line with no secret in it: a URL or a sink, and what was wrong with it. */
export function toExample(subject: string, error?: string): string {
  const shown = redacted(subject).slice(0, MAX_SUBJECT_LENGTH) + (error ? `: ${redacted(error)}` : '');
  return shown.slice(0, MAX_EXAMPLE_LENGTH).replace(/\s+/g, ' ');
}
