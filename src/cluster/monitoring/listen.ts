import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { InputError } from '../../util/errors.js';

export interface ListenAddress {
  host: string;
  port: number;
}

/** Starts a server, and returns its URL. `flag` is the option that an error tells the user to change. */
export async function listen(server: Server, { host, port }: ListenAddress, flag: string): Promise<string> {
  const shownHost = host.includes(':') ? `[${host}]` : host;
  await once(server.listen(port, host), 'listening').catch(({ code }) => {
    const fix = code === 'EADDRINUSE' || code === 'EACCES' ? 'choose another port' : 'give an address of this machine';
    throw new InputError(`can't listen on ${shownHost}:${port} (${code}); ${fix} with ${flag}`);
  });
  return `http://${shownHost}:${(server.address() as AddressInfo).port}`;
}
