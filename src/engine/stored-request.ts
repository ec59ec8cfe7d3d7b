import { isDisallowed } from '../fetch/scope.js';
import { urlUserId } from '../fetch/session/start-origins.js';
import { SITEMAP_QUEUE } from '../frontier/queue-names.js';
import {
  buildPayload,
  type Meta,
  type Payload,
  type Request,
  type RequestOptions,
  sessionOf,
} from '../spider/request.js';
import type { ResolvedRoute, Spider } from '../spider/spider.js';
import type { Sealed, SpiderSecrets } from '../spider/spider-secrets.js';
import type { Entry } from '../store/entry.js';
import { fingerprint, hashToId } from '../store/fingerprint.js';
import { withoutParams } from '../store/ignored-params.js';
import { parseExactly } from '../util/large-integers.js';
import { isSameList } from './page/paging.js';
import { packRequest } from './request-size.js';

/** What a request that `submitForm` made has besides its options. */
interface FormDetails extends Pick<Request, 'bodyEncoding'> {
  /** Each way in which its body spells a password, for whichever worker sends it to hide. */
  passwords?: string[];
}

export type EntryOptions = RequestOptions & FormDetails & Pick<StoredRequest, 'movedFrom'> & Pick<Entry, 'lastmod'>;

/** What the frontier keeps for a request, as JSON. This is a stored format: only add to it. */
export interface StoredRequest
  extends Payload,
    Sealed,
    FormDetails,
    Pick<Request, 'proxy' | 'userAgent' | 'account' | 'category' | 'session'> {
  url: string;
  meta?: Meta;
  /** Its `meta` holds an integer that a number would round. */
  hasBigInt?: true;
  /** The host name of the start URL that it descends from. */
  site: string;
  referer?: string;
  /** Which user's login its start URL had, if any. */
  urlUser?: string;
  /** Its URL is http, and one on the way to it was https. */
  downgraded?: true;
  /** It must stay within the task's scope, through redirects too. */
  scoped?: true;
  /** Its id is not its fingerprint, so where it lands says nothing about what has been seen. */
  keyed?: true;
  /** Tells it from other requests for the same page in one run. */
  nonce?: string;
  /** Of a keyed request that a redirect has handed to another route: the id of the first, so that a circle ends. */
  movedFrom?: string;
  /** Of a sitemap: how many others led to it. */
  nesting?: number;
  /** Of a further page of a list that may stop early: the id of the list's first page. */
  head?: string;
  /** Of a page that is fetched again for the items or links that were set aside. */
  given?: Given;
}

/** Hashes of what a page has given already. */
export interface Given {
  body: string;
  /** One for each item that was emitted, in order. It is empty if the item was not kept. */
  items: string[];
  /** Of those that no filter would stop a second time. */
  links: string[];
}

/** Where a request comes from. */
export interface Source {
  origin: Entry['origin'];
  /** The same each time that this very request is made, and different for any other. */
  nonce: string;
  scoped?: boolean;
  parent?: { request: StoredRequest; id: string; url: string; depth: number; route: ResolvedRoute };
}

export function createEntry(spider: Spider, given: URL, options: EntryOptions, source: Source): Entry {
  const { origin, parent, nonce } = source;
  const url = parent ? given : withoutLogin(given);
  const route = options.route === undefined ? spider.routeFor(url) : spider.route(options.route);
  const payload = buildPayload(options);
  const once = options.dedupe !== false;
  const key = once ? options.key : nonce;
  const category = options.category ?? parent?.request.category;
  const session = sessionOf(options, parent?.request.session);
  const sameCategory = category === parent?.request.category;
  const staysInPlace = parent && sameCategory && session === parent.request.session;
  const paging = once && route.stopEarly && staysInPlace && pagesOn(parent, route, url, payload);
  // Nothing would lead a later run to a list that was pushed, or found on a page that the run may not fetch.
  const mayBeLeftOut = spider.settings.adaptive && parent?.request.category !== undefined && !sameCategory;
  const isSeed = origin === 'push' || parent?.route.list === false || mayBeLeftOut;
  const request: StoredRequest = {
    url: url.href,
    ...payload,
    bodyEncoding: options.bodyEncoding,
    passwords: options.passwords,
    meta: options.meta ? { ...parent?.request.meta, ...options.meta } : parent?.request.meta,
    category,
    session,
    site: parent?.request.site ?? url.hostname,
    referer: parent?.url,
    urlUser: parent ? parent.request.urlUser : urlUserId(given),
    downgraded: parent && downgradeTo(url, parent.request, parent.url),
    proxy: options.proxy,
    userAgent: options.userAgent,
    account: options.account ?? parent?.request.account,
    scoped: source.scoped || undefined,
    keyed: key !== undefined || undefined,
    nonce: origin === 'push' || !once ? nonce : undefined,
    movedFrom: options.movedFrom,
    head: paging ? (parent.request.head ?? parent.id) : undefined,
  };
  const id = key === undefined ? requestId(spider, route, { url, ...payload, session }) : hashToId(`key ${key}`);
  return {
    id: scopedId(spider, id, category),
    queue: route.name,
    host: url.host,
    priority: options.priority ?? 0,
    depth: parent ? parent.depth + 1 : 0,
    filter: once ? (route.list ? 'run' : 'task') : 'none',
    origin,
    category,
    paging: paging || undefined,
    root: (once && route.list && isSeed) || undefined,
    lastmod: once && !route.list && route.revisitAfter === 'lastmod' ? (options.lastmod ?? 0) : undefined,
    data: packRequest(sealed(spider, request, origin, source.scoped)),
  };
}

