import { InvalidArgumentError } from 'commander';
import type { ListenAddress } from '../cluster/monitoring/listen.js';

/** Reads [HOST:]PORT. With no host it is loopback. */
export function listenAddress(text: string): ListenAddress {
  const [, v6, name, port] = /^(?:\[([\da-f:.]+)\]:|([\w.-]+):)?(\d{1,5})$/i.exec(text) ?? [];
  if (Number(port) <= 65_535) return { host: v6 ?? name ?? '127.0.0.1', port: Number(port) };
  throw new InvalidArgumentError('Give a port, or a host and a port, such as 9464 or 0.0.0.0:9464.');
}
