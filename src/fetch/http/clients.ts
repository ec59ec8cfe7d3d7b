import { LRUCache } from 'lru-cache';
import type { ConnectionProfile, Network } from '../network/network.js';
import { Client } from './client.js';

/** A function may give every request a proxy of its own. */
const MAX_CLIENTS = 256;

/** A client for each connection profile, so that no connection opened by one proxy or without the guard serves another. */
export class Clients {
  readonly #clients = new LRUCache<string, Client>({ max: MAX_CLIENTS, dispose: (client) => client.retire() });

  constructor(private readonly network: Network) {}

  for(profile: ConnectionProfile): Client {
    const known = this.#clients.get(profile.key);
    if (known) return known;
    const client = new Client(this.network, profile);
    this.#clients.set(profile.key, client);
    return client;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#clients.values()].map((client) => client.destroy()));
  }
}
