import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { InputError, messageOf } from '../spider/errors.js';
import { check, fields } from '../spider/validate.js';

const DEFAULT_REDIS = 'redis://127.0.0.1:6379';
const configSchema = fields({ redis: z.string().optional() });

type Config = z.output<typeof configSchema>;

export function configPath(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'crawl-cluster', 'config.json');
}

function readConfig(): Config {
  const path = configPath();
  if (!existsSync(path)) return {};
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    const cause = error instanceof SyntaxError ? 'it is not valid JSON in UTF-8' : messageOf(error);
    throw new InputError(`can't read ${path}: ${cause}; mend it, or run "crawl-cluster config --clear"`);
  }
  return check(configSchema, json, path);
}

/** The file may hold a password, so only its owner can read it. */
export function saveConfig(config: Config): void {
  mkdirSync(dirname(configPath()), { recursive: true });
  writeFileSync(configPath(), `${JSON.stringify(config, null, 2)}\n`, { mode: 0o600 });
}

export function clearConfig(): void {
  rmSync(configPath(), { force: true });
}

export function redisSetting(flag: string | undefined): { url: string; from: string } {
  if (flag !== undefined) return { url: flag, from: '--redis' };
  if (process.env.CRAWL_CLUSTER_REDIS) return { url: process.env.CRAWL_CLUSTER_REDIS, from: 'CRAWL_CLUSTER_REDIS' };
  const { redis } = readConfig();
  return redis === undefined ? { url: DEFAULT_REDIS, from: 'the default' } : { url: redis, from: configPath() };
}
