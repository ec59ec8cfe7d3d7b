import type { Socket } from 'node:net';
import { LRUCache } from 'lru-cache';
import { Agent, buildConnector } from 'undici';
import { messageOf } from '../../util/errors.js';
import { BadCertificate } from '../network/errors.js';
import type { ConnectionProfile, Network } from '../network/network.js';

/** A function may give every request a proxy of its own. */
const MAX_AGENTS = 256;
const CERTIFICATE_CODES = /CERT|UNABLE_TO_VERIFY|INVALID_CA|INVALID_PURPOSE/;

/** A pool of connections for each connection profile, so that none opened by one proxy or without the guard serves another. */
export class Agents {
  readonly #agents = new LRUCache<string, Agent>({ max: MAX_AGENTS, dispose: (agent) => void agent.close() });

  constructor(private readonly network: Network) {}

  for(profile: ConnectionProfile): Agent {
    const known = this.#agents.get(profile.key);
    if (known) return known;
    const agent = this.#create(profile);
    this.#agents.set(profile.key, agent);
    return agent;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#agents.values()].map((agent) => agent.destroy()));
  }

  #create(profile: ConnectionProfile): Agent {
    const secure = buildConnector({ rejectUnauthorized: profile.verifyTls });
    const open = async (target: buildConnector.Options): Promise<Socket> => {
      const { protocol, hostname, port } = target;
      if (protocol === 'http:') return this.network.dialPlain(profile, hostname, Number(port || 80));
      const httpSocket = await this.network.dial(profile, hostname, Number(port || 443));
      return new Promise((resolve, reject) =>
        secure({ ...target, httpSocket }, (error: NodeJS.ErrnoException | null, socket: Socket | null) => {
          if (socket) return resolve(socket);
          httpSocket.destroy();
          reject(CERTIFICATE_CODES.test(error?.code ?? '') ? new BadCertificate(messageOf(error)) : error);
        }),
      );
    };
    return new Agent({
      // The attempt's signal bounds the total time, so undici's timeouts for gaps are off.
      headersTimeout: 0,
      bodyTimeout: 0,
      maxHeaderSize: 256 * 1024,
      connect: (target, done) =>
        void open(target).then(
          (socket) => done(null, socket),
          (error) => done(error, null),
        ),
    });
  }
}
