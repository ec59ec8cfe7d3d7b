import { once } from 'node:events';
import type { Server, Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { Client } from '../../src/fetch/http/client.js';
import { decoded } from '../../src/fetch/http/decoding.js';
import { type ConnectionProfile, Network } from '../../src/fetch/network/network.js';
import { joinHeaders } from '../../src/fetch/response-headers.js';

const PROFILE = { key: '', proxy: undefined, guarded: false, verifyTls: false, http2: true, connectMs: 20_000 };

type Options = { signal?: AbortSignal; method?: string; body?: string; headers?: Record<string, string> };

/** A function that fetches as the plain HTTP transport does, with no middleware and no retries around it. */
export function httpClient(profile: Partial<ConnectionProfile> = {}, network = new Network()) {
  const client = new Client(network, { ...PROFILE, ...profile });
  onTestFinished(() => client.destroy());
  return (url: string, { signal = new AbortController().signal, ...request }: Options = {}) =>
    client.exchange({ url, method: 'GET', headers: {}, body: undefined, ...request }, signal, async (reply) => {
      const headers = joinHeaders(Object.entries(reply.headers));
      const body = await text(decoded(reply, headers['content-encoding'], headers['content-length']));
      return { status: reply.status, headers, body };
    });
}

/** Listens on loopback for one test. Gives the server's `host:port`, and every connection that it has had. */
export async function listening(server: Server, host = '127.0.0.1') {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { host: `${host}:${(server.address() as { port: number }).port}`, sockets };
}
