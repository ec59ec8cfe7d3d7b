import { once } from 'node:events';
import { connect } from 'node:net';
import { Worker } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import { Network } from '../../../src/fetch/network/network.js';
import { parseProxy } from '../../../src/fetch/network/proxy-server.js';
import { serve } from '../../support/sites.js';

const WAY = { key: '', proxy: undefined, guarded: false, verifyTls: true, http2: true, connectMs: 20_000 };
/** No other file listens on these, so a port there that is to refuse does. */
const [SLOW, REFUSING] = ['127.0.0.31', '127.0.0.32'];

const networkOf = (...addresses: string[]) =>
  new Network(async () => addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 })));

/** A port whose queue of connections is full, so that the system ignores a new one until `open` is called. */
async function slowPort(port = 0) {
  const gate = new Int32Array(new SharedArrayBuffer(4));
  const listener = new Worker(
    `const { parentPort, workerData: { gate, ...address } } = require('node:worker_threads');
    const server = require('node:net').createServer((socket) => socket.on('error', () => {}));
    server.listen({ ...address, backlog: 1 }, () => {
      parentPort.postMessage(server.address().port);
      Atomics.wait(gate, 0, 0);
    });`,
    { eval: true, workerData: { gate, host: SLOW, port } },
  );
  const [bound] = await once(listener, 'message');
  const queued = [connect(bound, SLOW), connect(bound, SLOW)];
  await Promise.all(queued.map((socket) => once(socket, 'connect')));
  onTestFinished(async () => {
    for (const socket of queued) socket.destroy();
    await listener.terminate();
  });
  const open = () => {
    Atomics.store(gate, 0, 1);
    Atomics.notify(gate, 0);
  };
  return { port: bound, open };
}

test('a site or a proxy that is slow to connect is reached when its other addresses fail', async () => {
  const { port, open } = await slowPort();
  const network = networkOf(SLOW, '::ffff:127.0.0.32', REFUSING);
  const proxy = parseProxy(`http://proxy.test:${port}`);
  setTimeout(open, 600);
  const sockets = await Promise.all([
    network.dial(WAY, 'far.test', port),
    network.dialPlain({ ...WAY, proxy }, 'far.test', 80),
  ]);
  expect(sockets.map(({ remoteAddress }) => remoteAddress)).toEqual([SLOW, SLOW]);
  for (const socket of sockets) socket.destroy();
});

test('an address that never answers does not hold up the next, and alone it runs out of time', async () => {
  const { port } = await serve({});
  await slowPort(port);
  const socket = await networkOf(SLOW, '127.0.0.1').dial(WAY, 'far.test', port);
  expect(socket.remoteAddress).toBe('127.0.0.1');
  socket.destroy();
  const hurried = { ...WAY, connectMs: 300 };
  await expect(networkOf(SLOW).dial(hurried, 'far.test', port)).rejects.toThrow('no connection in 300 ms');
  await expect(networkOf(REFUSING, REFUSING).dial(WAY, 'far.test', port)).rejects.toThrow(/ECONNREFUSED/);
});
