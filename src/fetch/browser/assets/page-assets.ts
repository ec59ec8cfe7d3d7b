import type { CDPSession } from 'playwright';
import { succeedsWithin } from '../../../util/async.js';
import { joinHeaders } from '../../response-headers.js';
import type { Header, Pattern } from '../page/rewrite.js';
import { type Asset, type AssetCache, type AssetRequest, MAX_ASSET_BYTES } from './asset-cache.js';
import { type Headers, readCacheTerms } from './cache-rules.js';
import type { LoadWatch } from './load-watch.js';

const TYPES = ['Script', 'Stylesheet', 'Font'] as const;
/** Another page's download may be stuck on its proxy. */
const WAIT_MS = 3000;
/** It takes two downloads to show that cookies make no difference. */
const MAX_WAITS = 2;
/** These describe the body as it travelled. */
const TRANSFER_HEADERS = /^(content-encoding|content-length|transfer-encoding)$/;

/** The part of CDP's Fetch.requestPaused that is used here. */
interface PausedAsset {
  requestId: string;
  networkId?: string;
  resourceType: string;
  request: { url: string; method: string; headers: Headers };
  responseStatusCode?: number;
  responseHeaders?: Header[];
}

interface Download {
  request: AssetRequest;
  /** The copy that the site was asked about. */
  stale: Asset | undefined;
  end(): void;
}

const fromCdp = (headers: Header[]): Headers => joinHeaders(headers.map(({ name, value }) => [name, value]));
const toCdp = (headers: Headers): Header[] => Object.entries(headers).map(([name, value = '']) => ({ name, value }));

/** Answers one page's paused requests for assets from the shared cache, and adds to it those that the page downloads. */
export class PageAssets {
  readonly patterns = TYPES.map((resourceType): Pattern => ({ resourceType, requestStage: 'Request' }));
  /** By CDP's request id. */
  readonly #downloads = new Map<string, Download>();

  constructor(
    private readonly cdp: CDPSession,
    private readonly loads: LoadWatch,
    private readonly cache: AssetCache,
    /** The URLs that the page's context has downloaded, which are left to its own HTTP cache. */
    private readonly ownUrls: Set<string>,
    /** `scope` is its task and run. A retry may have failed by what was stored, so it takes no copy as fresh. */
    private readonly page: { scope: string; user: string; isRetry: boolean },
  ) {}

  /** Answers a request, or gives what to send it on with. `rewritten` are its headers, if the spider has changed them. */
  async onRequest(
    { requestId, resourceType, request: { url, method, headers: given } }: PausedAsset,
    rewritten?: Header[],
  ): Promise<'answered' | { interceptResponse?: true; headers?: Header[] }> {
    if (method !== 'GET' || !TYPES.some((type) => type === resourceType)) return {};
    const headers = { ...joinHeaders(Object.entries(given)), ...fromCdp(rewritten ?? []) };
    const request = { key: `${this.page.scope} ${url}`, user: this.page.user, headers };
    for (let waits = 0; waits < MAX_WAITS && !this.ownUrls.has(url) && !this.cache.find(request); waits++) {
      const download = this.cache.downloads.get(request.key);
      if (!download || this.cache.unshared.has(request.key)) break;
      await succeedsWithin(WAIT_MS, download);
    }
    if (this.ownUrls.has(url)) return {};
    const copy = this.cache.find(request);
    const isFresh = copy && copy.freshUntil > Date.now() && !this.page.isRetry;
    if (isFresh && (await this.#answer(requestId, copy))) return 'answered';
    if (this.loads.isClosing) return {};
    // For another origin, a validator that the browser did not add itself would need a preflight.
    const stale = (headers.origin ?? new URL(url).origin) === new URL(url).origin ? copy : undefined;
    if (!stale) this.ownUrls.add(url);
    this.#downloads.set(requestId, { request, stale, end: this.#announce(request.key) });
    const { referer: _, ...sent } = headers;
    return { interceptResponse: true, ...(stale && { headers: toCdp({ ...sent, ...stale.validators }) }) };
  }

  /** Whether it has answered in the site's place, as it does after a 304. */
  async onResponse({
    requestId,
    networkId,
    request: { url },
    responseStatusCode: status,
    responseHeaders = [],
  }: PausedAsset): Promise<boolean> {
    const download = this.#downloads.get(requestId);
    if (!download) return false;
    const { request, stale } = download;
    const headers = fromCdp(responseHeaders);
    const finish = (kept: Headers, body?: string): void => {
      this.cache.replace(request, kept, body);
      this.#downloads.delete(requestId);
      download.end();
    };
    if (stale && status === 304) {
      finish({ ...stale.headers, age: '0', ...headers }, stale.body);
      return this.#answer(requestId, stale);
    }
    this.ownUrls.add(url);
    const body = status === 200 ? await this.#readBody(requestId, headers) : undefined;
    if (body === undefined || networkId === undefined || this.loads.isClosing) finish(headers);
    else this.loads.watch(networkId, (all) => (all ? finish(all, body) : finish(headers)));
    return false;
  }

  /** Once the page has loaded its tab may close at any time, so nobody is to wait for its downloads. */
  loaded(): void {
    this.loads.close();
    for (const download of this.#downloads.values()) download.end();
  }

  /** Lets other pages wait for a download. Gives the function that ends their wait. */
  #announce(key: string): () => void {
    const { downloads } = this.cache;
    if (downloads.has(key)) return () => {};
    let wake: () => void;
    const download = new Promise<void>((resolve) => {
      wake = resolve;
    });
    downloads.set(key, download);
    return () => {
      if (downloads.get(key) === download) downloads.delete(key);
      wake();
    };
  }

  /** Nothing if it is not to be kept. HTML in an asset's place is a ban or an error. */
  async #readBody(requestId: string, headers: Headers): Promise<string | undefined> {
    const isUnfit = Number(headers['content-length']) > MAX_ASSET_BYTES || /html/i.test(headers['content-type'] ?? '');
    if (isUnfit || !readCacheTerms(headers)) return undefined;
    const answer = await this.cdp.send('Fetch.getResponseBody', { requestId }).catch(() => undefined);
    return answer && (answer.base64Encoded ? answer.body : Buffer.from(answer.body).toString('base64'));
  }

  #answer(requestId: string, { headers, body }: Asset): Promise<boolean> {
    const responseHeaders = toCdp(headers).filter(({ name }) => !TRANSFER_HEADERS.test(name));
    return this.cdp.send('Fetch.fulfillRequest', { requestId, responseCode: 200, responseHeaders, body }).then(
      () => true,
      () => false,
    );
  }
}
