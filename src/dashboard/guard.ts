import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { InputError } from '../util/errors.js';
import { HttpError } from './exchange.js';

/** Wrong guesses are not rate limited, so a token must be too long to guess. */
const TOKEN_FORM = /^[!-~]{16,}$/;
const SET_A_TOKEN = 'set CRAWL_CLUSTER_DASHBOARD_TOKEN or --token, for example to what "openssl rand -hex 16" prints';

export interface Access {
  /** The name or address to listen on. */
  host: string;
  token?: string;
  /** Other names by which it is reached. */
  allowedHosts: string[];
}

const isLoopback = (host: string): boolean =>
  host === 'localhost' || (isIP(host) > 0 && ipaddr.process(host).range() === 'loopback');

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
const same = (a: string, b: string): boolean => timingSafeEqual(digest(a), digest(b));

/** Access control. Each method throws an HttpError for a request that is not allowed. */
export class Guard {
  readonly #names: Set<string>;
  readonly #token: string | undefined;
  /** Replaces the token in a browser. Cookies ignore ports, so the cookie's name is derived from the token too. */
  readonly #cookie: string;

  constructor({ host, token, allowedHosts }: Access) {
    const exposed = isLoopback(host) ? allowedHosts[0] : host;
    if (token === undefined && exposed !== undefined) {
      throw new InputError(`a dashboard on ${exposed} can be reached by others, so it needs a token; ${SET_A_TOKEN}`);
    }
    if (token !== undefined && !TOKEN_FORM.test(token)) {
      throw new InputError(`the token needs 16 or more ASCII characters, and no space; ${SET_A_TOKEN}`);
    }
    const derived = (purpose: string): string => createHmac('sha256', `${token}`).update(purpose).digest('hex');
    this.#names = new Set([host, ...allowedHosts].map((name) => name.toLowerCase()));
    this.#token = token;
    this.#cookie = `crawl-cluster-${derived('name').slice(0, 8)}=${derived('session')}`;
  }

  /** Stops DNS rebinding: another site could point its own name at this address, and so become the same origin. */
  checkHost({ headers }: IncomingMessage): void {
    const name = URL.parse(`http://${headers.host}`)?.hostname.replace(/^\[|\]$/g, '') ?? '';
    if (isLoopback(name) || this.#names.has(name) || (this.#token && isIP(name))) return;
    throw new HttpError(
      403,
      'this is not a name of the dashboard; use its address, or start it with --allow-host NAME',
    );
  }

  checkSite({ method, url, headers }: IncomingMessage): void {
    const isLink = method === 'GET' && url === '/' && headers['sec-fetch-dest'] === 'document';
    const site = headers['sec-fetch-site'] ?? 'none';
    const otherSite = site !== 'none' && site !== 'same-origin' && !isLink;
    const otherOrigin = headers.origin !== undefined && URL.parse(headers.origin)?.host !== headers.host?.toLowerCase();
    if (otherSite || otherOrigin) {
      throw new HttpError(403, "requests from other sites are refused; a proxy must pass on the browser's Host header");
    }
    // Stops CSRF: no form can send this type, and another site's script needs a CORS preflight, which always fails.
    if (method === 'POST' && !/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
      throw new HttpError(415, 'send JSON, with "Content-Type: application/json"');
    }
  }

  checkToken({ headers }: IncomingMessage): void {
    if (this.#token === undefined) return;
    const [, bearer = ''] = /^Bearer +(.*)/i.exec(headers.authorization ?? '') ?? [];
    if (same(bearer, this.#token) || headers.cookie?.split(/; */).some((pair) => same(pair, this.#cookie))) return;
    throw new HttpError(401, 'the dashboard needs its token; sign in, or send "Authorization: Bearer TOKEN"');
  }

  signIn(token: string, { headers }: IncomingMessage, response: ServerResponse): void {
    if (this.#token === undefined) return;
    if (!same(token, this.#token))
      throw new HttpError(401, 'that is not the token that the dashboard was started with');
    const secure = headers.origin?.startsWith('https:') ? '; Secure' : '';
    response.setHeader('set-cookie', `${this.#cookie}; Path=/; HttpOnly; SameSite=Strict${secure}`);
  }
}
