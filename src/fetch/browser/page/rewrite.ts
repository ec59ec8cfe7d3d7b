import { encodeBody, type Request } from '../../../spider/request.js';
import { isUpgrade } from '../../header-policy.js';

export interface Header {
  name: string;
  value: string;
}

export interface Pattern {
  urlPattern?: string;
  resourceType?: 'Document' | 'Media' | 'XHR' | 'Fetch' | 'Script' | 'Stylesheet' | 'Font';
  requestStage: 'Request' | 'Response';
}

interface Changes {
  headers?: Header[];
  method?: string;
  postData?: string;
}

const DOCUMENT_ONLY = /^(accept|cache-control|range|content-.*|if-.*)$/;

/**
 * Puts a request's method, body and headers on what a tab sends to that request's origin. A change made through
 * CDP lasts for one hop, so it never follows a redirect elsewhere, as Playwright's extra headers would.
 */
export class Rewrite {
  /** What must be paused for it: nothing, for a GET with no more than a referer. */
  readonly patterns: Pattern[] = [];
  readonly #url: URL;
  /** The request's origin, and the one that a redirect to HTTPS on the same host has led to. */
  readonly #headersByOrigin = new Map<string, Record<string, string>>();
  readonly #upgradedHeaders: Record<string, string>;
  #sent = false;

  /** `withheld` go only to HTTPS. */
  constructor(
    private readonly request: Request,
    withheld?: Record<string, string>,
  ) {
    const { referer: _, ...headers } = request.headers;
    this.#url = new URL(request.url);
    this.#headersByOrigin.set(this.#url.origin, headers);
    this.#upgradedHeaders = { ...headers, ...withheld };
    const names = Object.keys(this.#upgradedHeaders);
    if (names.some((name) => this.#isForCalls(name))) {
      const { protocol, host, hostname } = this.#url;
      const wildcards = [`*${host}/*`, ...(protocol === 'http:' ? [`https://${hostname}*`] : [])];
      for (const urlPattern of wildcards) this.patterns.push({ urlPattern, requestStage: 'Request' });
    } else if (names.length || request.method !== 'GET') {
      this.patterns.push({ resourceType: 'Document', requestStage: 'Request' });
    }
  }

  /** The origin of a form is that of the page before, and not of the calls that this one makes. */
  #isForCalls(name: string): boolean {
    return !DOCUMENT_ONLY.test(name) && !(name === 'origin' && this.request.method !== 'GET');
  }

  /** `isDocument`: whether it is the page that was asked for, or a redirect on the way to it. */
  changesTo(paused: { url: string; headers: Record<string, string> }, isDocument: boolean): Changes {
    const url = new URL(paused.url);
    if (isDocument && isUpgrade(this.#url, url)) this.#headersByOrigin.set(url.origin, this.#upgradedHeaders);
    const headers = this.#headersByOrigin.get(url.origin);
    if (!headers) return {};
    const first = isDocument && !this.#sent;
    this.#sent ||= first;
    const { method } = this.request;
    const own = Object.entries(headers).filter(([name]) =>
      isDocument ? first || name !== 'content-type' : this.#isForCalls(name),
    );
    const merged = new Map(Object.entries(paused.headers).map(([name, text]) => [name.toLowerCase(), text]));
    // Chromium still sends it. Set here, it would follow a redirect to any origin with its path and query.
    merged.delete('referer');
    for (const [name, text] of own) {
      // As over plain HTTP, the request's cookies go in front of the jar's.
      merged.set(name, name === 'cookie' && merged.has(name) ? `${text}; ${merged.get(name)}` : text);
    }
    return {
      headers: [...merged].map(([name, value]) => ({ name, value })),
      ...(first && { method, postData: encodeBody(this.request)?.toString('base64') }),
    };
  }
}