/** Whether a link leads to a further page of the list that it is on, and not to another list of the same route. */
function pagesOn(
  parent: NonNullable<Source['parent']>,
  route: ResolvedRoute,
  { href }: URL,
  { body }: Payload,
): boolean {
  if (route.name !== parent.route.name) return false;
  return [parent.request, { url: parent.url }].some((from) => isSameList(from, { url: href, body }));
}

/** The period at which a route's pages are fetched again, if it has one. */
export function findRevisitMs({ list, revisitAfter }: ResolvedRoute): number | undefined {
  return !list && typeof revisitAfter === 'number' ? revisitAfter : undefined;
}

/** A request's fingerprint, but for the parameters that its spider ignores. */
export function requestId(
  { ignoredParams }: Spider,
  route: ResolvedRoute,
  request: Payload & { url: URL; session?: string },
): string {
  return fingerprint({ ...request, url: withoutParams(request.url, ignoredParams) }, route.mode !== 'static');
}

/** Where dedupe is scoped to the category, one page in two categories is two requests. */
export function scopedId({ settings }: Spider, id: string, category: string | undefined): string {
  return category !== undefined && settings.dedupeScope === 'category' ? hashToId(`category ${id} ${category}`) : id;
}

export function createSitemapEntry(
  spider: Spider,
  given: URL,
  origin: Entry['origin'],
  more: Partial<StoredRequest>,
): Entry {
  const url = origin === 'link' ? given : withoutLogin(given);
  const request = { site: url.hostname, urlUser: urlUserId(given), ...more, url: url.href };
  return {
    id: scopedId(spider, hashToId(`sitemap ${fingerprint({ url, session: more.session }, false)}`), more.category),
    queue: SITEMAP_QUEUE,
    host: url.host,
    priority: 0,
    depth: 0,
    filter: 'run',
    origin,
    category: more.category,
    root: origin === 'push' || undefined,
    data: packRequest(sealed(spider, request, origin, origin === 'link')),
  };
}

/** The login of a start or pushed URL is kept for its whole origin instead, so that no URL shows it. */
function withoutLogin(url: URL): URL {
  return url.username || url.password ? Object.assign(new URL(url), { username: '', password: '' }) : url;
}

/** The `downgraded` of a link on the page that `parent` landed on. */
export function downgradeTo(url: URL, parent: StoredRequest, pageUrl: string): true | undefined {
  if (url.protocol !== 'http:') return undefined;
  return parent.downgraded || parent.url.startsWith('https:') || pageUrl.startsWith('https:') || undefined;
}

/** `isFound`: whether its URL is a site's text. */
function sealed(spider: Spider, request: StoredRequest, origin: Entry['origin'], isFound = false): StoredRequest {
  const { secrets } = spider;
  if (secrets.isEmpty) return request;
  // Whoever knows a secret's old value must not have the next one sent to a host of their own.
  if (origin === 'push' && isDisallowed(spider, request.site)) return request;
  const by = origin === 'push' ? 'site' : 'spider';
  const type = request.headers?.['content-type'] ?? '';
  const bodyEncoding = /json/.test(type) ? 'json' : /urlencoded/.test(type) ? 'form' : 'raw';
  return secrets.seal(request, {
    headers: { by },
    body: { by, encoding: bodyEncoding },
    passwords: { by },
    meta: { by },
    proxy: { by, encoding: 'component' },
    userAgent: { by },
    url: { by: isFound ? 'site' : by, encoding: 'component' },
    referer: { by: 'site', encoding: 'component' },
  });
}

/** As it is stored, with the names of its secrets. Its URL may then not parse. */
export function unpackRequest(data: string): StoredRequest {
  const request = { url: '', site: '', ...JSON.parse(data) };
  return request.hasBigInt ? { ...request, ...parseExactly<object>(data) } : request;
}

/** With the values of its secrets. Throws if this process lacks one. */
export function unsealRequest(data: string, secrets: SpiderSecrets): StoredRequest {
  return secrets.unseal(unpackRequest(data));
}

/** What tells one request from another that has no fingerprint. Hashes of this are stored, so keep its form. */
export function requestContent(data: string, secrets: SpiderSecrets): object {
  return { ...unsealRequest(data, secrets), nonce: undefined, urlUser: undefined, downgraded: undefined };
}
