import type { Logger } from 'pino';
import { HttpError } from '../api/errors.js';
import type { ApiServices } from '../api/routing.js';
import { key } from '../cluster/registry/scripts.js';
import { readMessage } from '../util/errors.js';
import { SESSION_MS } from './guard.js';

/** The sessions that were signed out. Redis has them, so that they stay so after a restart and on other dashboards. */
export class SignOuts {
  /** Those that Redis does not have, since it was down or full. */
  readonly #unstored = new Set<string>();

  constructor(
    private readonly services: ApiServices,
    private readonly log: Logger,
  ) {}

  async add(sessionId: string): Promise<void> {
    const { client, health } = this.services;
    this.#unstored.add(sessionId);
    const stored = client.registry.redis.set(key(`signed-out:${sessionId}`), 1, 'PX', SESSION_MS).then(
      () => this.#unstored.delete(sessionId),
      (error) => this.log.warn(`a sign-out holds only until this dashboard stops: ${readMessage(error)}`),
    );
    // In an outage the command waits for Redis, and the visitor need not.
    await health.probe(() => stored).catch(() => {});
  }

  /** Throws if the session was signed out. A request that `changes` something must not wait out an outage. */
  async check(sessionId: string, changes: boolean): Promise<void> {
    const { client, health } = this.services;
    let isSignedOut = this.#unstored.has(sessionId);
    const read = async (): Promise<void> => {
      isSignedOut = (await client.registry.redis.exists(key(`signed-out:${sessionId}`))) > 0;
    };
    if (!isSignedOut) await (changes ? health.probe(read) : health.whileUp(read));
    if (isSignedOut) throw new HttpError(401, 'this session was signed out; sign in again');
  }
}
