import type { Failure, InvalidInput } from '../frontier.js';
import { isFetched } from '../queue-names.js';
import type { Departure } from '../review.js';
import { readHashes } from './hash-cursor.js';
import { unpackEntry } from './packed-entry.js';
import type { Partition } from './partition.js';

type StoredFailure = Omit<Failure, 'data' | 'queue'> &
  Partial<InvalidInput> & { entry?: string; lasting?: boolean; landing?: string };

/** Reads what `record_failure` in `lua/include/admit.lua` wrote. */
export function parseFailure(json: string): Failure {
  const { entry, data, error, detail, attempts, run, gone }: StoredFailure = JSON.parse(json);
  const request = entry === undefined ? undefined : unpackEntry(entry);
  return { data: request?.data ?? data ?? '', queue: request?.queue, error, detail, attempts, run, gone };
}

export async function* readFailures(partitions: readonly Partition[]): AsyncIterable<Failure> {
  for await (const page of readHashes(partitions, ['failed'])) for (const { value } of page) yield parseFailure(value);
}

export async function* readDepartures(partitions: readonly Partition[], run: number): AsyncIterable<Departure> {
  for await (const page of readHashes(partitions, ['failed', 'moved'])) {
    for (const { name, field: id, value } of page) {
      const { entry, lasting, landing, run: failedIn }: StoredFailure = JSON.parse(value);
      if (entry === undefined || (name === 'failed' && !(lasting && failedIn === run))) continue;
      const { queue } = unpackEntry(entry);
      if (isFetched({ queue })) yield { id, queue, landing };
    }
  }
}

/** Removes the failures that are `chosen`, or with no choice all of them and the rejected items. Counts them. */
export async function dismissFailures(partition: Partition, chosen?: (failure: Failure) => boolean): Promise<number> {
  let removed = 0;
  for (const hash of chosen ? ['failed'] : ['failed', 'refused']) {
    for await (const page of readHashes([partition], [hash])) {
      const fields = page.flatMap(({ field, value }) => (!chosen || chosen(parseFailure(value)) ? field : []));
      if (!fields.length) continue;
      await partition.redis.srem(partition.key('gone'), ...fields);
      removed += await partition.redis.hdel(partition.key(hash), ...fields);
    }
  }
  return removed;
}
