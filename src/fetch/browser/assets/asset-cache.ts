import { LRUCache } from 'lru-cache';
import { type CacheTerms, type Headers, readCacheTerms } from './cache-rules.js';

const MAX_BYTES = 48 * 2 ** 20;
export const MAX_ASSET_BYTES = 12 * 2 ** 20;
/** What a copy takes besides its body. */
const OVERHEAD_BYTES = 4096;
const MAX_VARIANTS = 16;
const UNUSED_MS = 600_000;
const MAX_UNSHARED = 2000;
/** Unless `Vary` names them, these never tell two requests apart. Any other header may be a credential. */
const INCIDENTAL = /^(referer|user-agent|sec-ch-.*)$/;
const PERSONAL = /^(cookie|authorization)$/;

/** A request for a script, a stylesheet or a font. */
export interface AssetRequest {
  /** Its task, run and URL. */
  key: string;
  /** Whose login it is sent with. */
  user: string;
  headers: Headers;
}

export interface Asset extends CacheTerms {
  request: AssetRequest;
  headers: Headers;
  /** In Base64, as CDP gives and takes it. */
  body: string;
  /** Whether the site has given this same body for other cookies. */
  ignoresCookies: boolean;
}

/**
 * The assets that a process's browser contexts share. Sites often forget to mark what is personal, so one that is not
 * marked `public` goes only to the same user, and only with the same cookies until those are seen to make no difference.
 */
export class AssetCache {
  /** By key, the downloads under way that are worth waiting for. */
  readonly downloads = new Map<string, Promise<void>>();
  /** The keys whose downloads have been of no use to others. */
  readonly unshared = new LRUCache<string, true>({ max: MAX_UNSHARED });
  readonly #variants = new LRUCache<string, Asset[]>({
    maxSize: MAX_BYTES,
    sizeCalculation: (assets) => assets.reduce((sum, { body }) => sum + body.length + OVERHEAD_BYTES, 1),
    ttl: UNUSED_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
  });

  /** It may be stale. */
  find(request: AssetRequest): Asset | undefined {
    return this.#variants.get(request.key)?.find((asset) => fits(asset, request));
  }

  /** Takes the site's answer in place of what it had for the request. With no `body` it only forgets that. */
  replace(request: AssetRequest, headers: Headers, body?: string): void {
    const known = this.#variants.get(request.key) ?? [];
    const others = known.filter((asset) => !fits(asset, request));
    const terms = readCacheTerms(headers);
    if (!terms || body === undefined || body.length > MAX_ASSET_BYTES) {
      this.unshared.set(request.key, true);
      this.#variants.set(request.key, others);
      return;
    }
    const twins = known.filter((asset) => asset.body === body && fits({ ...asset, ignoresCookies: true }, request));
    const ignoresCookies = twins.some(
      (twin) => twin.ignoresCookies || twin.request.headers.cookie !== request.headers.cookie,
    );
    if (others.length > twins.length) this.unshared.set(request.key, true);
    const kept = others.filter((asset) => !twins.includes(asset)).slice(0, MAX_VARIANTS - 1);
    this.#variants.set(request.key, [{ ...terms, request, headers, body, ignoresCookies }, ...kept]);
  }
}

function fits({ request: first, vary, isPublic, ignoresCookies }: Asset, { user, headers }: AssetRequest): boolean {
  const isIgnored = (name: string): boolean =>
    !vary.includes(name) &&
    (INCIDENTAL.test(name) || (isPublic && PERSONAL.test(name)) || (ignoresCookies && name === 'cookie'));
  const names = Object.keys({ ...first.headers, ...headers });
  return (
    (isPublic || user === first.user) && names.every((name) => headers[name] === first.headers[name] || isIgnored(name))
  );
}
