import type { Failure } from '../frontier.js';
import { unpackEntry } from './packed-entry.js';
import type { Partition } from './partition.js';

type StoredFailure = Omit<Failure, 'data' | 'queue'> & { data?: string; entry?: string };

/** Reads what `record_failure` in `lua/include/admit.lua` wrote. */
export async function* readFailures(partition: Partition): AsyncIterable<Failure> {
  for await (const json of partition.values('failed')) {
    const { entry, data, error, detail, attempts, run }: StoredFailure = JSON.parse(json);
    const request = entry === undefined ? undefined : unpackEntry(entry);
    yield { data: request?.data ?? data ?? '', queue: request?.queue, error, detail, attempts, run };
  }
}
