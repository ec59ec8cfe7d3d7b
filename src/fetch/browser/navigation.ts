import type { CDPSession } from 'playwright';
import type { Request } from '../../spider/request.js';
import { createResponse, mediaType, type Response, type ResponseHead } from '../../spider/response.js';
import { readBody } from '../body.js';
import { isRedirect } from '../middleware/redirects.js';
import { isSuccess } from '../middleware/status.js';

interface Header {
  name: string;
  value: string;
}

/** The part of CDP's Fetch.requestPaused that is used here. */
interface Paused {
  requestId: string;
  frameId: string;
  request: { url: string; headers: Record<string, string> };
  responseStatusCode?: number;
  responseHeaders?: Header[];
  responseErrorReason?: string;
}

const RENDERED_TYPES = new Set(['text/html', 'application/xhtml+xml', '']);

/**
 * Watches the documents that one request loads in a tab. It pauses only documents, through CDP: `page.route`
 * would turn the HTTP cache off and miss redirects, and Playwright's extra headers would reach third parties.
 */
export class Navigation {
  /** The last document of the main frame. */
  head: ResponseHead | undefined;
  /** Set in place of a rendering, when the answer is an error, a download or anything else but HTML. */
  raw: Promise<Response> | undefined;
  /** Whether the page has set off for another one that has not yet arrived. */
  leaving = false;
  /** Once the spider has the page, whatever it navigates to is left to the browser. */
  handedOver = false;
  readonly patterns: { resourceType: 'Document'; requestStage: 'Request' | 'Response' }[];
  #sent = false;

  constructor(
    private readonly cdp: CDPSession,
    private readonly frameId: string,
    private readonly request: Request,
  ) {
    const rewritten = request.method !== 'GET' || Object.keys(request.headers).length > 0;
    const stages = rewritten ? (['Request', 'Response'] as const) : (['Response'] as const);
    this.patterns = stages.map((requestStage) => ({ resourceType: 'Document', requestStage }));
  }

  leave(): void {
    this.leaving = true;
  }

  arrive(): void {
    this.leaving = false;
  }

  answer(event: Paused): void {
    const isResponse = event.responseStatusCode !== undefined || event.responseErrorReason !== undefined;
    // This fails only when the request has been cancelled meanwhile.
    (isResponse ? this.#onResponse(event) : this.#onRequest(event)).catch(() => {});
  }

  #onRequest({ requestId, frameId, request: paused }: Paused): Promise<unknown> {
    const { url, method, headers, body } = this.request;
    if (frameId !== this.frameId || new URL(paused.url).origin !== new URL(url).origin) {
      return this.cdp.send('Fetch.continueRequest', { requestId });
    }
    const first = !this.#sent;
    this.#sent = true;
    const own = Object.entries(headers).filter(([name]) => first || name !== 'content-type');
    const merged = new Map(
      [...Object.entries(paused.headers), ...own].map(([name, text]) => [name.toLowerCase(), text]),
    );
    return this.cdp.send('Fetch.continueRequest', {
      requestId,
      headers: [...merged].map(([name, value]) => ({ name, value })),
      ...(first && { method, postData: body === undefined ? undefined : Buffer.from(body).toString('base64') }),
    });
  }

  async #onResponse({
    requestId,
    frameId,
    request,
    responseStatusCode: status,
    responseHeaders,
  }: Paused): Promise<void> {
    const head = status === undefined ? undefined : { url: request.url, status, headers: joined(responseHeaders) };
    if (head && frameId === this.frameId && !isRedirect(head)) {
      if (isRendered(head)) this.head = head;
      else if (this.handedOver) this.arrive();
      else {
        this.raw = readBody(this.#stream(requestId)).then((body) => createResponse(head, body));
        await this.raw.catch(() => {});
        await this.cdp.send('Fetch.failRequest', { requestId, errorReason: 'Aborted' });
        return;
      }
    }
    await this.cdp.send('Fetch.continueRequest', { requestId });
  }

  async *#stream(requestId: string): AsyncIterable<Buffer> {
    const { stream: handle } = await this.cdp.send('Fetch.takeResponseBodyAsStream', { requestId });
    for (let eof = false; !eof; ) {
      const chunk = await this.cdp.send('IO.read', { handle, size: 2 ** 20 });
      yield Buffer.from(chunk.data, chunk.base64Encoded ? 'base64' : 'utf8');
      eof = chunk.eof;
    }
    await this.cdp.send('IO.close', { handle });
  }
}

function isRendered(head: ResponseHead): boolean {
  if (!isSuccess(head.status) || head.status === 204 || head.status === 205) return false;
  return RENDERED_TYPES.has(mediaType(head)) && !/^\s*attachment/i.test(head.headers['content-disposition'] ?? '');
}

function joined(list: Header[] = []): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const { name: written, value } of list) {
    const name = written.toLowerCase();
    headers[name] = Object.hasOwn(headers, name)
      ? `${headers[name]}${name === 'set-cookie' ? '\n' : ', '}${value}`
      : value;
  }
  return headers;
}
