import type { StoredRequest } from '../engine/stored-request.js';
import type { Exchange } from '../fetch/browser/page/capture.js';
import type { Response, ResponseHead } from '../spider/response.js';
import type { ResolvedRoute } from '../spider/spider.js';
import { hashToId } from '../store/fingerprint.js';

/** All that a handler was given for one page. */
export interface ArchivedPage {
  request: Pick<
    StoredRequest,
    'url' | 'method' | 'headers' | 'body' | 'bodyEncoding' | 'meta' | 'category' | 'session' | 'site' | 'referer'
  >;
  depth: number;
  head: ResponseHead;
  /** As the server sent it. It is absent if the page was never fetched by itself, as in auto mode's `api` and `app`. */
  body?: Buffer;
  /** The page as a browser had rendered it. */
  dom?: string;
  /** From `hashRendering`, if a browser fetched it. */
  rendering?: string;
  captured?: Exchange[];
  /** The handler's own calls of `fetch`. */
  fetched: Exchange[];
  /** A secret was blanked out of what the handler reads. */
  blanked?: boolean;
}

/** Where a page's records are. The frontier stores it as JSON, so the names of its fields are fixed. */
export interface RecordAddress {
  page: string;
  url: string;
  route: string;
  file: string;
  offset: number;
  length: number;
}

/** Changes with the settings that decide what a route's DOM holds. */
export function hashRendering({ flatten = false, interact, settle = false }: ResolvedRoute): string {
  return hashToId(JSON.stringify([flatten, String(interact), settle])).slice(-8);
}

export const pickHead = ({ url, status, headers }: Response): ResponseHead => ({ url, status, headers });
