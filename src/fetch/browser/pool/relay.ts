import { once } from 'node:events';
import { type AddressInfo, createServer, isIPv6, type Server, type Socket } from 'node:net';
import { LRUCache } from 'lru-cache';
import { hostAndPort } from '../../network/addresses.js';
import type { ConnectionProfile, Network } from '../../network/network.js';
import type { BrowserHandle, RelayAddress } from '../launch/browser-provider.js';
import { RelayConnection } from './relay-connection.js';
import { RelayLogin } from './relay-login.js';

const MAX_FAILURES = 1000;

/** Returns the server's URL. */
export async function listenForBrowser(server: Server, host: string): Promise<string> {
  await once(server.listen(0, host).unref(), 'listening');
  return `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

/** A context's proxy setting. Chromium goes to loopback addresses directly unless it is told not to. */
export const proxySetting = (server: string): { server: string; bypass: string } => ({ server, bypass: '<-loopback>' });

/**
 * The proxy that one browser context talks through. Chromium can't change a context's proxy, give a
 * SOCKS password, refuse an address or count a connection's bytes, so the relay does those. It remembers why a
 * connection failed, as Chromium reports only that it did.
 */
export class Relay {
  readonly login = new RelayLogin();
  readonly #server = createServer({ noDelay: true }, (client) => this.#accept(client)).on('error', (error) =>
    this.network.shortages.note(error),
  );
  readonly #connections = new Set<RelayConnection>();
  #failures = new LRUCache<string, Error>({ max: MAX_FAILURES });

  constructor(
    private readonly network: Network,
    private profile: ConnectionProfile,
    /** Left out, it listens on loopback. */
    private readonly address?: RelayAddress,
  ) {}

  listen(): Promise<string> {
    return listenForBrowser(this.#server, this.address?.host ?? '127.0.0.1');
  }

  /** Open connections are closed, or they would stay on the last proxy. */
  switchTo(profile: ConnectionProfile): void {
    if (profile.key === this.profile.key) return;
    this.#disconnect();
    this.profile = profile;
    this.#failures = new LRUCache({ max: MAX_FAILURES });
  }

  /** Why the last connection for `url` failed, if it did. */
  lastFailure(url: string): Error | undefined {
    const target = URL.parse(url);
    return target ? this.#failures.get(endpointKey(target)) : undefined;
  }

  /** A shortage that may have cost Chromium a connection since `time`. One that can't be accepted is dropped unseen. */
  shortageSince(time: number): Error | undefined {
    return this.network.shortages.suspectedSince(time);
  }

  /**
   * Says that no page in use is older than `time`. A tunnel does not show whether an answer is due, but one that has
   * been silent since then serves none of them. Chromium itself would keep over a hundred for each context.
   */
  pagesBeganAt(time: number): void {
    for (const connection of this.#connections) connection.idleUnlessUsedSince(time);
  }

  close(): void {
    this.#disconnect();
    this.#server.close();
  }

  #disconnect(): void {
    for (const connection of this.#connections) connection.destroy();
  }

  #accept(client: Socket): void {
    if (this.address && client.remoteAddress !== this.address.client) return void client.destroy();
    // A dial that fails after a switch says nothing about the new proxy.
    const failures = this.#failures;
    const note = (url: URL, error?: Error): unknown =>
      error ? failures.set(endpointKey(url), error) : failures.delete(endpointKey(url));
    const connection = new RelayConnection(client, this.network, this.profile, this.login, note);
    this.#connections.add(connection);
    client.on('close', () => this.#connections.delete(connection));
    void connection.serve();
  }
}

function endpointKey(url: URL): string {
  return hostAndPort(url).join(' ');
}

/** A request needs the relay, which its browser can't reach. */
export class RelayUnreachable extends Error {}

/** Where the relay must listen for a remote browser, if the request needs one. Counting bytes is not worth the detour. */
export async function relayAddressFor(
  remote: NonNullable<BrowserHandle['remote']>,
  profile: ConnectionProfile,
): Promise<RelayAddress | undefined> {
  if (!(profile.proxy || profile.environment || profile.guarded)) return undefined;
  const address = await remote.relayAddress();
  if (address) return address;
  const [need, without] = profile.proxy
    ? ['a proxy', 'set the proxy in the browser service, and give the spider allowPrivateAddresses: true and no proxy']
    : profile.environment
      ? ['a proxy from HTTP_PROXY or HTTPS_PROXY', "set NO_PROXY='*', and give the spider allowPrivateAddresses: true"]
      : ['the private-address guard', 'give the spider allowPrivateAddresses: true'];
  throw new RelayUnreachable(
    `${need} can't be used with --browser-endpoint ${remote.label}, since that browser can't connect back to this ` +
      `machine; let it, or ${without}`,
  );
}
