import { hash } from 'node:crypto';
import * as z from 'zod';
import { keyBeside } from '../../redis/key-beside.js';
import { writeDurably } from '../../redis/replication.js';
import { Scripts } from '../../redis/scripts.js';
import type { Item } from '../../spider/context.js';
import { isPlaceholder } from '../../spider/secret.js';
import type { Sink, SinkItem, SinkResult } from '../../spider/sink.js';
import { InputError, readMessage } from '../../util/errors.js';
import { getOrCreate } from '../../util/maps.js';
import { callback, check, fields } from '../../util/validate.js';
import { filled } from '../placeholders.js';
import { BUILT_IN, type BuiltInSink, names } from './built-in-sink.js';

/** Only an unacknowledged batch is delivered again, so the ids need only outlast a worker that stalls with one. */
const REMEMBERED_IDS = 10_000;
const REMEMBERED_SECONDS = 7 * 86_400;
const UNUSABLE_KEY = /WRONGTYPE|CROSSSLOT/;

export const scripts = new Scripts<'push'>(new URL('lua/', import.meta.url), 'items');

export interface RedisListOptions {
  /** May hold `{spider}`, `{taskid}` and `{type}`. The default is `{spider}:items`. */
  key?: string;
  /** The text to push in place of the item's JSON. If it throws, the item is set aside. */
  serialise?(data: Item, item: SinkItem): string;
  /** The default is the cluster's own Redis. */
  url?: string;
  /** The item types that it takes. Left out, all. */
  type?: string | readonly string[];
  /** It takes the spider's changes in place of its items. */
  changes?: boolean;
}

const redisListOptions = fields({
  key: z.string().min(1).default('{spider}:items'),
  serialise: callback<RedisListOptions['serialise']>().optional(),
  url: z.string().min(1).optional(),
  type: names.optional(),
  changes: z.boolean().optional(),
});

/** A sink that pushes each item once to the end of a Redis list, where scrapy-redis post-processors look. */
export function redisList(options: RedisListOptions = {}): Sink {
  const { key, serialise, url, type, changes } = check(redisListOptions, options, 'redisList()');
  // Two sinks of one task may share a list, and each needs its own set of pushed ids.
  const variant = hash('sha256', `${type}\n${serialise}`).slice(0, 8);

  const formatEntry = (item: SinkItem): string => {
    if (!serialise) return item.json;
    const { id, type, run, json, data } = item;
    const text: unknown = serialise(data, { id, type, run, json, data });
    if (typeof text === 'string') return text;
    throw new InputError(`serialise returned a value of type ${typeof text}; return a string`);
  };

  const sink: BuiltInSink = {
    name: 'redisList',
    type,
    changes,
    [BUILT_IN]: { url, target: key, variant, remembers: { items: REMEMBERED_IDS, ms: REMEMBERED_SECONDS * 1000 } },
    async check(task) {
      if (url && isPlaceholder(url)) return;
      const redis = await task.redis(url);
      const list = filled(key, task, '{type}');
      const kind = await redis.type(list);
      if (kind === 'list' || kind === 'none') return;
      throw new InputError(`the Redis key "${list}" holds a ${kind}, not a list; give redisList another key`);
    },
    async write(items, task) {
      const refused: NonNullable<SinkResult['refused']> = [];
      const lists = new Map<string, { id: string; run: number; text: string }[]>();
      for (const item of items) {
        try {
          const text = formatEntry(item);
          getOrCreate(lists, filled(key, task, item.type), () => []).push({ id: item.id, run: item.run, text });
        } catch (error) {
          refused.push({ id: item.id, error: readMessage(error) });
        }
      }
      const redis = await task.redis(url);
      for (const [list, entries] of lists) {
        task.signal?.throwIfAborted();
        const keys = [list, keyBeside(list, `pushed:${task.uid}:${variant}`)];
        const pairs = entries.flatMap(({ id, run, text }) => [`${run}:${id}`, text]);
        try {
          // The task may be on another master, which would remember as delivered what this one lost.
          await writeDurably(redis, [list], `a failover may lose items of the list "${list}"`, () =>
            scripts.run(redis, 'push', keys, REMEMBERED_IDS + items.length, REMEMBERED_SECONDS, ...pairs),
          );
        } catch (error) {
          // One type's key must not hold up the other types.
          if (!key.includes('{type}') || !UNUSABLE_KEY.test(readMessage(error))) throw error;
          for (const { id } of entries) refused.push({ id, error: `the Redis key "${list}": ${readMessage(error)}` });
        }
      }
      return { refused };
    },
  };
  return sink;
}
