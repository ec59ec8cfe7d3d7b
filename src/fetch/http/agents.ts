import type { Socket } from 'node:net';
import { Agent, buildConnector } from 'undici';
import { messageOf } from '../../util/errors.js';
import { BadCertificate } from '../network/errors.js';
import type { ConnectionProfile, Network } from '../network/network.js';

/** A function may give every request a proxy of its own. */
const MAX_AGENTS = 256;
const CERTIFICATE_CODES = /CERT|UNABLE_TO_VERIFY|INVALID_CA|INVALID_PURPOSE/;

/** A pool of connections for each way, so that none opened by one proxy or without the guard serves another. */
export class Agents {
  readonly #agents = new Map<string, Agent>();

  constructor(private readonly network: Network) {}

  for(profile: ConnectionProfile): Agent {
    const agent = this.#agents.get(profile.key) ?? this.#create(profile);
    // The map's order is that of last use.
    this.#agents.delete(profile.key);
    this.#agents.set(profile.key, agent);
    for (const [key, oldest] of this.#agents) {
      if (this.#agents.size <= MAX_AGENTS) break;
      this.#agents.delete(key);
      void oldest.close();
    }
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
      // The trip's signal bounds the total time, so undici's timeouts for gaps are off.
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
