import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** A loopback port that refuses connections. It is the near end of one, so no server can take it during the test. */
export async function refusingPort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  const socket = connect({ host: '127.0.0.1', port, localAddress: '127.0.0.1' });
  await Promise.all([once(socket, 'connect'), once(server, 'connection')]);
  onTestFinished(() => {
    socket.end();
    server.close();
  });
  return socket.localPort as number;
}
