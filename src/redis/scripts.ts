import type { Cluster, Redis } from 'ioredis';
import { assemble, type LuaConstants, type SourceLine } from './lua-source.js';

export type RedisClient = Redis | Cluster;

type DefinedCommand = (keyCount: number, keysAndArguments: (string | number)[]) => Promise<unknown>;

/** Runs the .lua files of one folder. See `lua-source.ts` for their includes and constants. */
export class Scripts<Name extends string> {
  constructor(
    readonly folder: URL,
    private readonly family: string,
    private readonly constants: LuaConstants = {},
  ) {}

  run(redis: RedisClient, name: Name, keys: string[], ...args: (string | number)[]): Promise<unknown> {
    const command = `${this.family}:${name}`;
    const commands = redis as unknown as Record<string, DefinedCommand>;
    if (!commands[command]) redis.defineCommand(command, { lua: this.#source(name) });
    const send = (): Promise<unknown> =>
      (commands[command] as DefinedCommand).call(redis, keys.length, [...keys, ...args]).catch((error: Error) => {
        // ioredis sends the source once more, but a server that is loading or migrating refuses that too.
        if (error.message.startsWith('NOSCRIPT')) return send();
        throw error;
      });
    return send();
  }

  lines(name: Name): SourceLine[] {
    return assemble(this.folder, name, this.constants);
  }

  #source(name: Name): string {
    return this.lines(name)
      .map(({ text }) => text)
      .join('\n');
  }
}
