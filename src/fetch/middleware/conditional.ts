import type { Request } from '../../spider/request.js';
import type { Response, ResponseHead } from '../../spider/response.js';
import { fingerprint, idOf } from '../../store/fingerprint.js';
import type { Notes } from '../../store/notes.js';
import { COPIES_BOOK } from '../../store/notes.js';
import { fileOf } from '../body.js';
import { packResponse, unpackResponse } from '../stored-response.js';
import type { Step, Trip } from '../trip.js';

/** Of the copies as they are stored: one, and all of a task's. A page past either is fetched in full. */
const MAX_COPY_BYTES = 512 * 2 ** 10;
export const MAX_TOTAL_BYTES = 32 * 2 ** 20;
const TOTAL = 'total';

/**
 * Conditional GET for list pages. A 304 is answered with the copy of the page, which goes through the handler as
 * if it had just arrived. So a copy says nothing about what is done, and no crash or failure can hide a link.
 */
export const conditional: Step = async (request, next, trip) => {
  if (!applies(request, trip)) return next(request);
  const { notes, route, transport } = trip;
  const page = fingerprint({ url: new URL(request.url) }, transport === 'browser');
  const key = idOf(JSON.stringify([page, route.name, transport, request.account, request.headers]));
  const [packed] = await notes.get(COPIES_BOOK, [key]);
  // The copy may be the very reason for a retry.
  const copy = packed === undefined || request.attempt > 1 ? undefined : unpackResponse(packed);
  let response = await next(copy ? { ...request, headers: { ...request.headers, ...conditionsOf(copy) } } : request);
  if (copy && response.status === 304) {
    if (withoutFragment(response.url) === withoutFragment(copy.url)) {
      trip.count('conditional/not_modified');
      // The tab does not show this page.
      trip.tab = undefined;
      return copy.open();
    }
    // A redirect now leads elsewhere, to a page of which there is no copy.
    response = await next(request);
  }
  if (response.status === 200) await keep(notes, key, response, packed);
  return response;
};

function applies({ method, headers }: Request, { route, spider, transport }: Trip): boolean {
  if (!route.list || route.cache || method !== 'GET') return false;
  if (Object.keys(headers).some((name) => name.startsWith('if-'))) return false;
  // An unchanged shell says nothing of what its scripts fetch, and the spider's own checks would misread an empty 304.
  const { login, middleware } = spider.settings;
  return route.conditional ?? (transport === 'http' && !login && !route.banned && !middleware.length);
}

function conditionsOf({ headers }: ResponseHead): Record<string, string> | undefined {
  if (headers.etag) return { 'if-none-match': headers.etag };
  return headers['last-modified'] ? { 'if-modified-since': headers['last-modified'] } : undefined;
}

function withoutFragment(url: string): string {
  return url.replace(/#.*/, '');
}

async function keep(notes: Notes, key: string, response: Response, old = ''): Promise<void> {
  const wanted = conditionsOf(response) && !/\bno-store\b/i.test(response.headers['cache-control'] ?? '');
  const packed = wanted && !fileOf(response) ? await packResponse(response) : '';
  if (packed && packed.length <= MAX_COPY_BYTES && (await reserve(notes, key, packed.length - old.length))) {
    await notes.set(COPIES_BOOK, { [key]: packed });
  } else if (old) {
    await notes.set(COPIES_BOOK, { [key]: null });
    await reserve(notes, key, -old.length);
  }
}

/** Adds to the task's total, unless that would take it past the limit. */
async function reserve(notes: Notes, key: string, bytes: number): Promise<boolean> {
  for (;;) {
    const [noted] = await notes.get(COPIES_BOOK, [TOTAL]);
    const total = Number.parseInt(noted ?? '0', 10) + bytes;
    if (total > MAX_TOTAL_BYTES) return false;
    // The key tells apart two pages of one size that are added at once.
    if (await notes.swap(COPIES_BOOK, TOTAL, noted, `${total} ${key}`)) return true;
  }
}
