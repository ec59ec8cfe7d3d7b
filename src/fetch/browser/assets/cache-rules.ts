/** By lower-case name. */
export type Headers = Record<string, string | undefined>;

/** What HTTP (RFC 9111) lets a shared cache do with a response. */
export interface CacheTerms {
  /** As `Date.now()` counts. After it the site must be asked. */
  freshUntil: number;
  /** The request headers that ask the site whether it has changed. */
  validators: Record<string, string>;
  /** Whether the site says that it may go to any user. */
  isPublic: boolean;
  /** The request headers on which it depends. */
  vary: string[];
}

/** With no stated lifetime, a browser keeps a file for this part of the time since it last changed. */
const HEURISTIC_SHARE = 0.1;

const listMembers = (text = ''): string[] => text.toLowerCase().match(/[^,\s]+/g) ?? [];

/** Nothing if the response may not be shared, or could never be used again. */
export function readCacheTerms(headers: Headers, now = Date.now()): CacheTerms | undefined {
  const directives = new Map(
    listMembers(headers['cache-control'] ?? headers.pragma).map(
      (member) => member.split('=') as [string, string | undefined],
    ),
  );
  const vary = listMembers(headers.vary);
  if (directives.has('no-store') || directives.has('private') || vary.includes('*') || 'set-cookie' in headers)
    return undefined;
  const date = Date.parse(headers.date ?? '') || now;
  const age = Math.max(now - date, 1000 * (Number(headers.age) || 0));
  const freshUntil = now - age + (computeLifetime(headers, directives, date) || 0);
  const { etag, 'last-modified': modified } = headers;
  if (freshUntil <= now && !etag && !modified) return undefined;
  const validators = { ...(etag && { 'if-none-match': etag }), ...(modified && { 'if-modified-since': modified }) };
  return { freshUntil, validators, vary, isPublic: directives.has('public') || directives.has('s-maxage') };
}

/** In milliseconds, or NaN if a header can't be read. `s-maxage` only shortens it, as a CDN is purged and this is not. */
function computeLifetime(headers: Headers, directives: Map<string, string | undefined>, date: number): number {
  if (directives.has('no-cache')) return 0;
  const stated = (name: string): number | undefined =>
    directives.has(name) ? 1000 * Number(directives.get(name)) : undefined;
  const heuristic = HEURISTIC_SHARE * (date - Date.parse(headers['last-modified'] ?? ''));
  const unstated = directives.has('must-revalidate') ? 0 : heuristic;
  const lifetime = stated('max-age') ?? (headers.expires === undefined ? unstated : Date.parse(headers.expires) - date);
  return Math.min(lifetime, stated('s-maxage') ?? lifetime);
}
