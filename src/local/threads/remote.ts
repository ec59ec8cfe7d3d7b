import type { MessagePort, Worker } from 'node:worker_threads';

interface Call {
  id: number;
  path: string[];
  args: unknown[];
}

type Answer = { id: number; value: unknown } | { id: number; error: unknown };

/**
 * Lets the thread at the other end of `port` call the methods of `own`, at any depth, and gives that thread's object in
 * return. Each call gives a promise, and its arguments and result are copied. Calls arrive in order.
 */
export function connectThreads<Remote>(port: MessagePort | Worker, own: object): Remote {
  const waiting = new Map<number, (answer: Answer) => void>();
  const unsent: (Call | Answer)[] = [];
  let calls = 0;

  // Pages go through each step in groups, and a message costs far more than its content.
  function send(message: Call | Answer): void {
    if (unsent.push(message) === 1) process.nextTick(() => port.postMessage(unsent.splice(0)));
  }

  async function serve({ id, path, args }: Call): Promise<void> {
    try {
      const owner = path.slice(0, -1).reduce<object>((object, name) => Reflect.get(object, name), own);
      send({ id, value: await Reflect.apply(Reflect.get(owner, path.at(-1) as string), owner, args) });
    } catch (error) {
      send({ id, error });
    }
  }

  function call(path: string[], args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const id = calls++;
      waiting.set(id, (answer) => ('error' in answer ? reject(answer.error) : resolve(answer.value)));
      send({ id, path, args });
    });
  }

  function createMember(path: string[]): unknown {
    return new Proxy(() => {}, {
      get: (_, name: string) => createMember([...path, name]),
      apply: (_, __, args) => call(path, args),
    });
  }

  port.on('message', (messages: (Call | Answer)[]) => {
    for (const message of messages) {
      if ('path' in message) void serve(message);
      else {
        waiting.get(message.id)?.(message);
        waiting.delete(message.id);
      }
    }
  });
  return createMember([]) as Remote;
}
