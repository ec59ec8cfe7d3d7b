import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { HttpError } from '../api/errors.js';
import { isLoopback } from '../fetch/network/addresses.js';
import { InputError } from '../util/errors.js';

/** Wrong guesses are not rate limited, so a token must be too long to guess. */
const TOKEN_FORM = /^[!-~]{16,}$/;
/** A session ends by itself, so that its sign-out need not be kept for ever. */
export const SESSION_MS = 30 * 86_400_000;
const SET_A_TOKEN = 'set CRAWL_CLUSTER_DASHBOARD_TOKEN or --token, for example to what "openssl rand -hex 16" prints';

export interface Access {
  /** The name or address to listen on. */
  host: string;
  token?: string;
  readToken?: string;
  /** Other names by which it is reached. */
  allowedHosts: string[];
}

/** What the page is told of its visitor. */
export interface Session {
  readOnly: boolean;
}

interface Visitor extends Session {
  /** Absent if the request has a token in place of a cookie. */
  sessionId?: string;
}

interface Key {
  token: string;
  readOnly: boolean;
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
const same = (a: string, b: string): boolean => timingSafeEqual(digest(a), digest(b));
const derived = (token: string, purpose: string): string => createHmac('sha256', token).update(purpose).digest('hex');

export const hasBody = ({ headers }: IncomingMessage): boolean =>
  'transfer-encoding' in headers || Number(headers['content-length']) > 0;

export const isChange = ({ method }: IncomingMessage): boolean => method !== 'GET' && method !== 'HEAD';

/** Access control. Each method throws an HttpError for a request that is not allowed. */
export class Guard {
  /** Made if none was given, since every user of the machine can reach a loopback port. */
  readonly ownToken: string | undefined;
  readonly #names: Set<string>;
  readonly #keys: Key[];
  /** Cookies ignore ports, so the name is derived from the token too. */
  readonly #cookieName: string;

  constructor({ host, token, readToken, allowedHosts }: Access) {
    const exposed = isLoopback(host) ? allowedHosts[0] : host;
    if (token === undefined && exposed !== undefined) {
      throw new InputError(`a dashboard on ${exposed} can be reached by others, so it needs a token; ${SET_A_TOKEN}`);
    }
    if (readToken !== undefined && (token ?? readToken) === readToken) {
      throw new InputError(`a read-only token needs a different token for full access beside it; ${SET_A_TOKEN}`);
    }
    this.ownToken = token === undefined ? randomBytes(16).toString('hex') : undefined;
    const tokens = [token ?? this.ownToken, readToken].filter((each) => each !== undefined);
    if (!tokens.every((each) => TOKEN_FORM.test(each))) {
      throw new InputError(`a token needs 16 or more ASCII characters, and no space; ${SET_A_TOKEN}`);
    }
    this.#names = new Set(['localhost', host, ...allowedHosts].map((name) => name.toLowerCase()));
    this.#cookieName = `crawl-cluster-${derived(`${tokens[0]}`, 'name').slice(0, 8)}`;
    this.#keys = tokens.map((each) => ({ token: each, readOnly: each === readToken }));
  }

  /** Stops DNS rebinding: another site could point its own name at this address, and so become the same origin. */
  checkHost({ headers }: IncomingMessage): void {
    const name = URL.parse(`http://${headers.host}`)?.hostname.replace(/^\[|\]$/g, '') ?? '';
    if (isIP(name) || this.#names.has(name)) return;
    throw new HttpError(
      403,
      'this is not a name of the dashboard; use its address, or start it with --allow-host NAME',
    );
  }

  checkSite(request: IncomingMessage): void {
    const { method, url, headers } = request;
    const isLink = method === 'GET' && url?.split('?')[0] === '/' && headers['sec-fetch-dest'] === 'document';
    const site = headers['sec-fetch-site'] ?? 'none';
    const otherSite = site !== 'none' && site !== 'same-origin' && !isLink;
    const otherOrigin = headers.origin !== undefined && URL.parse(headers.origin)?.host !== headers.host?.toLowerCase();
    if (otherSite || otherOrigin) {
      throw new HttpError(403, "requests from other sites are refused; a proxy must pass on the browser's Host header");
    }
    // Stops CSRF: a form always sends a type, never this one, and no token. Another site's script that sends either
    // needs a CORS preflight, which always fails.
    const type = headers['content-type'];
    const needsType = hasBody(request) || (type !== undefined && !/^Bearer /i.test(headers.authorization ?? ''));
    if (method === 'POST' && needsType && !/^application\/json\s*(;|$)/i.test(type ?? '')) {
      throw new HttpError(415, 'the body is not marked as JSON; send it with "Content-Type: application/json"');
    }
  }

  checkToken(request: IncomingMessage): Visitor {
    const [, bearer = ''] = /^Bearer +(.*)/i.exec(request.headers.authorization ?? '') ?? [];
    const key = this.#findKey(bearer);
    const visitor = key ? { readOnly: key.readOnly } : this.findSession(request);
    if (!visitor) {
      throw new HttpError(401, 'the token is missing or wrong; sign in, or send "Authorization: Bearer TOKEN"');
    }
    if (visitor.readOnly && isChange(request)) {
      throw new HttpError(403, 'this token is read-only; use the one for full access');
    }
    return visitor;
  }

  /** Reads the cookie, which is a session's id, signed with a token. The id begins with the time of signing in. */
  findSession({ headers }: IncomingMessage): Required<Visitor> | undefined {
    const cookies = (headers.cookie ?? '').matchAll(
      new RegExp(`(?:^|; *)${this.#cookieName}=((\\d+)-\\w+)\\.(\\w+)`, 'g'),
    );
    for (const [, sessionId = '', began, signature = ''] of cookies) {
      const key = this.#keys.find(({ token }) => same(signature, derived(token, sessionId)));
      if (key && Date.now() < Number(began) + SESSION_MS) return { readOnly: key.readOnly, sessionId };
    }
    return undefined;
  }

  accepts(token: string): boolean {
    return this.#findKey(token) !== undefined;
  }

  /** Returns the Set-Cookie header. With no `token`, it is one that signs out. */
  cookieFor(token: string | undefined, { headers }: IncomingMessage): string {
    const value = token === undefined ? '; Max-Age=0' : this.#beginSession(token);
    const secure = headers.origin?.startsWith('https:') ? '; Secure' : '';
    return `${this.#cookieName}=${value}; Path=/; HttpOnly; SameSite=Strict${secure}`;
  }

  #beginSession(token: string): string {
    const key = this.#findKey(token);
    if (!key) throw new HttpError(401, 'that is not a token that the dashboard was started with, or printed');
    const sessionId = `${Date.now()}-${randomBytes(16).toString('hex')}`;
    return `${sessionId}.${derived(key.token, sessionId)}`;
  }

  /** A token that was pasted often has a space after it. */
  #findKey(given: string): Key | undefined {
    return this.#keys.find(({ token }) => same(given.trim(), token));
  }
}
