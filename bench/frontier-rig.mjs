// What the frontier's benchmarks share: a private Redis, its own accounts of time and memory, and bulk scripts.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import { Redis } from 'ioredis';
import { DIST, ROOT } from '../scripts/project.mjs';

const folder = mkdtempSync(join(tmpdir(), 'crawl-cluster-bench-'));
const outfile = join(folder, 'redis.mjs');
buildSync({ entryPoints: [join(ROOT, 'fixtures/redis.ts')], outfile, bundle: true, platform: 'node', format: 'esm' });
const server = await (await import(pathToFileURL(outfile))).startRedis();
rmSync(folder, { recursive: true });

export const built = (file) => import(pathToFileURL(join(DIST, file)));
export const redis = new Redis(server.url, { protocol: 2 });
const { RedisFrontier } = await built('frontier/redis/redis-frontier.js');
const { LUA_CONSTANTS } = await built('frontier/redis/lua-constants.js');
const { inline } = await built('redis/lua-source.js');
let tasks = 0;

export async function newTask(rules = {}) {
  const task = ++tasks;
  const frontier = new RedisFrontier(redis, { task, tag: `t${task}` });
  await frontier.create({ order: 'priority', hostConcurrency: 1000, seeded: false, ...rules });
  return { frontier, stateKey: `cc:{t${task}.0}:${task}:state` };
}

async function info(section, field) {
  return Number(new RegExp(`^${field}:(.*)`, 'm').exec(await redis.info(section))[1]);
}
export const usedMemory = () => info('memory', 'used_memory');
/** Unlike the clock, this does not count what other processes do. */
export const cpuSeconds = async () => (await info('cpu', 'used_cpu_user')) + (await info('cpu', 'used_cpu_sys'));

/** Runs `body` for each `i` below `total`, after the named parts of the frontier's Lua. `id` is a random request id. */
export async function inBulk(stateKey, includes, total, body) {
  const source = (name) =>
    inline(readFileSync(join(DIST, `frontier/redis/lua/include/${name}.lua`), 'utf8'), LUA_CONSTANTS);
  const sha = await redis.script(
    'LOAD',
    `${['task', ...includes].map(source).join('\n')}
    math.randomseed(input.from + 1)
    for i = input.from, input.to - 1 do
      local id = string.format('%d%09d%09d', math.random(8), math.random(999999999), math.random(999999999))
      ${body}
    end
    return reply(true)`,
  );
  for (let from = 0; from < total; from += 20_000) {
    await redis.evalsha(sha, 1, stateKey, JSON.stringify({ from, to: Math.min(total, from + 20_000) }));
  }
}

export function stop() {
  redis.disconnect();
  return server.stop();
}
