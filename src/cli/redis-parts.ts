import { isIPv6 } from 'node:net';
import { type Command, InvalidArgumentError } from 'commander';

/** Flags that each replace one part of the Redis URL. */
export interface RedisParts {
  host?: string;
  port?: number;
  password?: string;
  db?: number;
}

function hostName(text: string): string {
  const bare = text.replace(/^\[(.*)\]$/, '$1');
  if (isIPv6(bare) || /^[\w.-]+$/.test(bare)) return bare;
  throw new InvalidArgumentError('Give a name or an address alone. A port goes in --port, and a URL in --redis.');
}

function between(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export function withRedisParts(program: Command): Command {
  return program
    .option('--host <name>', "or -ho: Redis's host, in place of the URL's", hostName)
    .option('--port <number>', "or -po: Redis's port", between(1, 65_535))
    .option('--password <text>', "or -pa: Redis's password, as it is")
    .option('--db <number>', "or -db: Redis's database", between(0, 2 ** 31 - 1));
}

export function hasParts({ host, port, password, db }: RedisParts): boolean {
  return [host, port, password, db].some((part) => part !== undefined);
}
