import { once } from 'node:events';
import { Agent, createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../../util/errors.js';
import { bareHost, pathAndQuery } from '../../network/addresses.js';
import { ProxyFailure } from '../../network/errors.js';
import { type ConnectionProfile, forwards, type Network } from '../../network/network.js';
import { proxyRefusal } from '../../network/tunnel.js';

const MAX_HEADER_BYTES = 256 * 1024;
const MAX_FAILURES = 1000;
const HOP_HEADERS = /^(connection|keep-alive|proxy-connection|proxy-authorization|transfer-encoding)$/i;

/** What the relay holds for one connection profile. It is dropped whole at a switch. */
interface Upstreams {
  profile: ConnectionProfile;
  agent: Agent;
  tunnels: Set<Duplex>;
  failures: LRUCache<string, Error>;
}

/**
 * The loopback proxy that one browser context talks through. Chromium can't change a context's proxy, give a
 * SOCKS password or refuse an address, so the relay does those. It remembers why a connection failed, as
 * Chromium reports only that it did.
 */
export class Relay {
  readonly #server = createServer({ maxHeaderSize: MAX_HEADER_BYTES, requestTimeout: 0, keepAliveTimeout: 0 });
  #upstreams: Upstreams;

  constructor(
    private readonly network: Network,
    profile: ConnectionProfile,
  ) {
    this.#upstreams = this.#upstreamsFor(profile);
    this.#server.on('request', (incoming, outgoing) => this.#forward(incoming, outgoing));
    this.#server.on('connect', (incoming, client, head) => void this.#tunnel(incoming, client, head));
  }

  async listen(): Promise<string> {
    await once(this.#server.listen(0, '127.0.0.1').unref(), 'listening');
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Open tunnels are closed, or HTTPS would stay on the last proxy. */
  switchTo(profile: ConnectionProfile): void {
    if (profile.key === this.#upstreams.profile.key) return;
    this.#disconnect();
    this.#upstreams = this.#upstreamsFor(profile);
  }

  /** Why the last connection for `url` failed, if it did. */
  failureOf(url: string): Error | undefined {
    const target = URL.parse(url);
    return target ? this.#upstreams.failures.get(endpointOf(target).join(' ')) : undefined;
  }

  close(): void {
    this.#disconnect();
    this.#server.close().closeAllConnections();
  }

  #disconnect(): void {
    this.#upstreams.agent.destroy();
    for (const tunnel of this.#upstreams.tunnels) tunnel.destroy();
  }

  #upstreamsFor(profile: ConnectionProfile): Upstreams {
    const agent = new Agent({ keepAlive: true, timeout: 4000 });
    agent.createConnection = ({ host, port }, done) =>
      void this.network.dialPlain(profile, host as string, Number(port)).then(
        (socket) => done?.(null, socket),
        (error) => done?.(error, undefined as never),
      );
    return { profile, agent, tunnels: new Set(), failures: new LRUCache({ max: MAX_FAILURES }) };
  }

  #forward(incoming: IncomingMessage, outgoing: ServerResponse): void {
    const upstreams = this.#upstreams;
    const url = URL.parse(incoming.url ?? '');
    if (url?.protocol !== 'http:') return void outgoing.writeHead(400).end();
    const [host, port] = endpointOf(url);
    const forwarder = forwards(upstreams.profile) ? upstreams.profile.proxy : undefined;
    const fail = (error: Error): void => {
      if (!outgoing.headersSent && !outgoing.destroyed) note(upstreams, url, error);
      outgoing.destroy();
    };
    const asking = request({
      agent: upstreams.agent,
      host,
      port,
      method: incoming.method,
      path: (forwarder ? url.origin : '') + pathAndQuery(url),
      headers: [...endToEnd(incoming), ...Object.entries(forwarder?.headers ?? {}).flat()],
      maxHeaderSize: MAX_HEADER_BYTES,
    });
    asking.on('error', (error: NodeJS.ErrnoException) => {
      const hungUp = error.code === 'ECONNRESET' && !asking.reusedSocket;
      fail(forwarder && hungUp ? new ProxyFailure(forwarder.label, messageOf(error)) : error);
    });
    asking.on('response', (reply) => {
      try {
        if (forwarder && reply.statusCode === 407) throw proxyRefusal(forwarder, 407);
        // This throws on a status or a header that Node can read but will not write.
        outgoing.writeHead(reply.statusCode as number, endToEnd(reply));
        note(upstreams, url, undefined);
        pipeline(reply, outgoing, () => {});
      } catch (error) {
        fail(error as Error);
      }
    });
    outgoing.on('close', () => outgoing.writableFinished || asking.destroy());
    incoming.pipe(asking);
  }

  async #tunnel(incoming: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const upstreams = this.#upstreams;
    upstreams.tunnels.add(client);
    client.on('error', () => {}).on('close', () => upstreams.tunnels.delete(client));
    const url = URL.parse(`https://${incoming.url}`);
    if (!url) return void client.destroy();
    let upstream: Socket;
    try {
      upstream = await this.network.dial(upstreams.profile, ...endpointOf(url));
    } catch (error) {
      note(upstreams, url, error as Error);
      return void client.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
    }
    if (client.destroyed) return void upstream.destroy();
    note(upstreams, url, undefined);
    client.write('HTTP/1.1 200 Connection Established\r\n\r\n');
    upstream.write(head);
    pipeline(client, upstream, () => {});
    pipeline(upstream, client, () => {});
  }
}

function endpointOf({ hostname, port, protocol }: URL): [host: string, port: number] {
  return [bareHost(hostname), Number(port || (protocol === 'https:' ? 443 : 80))];
}

function note({ failures }: Upstreams, url: URL, error: Error | undefined): void {
  if (error) failures.set(endpointOf(url).join(' '), error);
  else failures.delete(endpointOf(url).join(' '));
}

/** The headers as they were written, names and values in turn, less those that concern one connection. */
function endToEnd({ rawHeaders }: IncomingMessage): string[] {
  return rawHeaders.filter((_, index) => !HOP_HEADERS.test(rawHeaders[index - (index % 2)] ?? ''));
}
