import { errors } from 'undici';
import type { Request } from '../../spider/request.js';
import type { Response } from '../../spider/response.js';
import { FailRequest, messageOf } from '../../util/errors.js';
import { TurnEnd } from '../../util/turn-end.js';
import { readResponse } from '../body.js';
import type { FetchContext } from '../fetch-context.js';
import { dropConnectionHeaders } from '../middleware/connection-headers.js';
import { httpCookies } from '../middleware/cookies.js';
import { isRedirect, redirects } from '../middleware/redirects.js';
import { sendUserAgent } from '../middleware/user-agent.js';
import { pathAndQuery } from '../network/addresses.js';
import { ProxyFailure } from '../network/errors.js';
import { forwards, type Network } from '../network/network.js';
import { basicAuthOf } from '../network/proxy-server.js';
import { proxyRefusal } from '../network/tunnel.js';
import { joinHeaders } from '../response-headers.js';
import type { Transport } from '../transport.js';
import { Agents } from './agents.js';
import { decoded } from './decoding.js';
import { Reply } from './reply.js';

/** Plain HTTP, one hop at a time, through the request's proxy and the private-address guard. */
export class HttpTransport implements Transport {
  readonly name = 'http';
  readonly renders = false;
  readonly lendsPage = false;
  readonly middleware = { redirects, connectionHeaders: dropConnectionHeaders, sendUserAgent, cookies: httpCookies };
  readonly #agents: Agents;
  readonly #turnEnd = new TurnEnd();

  constructor(private readonly network: Network) {
    this.#agents = new Agents(network);
  }

  async send(request: Request, context: FetchContext): Promise<Response> {
    const url = new URL(request.url);
    const profile = await this.network.profileOf(request, context);
    const forwarder = url.protocol === 'http:' && forwards(profile) ? profile.proxy : undefined;
    const authorization = basicAuthOf(url);
    const options = {
      origin: url.origin,
      path: (forwarder ? url.origin : '') + pathAndQuery(url),
      method: request.method,
      headers: {
        'accept-encoding': 'gzip, deflate, br',
        ...(authorization && { authorization }),
        ...request.headers,
        ...forwarder?.headers,
      },
      body: request.body,
    };
    const reply = await Reply.to(options, this.#agents.for(profile), context.attempt.signal).catch((error) => {
      // A proxy that works answers for a site that does not, so silence is the proxy's own fault.
      const hungUp = error instanceof errors.SocketError || error?.code === 'ECONNRESET' || error?.code === 'EPIPE';
      throw forwarder && hungUp ? new ProxyFailure(forwarder.label, messageOf(error)) : error;
    });
    try {
      if (forwarder && reply.status === 407) throw proxyRefusal(forwarder, 407);
      const headers = joinHeaders(Object.entries(reply.headers));
      const head = { url: request.url, status: reply.status, headers };
      if (isRedirect(head) && new Set([reply.headers.location].flat()).size > 1) {
        throw new FailRequest('the redirect has Location headers that differ, so it is not known where it leads');
      }
      const response = await readResponse(head, decoded(reply, headers['content-encoding']), context);
      await this.#turnEnd.wait();
      return response;
    } catch (error) {
      await reply.return();
      throw error;
    }
  }

  close(): Promise<void> {
    return this.#agents.close();
  }
}
