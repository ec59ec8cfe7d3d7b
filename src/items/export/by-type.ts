import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, resolve, sep } from 'node:path';
import type { TaskKv } from '../../store/task-kv.js';
import { getOrCreate } from '../../util/maps.js';
import type { Format, Output, OutputItem } from './output.js';

/** A type may come from the site, so it must not be able to name another folder. */
export const toFileName = (type: string): string =>
  type.replace(/[^\p{L}\p{N}_-]/gu, (character) => Buffer.from(character).toString('hex').replace(/../g, '%$&'));

/** The files that exist under a name, which may have `{type}` in it. */
export async function findFiles(name: string): Promise<string[]> {
  const pattern = resolve(name);
  const [head = '', tail] = pattern.split('{type}');
  if (tail === undefined) return [pattern].filter(existsSync);
  const [before = '', after = ''] = [head.split(sep).at(-1), tail.split(sep)[0]];
  const entries = await readdir(dirname(`${head}_`)).catch(() => []);
  const types = entries.map((entry) => entry.slice(before.length, entry.length - after.length));
  return [...new Set(types)].map((type) => pattern.replaceAll('{type}', type)).filter(existsSync);
}

/** A file for each type of item, named by putting the type in place of `{type}`. */
export async function openByType(pattern: string, format: Format, kv?: TaskKv): Promise<Output> {
  const namespace = `output-types:${resolve(pattern)}`;
  const outputs = new Map<string, Output>();
  const open = async (type: string): Promise<Output> => {
    const output = await format(resolve(pattern.replaceAll('{type}', toFileName(type))), kv);
    outputs.set(type, output);
    await kv?.set(namespace, { [toFileName(type)]: type });
    return output;
  };
  // A file that a crash left unfinished needs closing even if no more of its type come.
  for (const type of Object.values((await kv?.all(namespace)) ?? {})) await open(type);
  return {
    async write(items) {
      const groups = new Map<string, OutputItem[]>();
      for (const item of items) getOrCreate(groups, item.type, () => []).push(item);
      for (const [type, group] of groups) await (outputs.get(type) ?? (await open(type))).write(group);
    },
    async close() {
      const results = await Promise.allSettled([...outputs.values()].map((output) => output.close()));
      for (const result of results) if (result.status === 'rejected') throw result.reason;
    },
  };
}
