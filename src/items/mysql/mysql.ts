import { z } from 'zod';
import type { Item } from '../../spider/context.js';
import { InputError } from '../../spider/errors.js';
import { isPlaceholder } from '../../spider/secret.js';
import type { Sink, SinkTask } from '../../spider/sink.js';
import { callback, check, fields } from '../../spider/validate.js';
import type { AddressedItem, BuiltInSink } from '../built-in-sink.js';
import { type Address, addressOfItem, addressOfUrl, DEFAULT_TABLE, holdable } from './address.js';
import { type Destination, Dispatcher, failureAt } from './dispatch.js';
import { blamesDestination } from './errors.js';
import { Connections } from './pool.js';
import { isMissing, readLayout } from './schema.js';

export interface MysqlOptions {
  /** `mysql://user:password@host:port/database`. The database defaults to `crawl_cluster`. */
  url: string;
  /** May contain `{taskid}`, `{spider}` and `{type}`. A function must always give one item the same name. */
  table?: string | ((item: Item) => string);
  /** The fields that identify a row. An item with a known key updates that row. */
  key?: string | readonly string[];
  /** The item types that it takes. Left out, all. */
  type?: string | readonly string[];
}

const BAD_URL = 'expected mysql://user:password@host:port/database, with special characters percent-encoded';
const PLACEHOLDER = /\{(taskid|spider|type)\}/g;

const name = z.string().min(1);
const names = z.union([name, z.array(name).min(1)], 'expected a name, or a list of names');
const template = name.refine(
  (text) => !/\{\w+\}/.test(text.replace(PLACEHOLDER, '')),
  'the placeholders are {taskid}, {spider} and {type}',
);
const mysqlOptions = fields({
  url: z.string().refine((url) => isPlaceholder(url) || addressOfUrl(url), BAD_URL),
  table: z
    .union(
      [template, callback<(item: Item) => string>()],
      'expected a name with {taskid}, {spider} or {type}, or a function',
    )
    .default(DEFAULT_TABLE),
  key: names.optional(),
  type: names.optional(),
});

/** A sink that writes each item to a MySQL or MariaDB table exactly once, making and widening the table as needed. */
export function mysql(options: MysqlOptions): Sink {
  const { url, table, key = [], type } = check(mysqlOptions, options, 'mysql()');
  const keyFields = [...new Set([key].flat())];
  const dispatcher = new Dispatcher(() => false);
  const address = (): Address => {
    const found = addressOfUrl(url);
    if (!found) throw new InputError(`mysql(): url: ${BAD_URL}`);
    return found;
  };
  return {
    name: 'mysql',
    type,
    async check(task) {
      if (isPlaceholder(url)) return;
      const at = address();
      holdable('database', at.database);
      const fixed = typeof table === 'string' && !table.includes('{type}');
      await probe(at, fixed ? destinationOf(at, filled(table, task, ''), keyFields) : undefined);
    },
    async write(items: AddressedItem[], task) {
      const at = address();
      const known = new Map<string, Destination>();
      return dispatcher.write(
        items.filter(({ to }) => to === undefined),
        (item) => {
          const pattern = typeof table === 'string' ? table : holdable('table', table(item.data));
          const id = `${pattern}\0${item.type}`;
          const destination = known.get(id) ?? destinationOf(at, filled(pattern, task, item.type), keyFields);
          known.set(id, destination);
          return destination;
        },
      );
    },
    close: () => dispatcher.close(),
  };
}

/** The sink for items that carry their own `__mysql__` destination. */
export function mysqlPerItem(): BuiltInSink {
  // One item's wrong password must not hold up the items that go elsewhere.
  const dispatcher = new Dispatcher(blamesDestination);
  return {
    name: '__mysql__',
    write: (items, task) =>
      dispatcher.write(
        items.filter(({ to }) => to !== undefined),
        ({ to, type }) => {
          const { table, ...at } = addressOfItem(to as string);
          return destinationOf(at, filled(table, task, type), []);
        },
      ),
    close: () => dispatcher.close(),
  };
}

function filled(pattern: string, { taskid, spider }: SinkTask, type: string): string {
  return pattern.replace(PLACEHOLDER, (_, part: 'taskid' | 'spider' | 'type') =>
    String({ taskid, spider, type }[part]),
  );
}

function destinationOf({ server, database }: Address, table: string, key: string[]): Destination {
  return { server, table: { database: holdable('database', database), name: holdable('table', table), key } };
}

/** Logs in, and reads the table if there is one. It changes nothing and leaves no connection open. */
async function probe({ server }: Address, destination: Destination | undefined): Promise<void> {
  const connections = new Connections();
  try {
    await connections.use(server, async (session) => destination && readLayout(session, destination.table));
  } catch (error) {
    if (isMissing(error)) return;
    const fix = blamesDestination(error) ? '' : '; start the server, or correct the url of mysql()';
    throw new InputError(failureAt(server, error) + fix);
  } finally {
    await connections.close();
  }
}
