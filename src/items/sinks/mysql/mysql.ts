import * as z from 'zod';
import type { Item } from '../../../spider/context.js';
import { isPlaceholder } from '../../../spider/secret.js';
import type { Sink } from '../../../spider/sink.js';
import { OWN_DESTINATION } from '../../../store/item-outbox.js';
import { InputError } from '../../../util/errors.js';
import { callback, check, fields } from '../../../util/validate.js';
import { filled, PLACEHOLDER } from '../../placeholders.js';
import { type AddressedItem, BUILT_IN, type BuiltInSink, names } from '../built-in-sink.js';
import { FIRST_SEEN, withChangeColumns } from '../change-columns.js';
import { type Address, addressOfItem, addressOfUrl, checkName, DEFAULT_TABLE } from './address.js';
import { BatchRouter, type Destination, failureAt } from './batch-router.js';
import { blamesDestination, blamesTable, isDenial } from './errors.js';
import { KEEP_DAYS } from './ledger.js';
import { MysqlPools } from './pool.js';
import { checkDatabase, checkTable } from './schema.js';

export interface MysqlOptions {
  /** `mysql://user:password@host:port/database`. The database defaults to `crawl_cluster`. */
  url: string;
  /** May contain `{taskid}`, `{spider}` and `{type}`. A function must always give one item the same name. */
  table?: string | ((item: Item) => string);
  /** The fields that identify a row. An item with a known key updates that row. */
  key?: string | readonly string[];
  /** The item types that it takes. Left out, all. */
  type?: string | readonly string[];
  /** It takes the spider's changes in place of its items, each as a row. */
  changes?: boolean;
  /** Keeps `first_seen_at`, `last_changed_at` and `removed_at` in each row. It needs `key`, and the spider's `changes`. */
  changeColumns?: boolean;
}

const PRIVILEGES = 'SELECT, INSERT, UPDATE, DELETE, CREATE and ALTER';
const BAD_URL = 'expected mysql://user:password@host:port/database, with special characters percent-encoded';

const template = z
  .string()
  .min(1)
  .refine(
    (text) => !/\{\w+\}/.test(text.replace(PLACEHOLDER, '')),
    'the placeholders are {taskid}, {spider} and {type}',
  );
const mysqlOptions = fields({
  url: z.string(BAD_URL).refine((url) => isPlaceholder(url) || addressOfUrl(url), BAD_URL),
  table: z
    .union(
      [template, callback<(item: Item) => string>()],
      'expected a name with {taskid}, {spider} or {type}, or a function',
    )
    .default(DEFAULT_TABLE),
  key: names.optional(),
  type: names.optional(),
  changes: z.boolean().optional(),
  changeColumns: z.boolean().optional(),
})
  .refine(
    ({ changeColumns, key }) => !changeColumns || key,
    "changeColumns needs a key; give the fields of the spider's itemKey",
  )
  .refine(
    ({ changeColumns, changes }) => !(changeColumns && changes),
    'give changes or changeColumns, and another sink the other',
  );

/** A sink that writes each item to a MySQL or MariaDB table exactly once, making and widening the table as needed. */
export function mysql(options: MysqlOptions): Sink {
  const { url, table, key = [], type, changes, changeColumns } = check(mysqlOptions, options, 'mysql()');
  const keyFields = [...new Set([key].flat())];
  const fixed = typeof table === 'string' && !table.includes('{type}');
  // A table that one item chose must not hold up the items that go to others.
  const router = new BatchRouter((error) => !fixed && blamesTable(error));
  const address = (): Address => {
    const found = addressOfUrl(url);
    if (!found) throw new InputError(`mysql(): url: ${BAD_URL}`);
    return found;
  };
  const sink: BuiltInSink = {
    name: 'mysql',
    type,
    changes: changes || changeColumns,
    [BUILT_IN]: {
      takesItems: changeColumns,
      url,
      target: typeof table === 'string' ? table : undefined,
      variant: String(table),
      remembers: { items: Number.POSITIVE_INFINITY, ms: KEEP_DAYS * 86_400_000 },
    },
    async check(task) {
      if (isPlaceholder(url)) return;
      const at = address();
      checkName('database', at.database);
      await probe(at, fixed ? destinationOf(at, filled(table, task, ''), keyFields) : undefined);
    },
    async write(items: AddressedItem[], task) {
      const at = address();
      const known = new Map<string, Destination>();
      const own = items.filter(({ to }) => to === undefined);
      return router.write(
        changeColumns ? withChangeColumns(own) : own,
        (item) => {
          const pattern = typeof table === 'string' ? table : checkName('table', table(item.data));
          const id = `${pattern}\0${item.type}`;
          const destination =
            known.get(id) ?? destinationOf(at, filled(pattern, task, item.type), keyFields, changeColumns);
          known.set(id, destination);
          return destination;
        },
        task,
      );
    },
    close: () => router.close(),
  };
  return sink;
}

/** The sink for items that carry their own `__mysql__` destination. */
export function mysqlPerItem(): BuiltInSink {
  // One item's wrong password must not hold up the items that go elsewhere.
  const router = new BatchRouter(blamesDestination);
  return {
    name: OWN_DESTINATION,
    write: (items, task) =>
      router.write(
        items.filter(({ to }) => to !== undefined),
        ({ to, type }) => {
          const { table, ...at } = addressOfItem(to as string);
          return destinationOf(at, filled(table, task, type), []);
        },
        task,
      ),
    close: () => router.close(),
  };
}

function destinationOf(
  { server, database }: Address,
  table: string,
  key: string[],
  changeColumns?: boolean,
): Destination {
  const keptField = changeColumns ? FIRST_SEEN : undefined;
  return {
    server,
    table: { database: checkName('database', database), name: checkName('table', table), key, keptField },
  };
}

/** Logs in, and checks the table if its name is known, or else the database. It leaves no connection open. */
async function probe({ server, database }: Address, destination: Destination | undefined): Promise<void> {
  const pools = new MysqlPools();
  try {
    await pools.use(pools, server, (session) =>
      destination ? checkTable(session, destination.table) : checkDatabase(session, database),
    );
  } catch (error) {
    const grant = `; name a database in the url that this login may write to, or grant it ${PRIVILEGES} on "${database}"`;
    const fix = blamesDestination(error) ? '' : '; start the server, or correct the url of mysql()';
    throw new InputError(failureAt(server, error) + (isDenial(error) ? grant : fix));
  } finally {
    await pools.release(pools);
  }
}
