import { type RedisClient, Scripts } from '../../redis/scripts.js';

export type ScriptName =
  'deactivate' | 'heartbeat' | 'intake' | 'register' | 'revise' | 'schedules' | 'touch' | 'withdraw' | 'workers';

export const scripts = new Scripts<ScriptName>(new URL('lua/', import.meta.url), 'cluster');

/** One of the cluster's own keys. See `lua/include/registry.lua` for the list. */
export const key = (name: string): string => `cc:{cluster}:${name}`;

/** Runs a script on the cluster's own keys. */
export function runScript(redis: RedisClient, script: ScriptName, input: object, ...rest: string[]): Promise<unknown> {
  return scripts.run(redis, script, [key('format'), key('absent')], JSON.stringify(input), ...rest);
}
