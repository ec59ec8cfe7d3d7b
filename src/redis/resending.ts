import type { Command, Redis } from 'ioredis';
import type { RedisClient } from './scripts.js';

const PAUSE_MS = 100;
/** Answers by which a server says that it did not run the command, but that it or its successor will. */
const NOT_NOW = /^(LOADING|READONLY|MASTERDOWN|NOREPLICAS|BUSY) /;
/** What a Cluster client gives up on while it has no node to turn to. */
const NO_NODE = /^(Connection is closed|No subscriber for the cluster)/;

type Send = (command: Command, ...rest: never[]) => unknown;

/** Sends a command again until Redis is able to run it. `onRefusal` hears of each answer that was not final. */
export function resendUntilRun(redis: RedisClient, onRefusal: (error: Error) => void): void {
  const send: Send = redis.sendCommand.bind(redis);
  const watched = new WeakSet<Command>();
  const passes = ({ message }: Error) => NOT_NOW.test(message) || (redis.isCluster && NO_NODE.test(message));
  redis.sendCommand = (command: Command, ...rest: never[]) => {
    // The rest is there for a pipeline, whose commands can't be sent again one by one.
    if (watched.has(command) || rest[0]) return send(command, ...rest);
    watched.add(command);
    const { reject } = command;
    command.reject = (error) => {
      if (redis.status === 'end' || !passes(error)) return reject(error);
      onRefusal(error);
      setTimeout(() => command.isSettled || send(command), PAUSE_MS);
    };
    return send(command, ...rest);
  };
}

/**
 * Sends the commands of one turn of the event loop in one write. The auto-pipelining of ioredis does that too,
 * but it routes scripts to the wrong Cluster node, and it fails a half-answered batch when the connection drops.
 */
export function pipelineWrites(node: Redis): void {
  const send: Send = node.sendCommand.bind(node);
  const rejects = new WeakMap<Command, Command['reject']>();
  node.sendCommand = (command: Command, ...rest: never[]) => {
    // ioredis wraps a script's `reject` at each sending, which in a long outage would overflow the stack.
    if (!rest[0]) command.reject = rejects.get(command) ?? command.reject;
    rejects.set(command, command.reject);
    const { stream } = node;
    if (node.status === 'ready' && !stream.writableCorked) {
      stream.cork();
      setImmediate(() => stream.uncork());
    }
    return send(command, ...rest);
  };
}
