import { bodyOf, type Request } from '../../../spider/request.js';

export interface Header {
  name: string;
  value: string;
}

export interface Pattern {
  urlPattern?: string;
  resourceType?: 'Document' | 'Media' | 'XHR' | 'Fetch';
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
  readonly #origin: string;
  readonly #forDocument: [string, string][];
  readonly #forAll: [string, string][];
  #sent = false;

  constructor(private readonly request: Request) {
    const { origin, host } = new URL(request.url);
    this.#origin = origin;
    this.#forDocument = Object.entries(request.headers).filter(([name]) => name !== 'referer');
    // The origin of a form is that of the page before, and not of the calls that this one makes.
    const isOfForm = (name: string): boolean => name === 'origin' && request.method !== 'GET';
    this.#forAll = this.#forDocument.filter(([name]) => !DOCUMENT_ONLY.test(name) && !isOfForm(name));
    if (this.#forAll.length) this.patterns.push({ urlPattern: `*${host}/*`, requestStage: 'Request' });
    else if (this.#forDocument.length || request.method !== 'GET') {
      this.patterns.push({ resourceType: 'Document', requestStage: 'Request' });
    }
  }

  /** `isDocument`: whether it is the page that was asked for, or a redirect on the way to it. */
  changesTo(paused: { url: string; headers: Record<string, string> }, isDocument: boolean): Changes {
    if (new URL(paused.url).origin !== this.#origin) return {};
    const first = isDocument && !this.#sent;
    this.#sent ||= first;
    const { method } = this.request;
    const own = isDocument ? this.#forDocument.filter(([name]) => first || name !== 'content-type') : this.#forAll;
    const merged = new Map(Object.entries(paused.headers).map(([name, text]) => [name.toLowerCase(), text]));
    for (const [name, text] of own) {
      // As over plain HTTP, the request's cookies go in front of the jar's.
      merged.set(name, name === 'cookie' && merged.has(name) ? `${text}; ${merged.get(name)}` : text);
    }
    return {
      headers: [...merged].map(([name, value]) => ({ name, value })),
      ...(first && { method, postData: bodyOf(this.request)?.toString('base64') }),
    };
  }
}
