import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import type { Request } from '../../spider/request.js';
import type { TaskKv } from '../../store/task-kv.js';
import { readMessage } from '../../util/errors.js';
import { getOrCreate } from '../../util/maps.js';
import { LocalShortage } from '../errors.js';
import type { FetchContext } from '../fetch-context.js';
import type { FetchTask } from '../task-caches.js';
import { bareHost, isLocalName, isPublicAddress } from './addresses.js';
import { connectToAny } from './connect.js';
import { cachedResolver, type Resolve } from './dns-cache.js';
import { type EnvironmentProxies, readEnvironmentProxies } from './environment-proxies.js';
import { PrivateAddress, ProxyFailure } from './errors.js';
import { IdleConnections } from './idle-connections.js';
import { type ProxyServer, parseProxy } from './proxy-server.js';
import { Shortages } from './shortages.js';
import type { TrafficMeter } from './traffic.js';
import { tunnel } from './tunnel.js';

const CONNECT_WITHIN_MS = 20_000;
/** For this long after a shortage, idle connections leave their descriptors to files and to the store. */
const FRUGAL_MS = 60_000;
/** A lookup that fails this soon after a shortage is put down to it. */
const SHORTAGE_LASTS_MS = 1000;
const SITES_NAMESPACE = 'site_addresses';

/** How a request leaves this machine. Requests may share connections only if their profiles have one `key`. */
export interface ConnectionProfile {
  key: string;
  proxy: ProxyServer | undefined;
  /** Set if the spider names no proxy. Each URL then has a profile of its own, which `profileFor` gives. */
  environment?: EnvironmentProxies;
  /** Whether private addresses are refused. */
  guarded: boolean;
  /** Whether a name is checked here even if a proxy will look it up. */
  checksNames?: boolean;
  verifyTls: boolean;
  /** Whether plain HTTP offers HTTP/2, if the spider says. */
  http2: boolean | undefined;
  connectMs: number;
  /** That of the task whose connections these are. */
  traffic?: TrafficMeter;
}

/** Whether a request for an http:// URL is handed whole to the proxy. Many proxies tunnel only to port 443. */
export function forwards({ proxy }: ConnectionProfile): boolean {
  return proxy !== undefined && proxy.kind !== 'socks';
}

/** The profile for one connection. A redirect, or a page's own request, may need another proxy than the page did. */
export function profileFor(profile: ConnectionProfile, url: string | URL): ConnectionProfile {
  const proxy = profile.environment?.(new URL(url));
  return proxy ? { ...profile, proxy, key: `${profile.key} ${proxy.label}` } : profile;
}

/** Opens the connections of both transports, so that proxies, DNS and the guard behave the same on each. */
export class Network {
  readonly idle = new IdleConnections();
  readonly shortages = new Shortages();
  readonly #resolve: Resolve;
  readonly #environment = readEnvironmentProxies(process.env);

