import type { LookupAddress } from 'node:dns';
import { isIP } from 'node:net';

export type Resolve = (host: string) => Promise<LookupAddress[]>;

const KEEP_MS = 60_000;
const MAX_NAMES = 10_000;

/** Node asks the system for every connection, on a pool of four threads. This asks once a minute for each name. */
export function cachedResolver(resolve: Resolve): Resolve {
  const answers = new Map<string, { addresses: Promise<LookupAddress[]>; expiresAt: number }>();
  return async (host) => {
    const family = isIP(host);
    if (family) return [{ address: host, family }];
    const known = answers.get(host);
    if (known && known.expiresAt > Date.now()) return known.addresses;
    if (answers.size >= MAX_NAMES) answers.clear();
    const addresses = resolve(host);
    answers.set(host, { addresses, expiresAt: Date.now() + KEEP_MS });
    addresses.catch(() => answers.delete(host));
    return addresses;
  };
}
