import { hash } from 'node:crypto';
import { decodeEscape, ESCAPES, normalizeEscape } from '../util/url.js';

/**
 * Identifies a request by its method, canonical URL, body and session.
 * `rendered` keeps a fragment that starts with `#/` or `#!`, which a page's script reads as its address.
 */
export function fingerprint(
  request: { url: URL; method?: string; body?: string; session?: string },
  rendered: boolean,
): string {
  const { url, method = 'GET', body = '', session } = request;
  const fragment = rendered && /^#[/!]/.test(url.hash) ? url.hash : '';
  const path = url.pathname.replace(ESCAPES, normalizeEscape);
  // Fingerprints are stored, so one without a session must keep its form.
  const scope = session === undefined ? '' : JSON.stringify(session);
  return hashToId(`${scope}${method} ${url.origin}${path}?${canonicalQuery(url.search)}${fragment}\n${body}`);
}

/** A hash of 19 decimal digits that fits a signed 64-bit integer, which Redis keeps in 8 bytes. */
export function hashToId(text: string): string {
  return String(10n ** 18n + (BigInt(`0x${hash('sha1', text).slice(0, 20)}`) % (8n * 10n ** 18n)));
}

/** Pairs are compared as bytes: decoding them as UTF-8 would merge distinct GBK and Latin-1 escapes. */
function canonicalQuery(search: string): string {
  if (!search) return '';
  const bytes = (text: string): string => text.replaceAll('+', ' ').replace(ESCAPES, decodeEscape);
  const pairs = search.slice(1).split('&').filter(Boolean);
  return pairs
    .map((pair) => {
      const [name = '', ...value] = pair.split('=');
      return JSON.stringify([bytes(name), bytes(value.join('='))]);
    })
    .sort()
    .join('&');
}
