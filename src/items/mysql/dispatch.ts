import { messageOf } from '../../spider/errors.js';
import { redacted } from '../../spider/secret.js';
import type { SinkItem, SinkResult } from '../../spider/sink.js';
import type { AddressedItem } from '../built-in-sink.js';
import type { Server } from './address.js';
import { Connections } from './pool.js';
import { pathOf, type Table } from './schema.js';
import { TableWriter } from './table-writer.js';

const MAX_WRITERS = 1000;

export interface Destination {
  server: Server;
  table: Table;
}

type Batch = Destination & { items: SinkItem[] };

export function failureAt({ host, port }: Server, error: unknown): string {
  return redacted(`MySQL at ${host}:${port}: ${messageOf(error)}`);
}

/** Shares a sink's batches out among servers and tables. */
export class Dispatcher {
  readonly #connections = new Connections();
  readonly #writers = new Map<string, TableWriter>();
  readonly #refuses: (error: unknown) => boolean;

  /** `refuses` picks the failures of a whole table that set its items aside. After any other, they wait. */
  constructor(refuses: (error: unknown) => boolean) {
    this.#refuses = refuses;
  }

  /** An item is refused if `route` throws for it. */
  async write(items: AddressedItem[], route: (item: AddressedItem) => Destination): Promise<SinkResult> {
    const result: Required<SinkResult> = { refused: [], stats: {} };
    const servers = new Map<string, Map<string, Batch>>();
    const routed = new Map<Destination, Batch>();
    for (const item of items) {
      try {
        const destination = route(item);
        const batch = routed.get(destination) ?? batchFor(servers, destination);
        routed.set(destination, batch);
        batch.items.push(item);
      } catch (error) {
        result.refused.push({ id: item.id, error: redacted(messageOf(error)) });
      }
    }
    const outcomes = await Promise.allSettled(
      [...servers.values()].map(async (batches) => {
        for (const batch of batches.values()) await this.#writeTable(batch, result);
      }),
    );
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    return result;
  }

  close(): Promise<void> {
    this.#writers.clear();
    return this.#connections.close();
  }

  async #writeTable({ server, table, items }: Batch, { refused, stats }: Required<SinkResult>): Promise<void> {
    const id = JSON.stringify([server, table]);
    // Writers only save work, so they can be forgotten at any time.
    if (this.#writers.size > MAX_WRITERS) this.#writers.clear();
    const writer = this.#writers.get(id) ?? new TableWriter(table);
    this.#writers.set(id, writer);
    const stat = `mysql/rows/${table.database}.${table.name}`;
    const unsettled = new Set(items);
    const settle = (item: SinkItem, refusal?: string) => {
      unsettled.delete(item);
      // An item that an earlier write stored counts too: that write was never acknowledged, so its count was lost.
      if (refusal === undefined) stats[stat] = (stats[stat] ?? 0) + 1;
      else refused.push({ id: item.id, error: redacted(refusal) });
    };
    try {
      await this.#connections.use(server, (session) => writer.write(session, items, settle));
    } catch (error) {
      if (!this.#refuses(error)) throw new Error(failureAt(server, error));
      for (const item of unsettled) settle(item, failureAt(server, error));
    }
  }
}

function batchFor(servers: Map<string, Map<string, Batch>>, destination: Destination): Batch {
  const server = JSON.stringify(destination.server);
  const path = pathOf(destination.table);
  const batches = servers.get(server) ?? new Map<string, Batch>();
  const batch = batches.get(path) ?? { ...destination, items: [] };
  servers.set(server, batches.set(path, batch));
  return batch;
}
