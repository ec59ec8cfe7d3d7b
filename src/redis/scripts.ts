import { readFileSync } from 'node:fs';
import type { Cluster, Redis } from 'ioredis';

export type RedisClient = Redis | Cluster;

type DefinedCommand = (keyCount: number, keysAndArguments: (string | number)[]) => Promise<unknown>;

/** The .lua files of one folder. A line `--#include name` stands for include/name.lua, once for each script. */
export class Scripts<Name extends string> {
  constructor(
    private readonly folder: URL,
    private readonly family: string,
  ) {}

  run(redis: RedisClient, name: Name, keys: string[], ...args: (string | number)[]): Promise<unknown> {
    const command = `${this.family}:${name}`;
    const commands = redis as unknown as Record<string, DefinedCommand>;
    if (!commands[command]) redis.defineCommand(command, { lua: this.#source(name, new Set()) });
    const send = (): Promise<unknown> =>
      (commands[command] as DefinedCommand).call(redis, keys.length, [...keys, ...args]).catch((error: Error) => {
        // ioredis sends the source once more, but a server that is loading or migrating refuses that too.
        if (error.message.startsWith('NOSCRIPT')) return send();
        throw error;
      });
    return send();
  }

  #source(file: string, included: Set<string>): string {
    if (included.has(file)) return '';
    included.add(file);
    return readFileSync(new URL(`${file}.lua`, this.folder), 'utf8').replace(/^--#include (\S+)/gm, (_, name) =>
      this.#source(`include/${name}`, included),
    );
  }
}