  constructor(
    // As in a browser, every name under .localhost is this machine, whether or not the system knows it.
    resolve: Resolve = (host) => lookup(isLocalName(host) ? 'localhost' : host, { all: true }),
    private readonly isPublic = isPublicAddress,
  ) {
    this.#resolve = cachedResolver((host) => {
      const since = performance.now() - SHORTAGE_LASTS_MS;
      return resolve(host).catch((error) => {
        throw this.shortages.note(error) ?? this.shortages.suspectedSince(since) ?? error;
      });
    });
  }

  async chooseProfile(request: Request, context: FetchContext): Promise<ConnectionProfile> {
    const { verifyTls, http2, allowPrivateAddresses } = context.task.spider.settings;
    const proxy = request.proxy === undefined ? undefined : parseProxy(request.proxy);
    const environment = !proxy && context.route.proxy === undefined ? this.#environment : undefined;
    const site = bareHost(context.attempt.info.site);
    const siteProxy =
      proxy ?? environment?.(Object.assign(new URL(request.url), { hostname: context.attempt.info.site }));
    // Behind a proxy no name is looked up here, as that would tell the local resolver what is being crawled.
    const byName = siteProxy !== undefined || isIP(site) > 0 || isLocalName(site);
    const { publicOnly = false } = context.task;
    const guarded =
      publicOnly ||
      (!allowPrivateAddresses && (byName ? !this.#looksPrivate(site) : await this.#isPublicSite(site, context.task)));
    // A proxy that hangs must leave time to try another.
    const connectMs = proxy ? Math.min(CONNECT_WITHIN_MS, Math.ceil(context.route.timeoutMs / 3)) : CONNECT_WITHIN_MS;
    const { traffic } = context.task;
    const key = [traffic.id, guarded, verifyTls, http2, connectMs, request.proxy ?? !!environment].join(' ');
    return { key, proxy, environment, guarded, checksNames: publicOnly, verifyTls, http2, connectMs, traffic };
  }

  /** A connection on which to send requests for http:// URLs: to the proxy itself, if it `forwards` them. */
  dialPlain(profile: ConnectionProfile, host: string, port: number): Promise<Socket> {
    return this.#dial(profile, host, port, !forwards(profile));
  }

  /** A connection to `host`, through the profile's proxy if it has one. */
  dial(profile: ConnectionProfile, host: string, port: number): Promise<Socket> {
    return this.#dial(profile, host, port, true);
  }

  async #dial(profile: ConnectionProfile, host: string, port: number, tunnelled: boolean): Promise<Socket> {
    if (this.shortages.since(performance.now() - FRUGAL_MS)) this.idle.closeAll();
    else this.idle.makeRoom();
    try {
      return await this.#connect(profile, host, port, tunnelled);
    } catch (error) {
      if (!(error instanceof LocalShortage && this.idle.closeAll())) throw error;
      return this.#connect(profile, host, port, tunnelled);
    }
  }

  async #connect(profile: ConnectionProfile, host: string, port: number, tunnelled: boolean): Promise<Socket> {
    const { proxy, guarded, connectMs } = profile;
    if (guarded && this.#looksPrivate(host)) throw new PrivateAddress(host);
    if (proxy && profile.checksNames && (await this.#hasPrivateAddress(host))) throw new PrivateAddress(host);
    const blame = (error: unknown): never => {
      throw this.shortages.note(error) ?? (proxy ? new ProxyFailure(proxy.label, readMessage(error)) : error);
    };
    const found = await this.#resolve(proxy?.host ?? host).catch(blame);
    // The socket is given the very addresses that were checked, so a second answer from DNS can't differ.
    const addresses = guarded && !proxy ? found.filter(({ address }) => this.isPublic(address)) : found;
    if (!addresses.length) throw new PrivateAddress(`${host} (${found[0]?.address})`);
    const connecting = new AbortController();
    let socket: Socket | undefined;
    const timer = setTimeout(() => {
      connecting.abort(new Error(`no connection in ${connectMs} ms`));
      socket?.destroy(connecting.signal.reason);
    }, connectMs);
    try {
      socket = await connectToAny(addresses, proxy?.port ?? port, connecting.signal).catch(blame);
      profile.traffic?.watch(socket, proxy?.address);
      if (proxy?.kind === 'https') {
        socket = secured(socket, proxy.host, profile);
        await once(socket, 'secureConnect').catch(blame);
      }
      if (proxy && tunnelled) await tunnel(socket, proxy, host, port);
      return socket;
    } catch (error) {
      socket?.destroy();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  #looksPrivate(host: string): boolean {
    return isIP(host) ? !this.isPublic(host) : isLocalName(host);
  }

  /** A name that only the proxy can look up is left to it. */
  async #hasPrivateAddress(host: string): Promise<boolean> {
    const found = await this.#resolve(host).catch(() => []);
    return found.some(({ address }) => !this.isPublic(address));
  }

  /** A name that does not resolve counts as public for now. */
  #isPublicSite(site: string, { kv, publicSites: sites }: FetchTask): Promise<boolean> {
    return getOrCreate(sites, site, () =>
      this.#lookUpSite(site, kv).catch((error) => {
        sites.delete(site);
        if (!(error instanceof LocalShortage)) return true;
        this.idle.closeAll();
        throw error;
      }),
    );
  }

  /** A site that was once public stays so on every worker, or it could lift the guard by changing its DNS. */
  async #lookUpSite(site: string, kv: TaskKv): Promise<boolean> {
    const [noted] = await kv.get(SITES_NAMESPACE, [site]);
    if (noted) return true;
    const isPublic = (await this.#resolve(site)).some(({ address }) => this.isPublic(address));
    if (isPublic) await kv.set(SITES_NAMESPACE, { [site]: 'public' });
    return isPublic;
  }
}

function secured(socket: Socket, host: string, { verifyTls }: ConnectionProfile): Socket {
  const servername = isIP(host) ? undefined : host;
  // Between one owner and the next, an error with no listener would end the process.
  return connectTls({ socket, host, servername, rejectUnauthorized: verifyTls }).on('error', () => {});
}
