import { hash } from 'node:crypto';
import { unescape as percentDecoded } from 'node:querystring';
import { BAD_PROXY, readProxyUrl } from '../../spider/proxy-url.js';
import { InputError } from '../../util/errors.js';
import { redacted } from '../../util/redaction.js';
import { bareHost } from './addresses.js';

export interface ProxyServer {
  kind: 'http' | 'https' | 'socks';
  host: string;
  port: number;
  username: string;
  password: string;
  /** What an HTTP proxy is sent with each request. */
  headers: Record<string, string>;
  /** For logs and stats: the URL with its password hidden. */
  label: string;
  /** The URL with no user name or password. Bytes are counted by this, as a gateway's user name may change with each request. */
  address: string;
}

const DEFAULT_PORTS = { http: 80, https: 443, socks: 1080 };

export function parseProxy(text: string): ProxyServer {
  const href = readProxyUrl(text);
  if (href === undefined) throw new InputError(`proxy: ${BAD_PROXY}`);
  const url = new URL(href);
  const kind = url.protocol === 'http:' ? 'http' : url.protocol === 'https:' ? 'https' : 'socks';
  const authorization = basicAuthHeader(url);
  // A user name that stands alone is an API key.
  const user = url.password ? `${redacted(url.username)}:***@` : url.username && '***@';
  return {
    kind,
    host: bareHost(url.hostname),
    port: Number(url.port || DEFAULT_PORTS[kind]),
    username: percentDecoded(url.username),
    password: percentDecoded(url.password),
    headers: authorization ? { 'proxy-authorization': authorization } : {},
    label: `${url.protocol}//${user}${url.host}`,
    address: `${url.protocol}//${url.host}`,
  };
}

/** Tells proxies apart, even by their passwords alone, and is safe to store. */
export function proxyId(text: string): string {
  return hash('sha256', text).slice(0, 12);
}

export function basicAuthHeader({ username, password }: URL): string | undefined {
  if (!username && !password) return undefined;
  return `Basic ${Buffer.from(percentDecoded(`${username}:${password}`)).toString('base64')}`;
}
