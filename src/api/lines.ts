// A task's lists, as batches of JSON lines. Each line has the cursor from which a reader can go on.
import type { TaskReader } from '../cluster/client/task-reader.js';
import { itemsOfKnownType } from '../cluster/client/whole-items.js';
import { toFailedRequest } from '../engine/retry-policy.js';
import type { SnapshotInfo } from '../frontier/redis/task-log-store.js';
import type { Line } from '../store/read-batches.js';
import { stringifyExactly } from '../util/large-integers.js';

export type Lines = AsyncIterable<string[]>;

export async function* withCursors(batches: AsyncIterable<Line<object>[]>): Lines {
  for await (const batch of batches) yield batch.map(({ cursor, value }) => stringifyExactly({ cursor, ...value }));
}

export async function* itemLines(reader: TaskReader, query: Parameters<TaskReader['items']>[0] = {}): Lines {
  const { after, last, held } = query;
  const items = after ? reader.items(query) : itemsOfKnownType(reader, query, '"type"');
  for await (const batch of last || held ? items : reader.polled(items, after)) {
    yield batch.map(({ cursor, run, type, json }) => {
      // An item's JSON is never parsed, which would be slow.
      const head = JSON.stringify({ cursor: last ? undefined : cursor, run, type });
      return `${head.slice(0, -1)},"item":${json}}`;
    });
  }
}

export const FAILED_KINDS = ['requests', 'items', 'snapshots'] as const;

export async function* failedLines(
  reader: TaskReader,
  { after, only, gone }: { after?: string; only?: (typeof FAILED_KINDS)[number]; gone?: 'true' | 'false' },
): Lines {
  const snapshots = await reader.view.frontier.logs.snapshots();
  const shown = ({ id, time, screenshot, html }: SnapshotInfo): object => ({ id, time, screenshot, html });
  if (only === 'snapshots') {
    return yield snapshots.map((each) => stringifyExactly({ ...toFailedRequest(each.failure), snapshot: shown(each) }));
  }
  const byRequest = new Map(snapshots.map((each) => [each.id, shown(each)]));
  for await (const batch of reader.failed({ after, only })) {
    const wanted = batch.filter(({ value }) => !gone || gone === String('gone' in value && !!value.gone));
    yield wanted.map(({ id, cursor, value }) => stringifyExactly({ cursor, ...value, snapshot: byRequest.get(id) }));
  }
}

export async function* limited(lines: Lines, limit = Number.POSITIVE_INFINITY): Lines {
  let left = limit;
  for await (const batch of lines) {
    yield batch.slice(0, left);
    left -= batch.length;
    if (left <= 0) return;
  }
}
