import type { ChangeLog } from '../../frontier/review.js';
import { changeOf, type ItemChange } from '../../items/changes/change.js';
import { batchSize } from '../../store/item-outbox.js';

/** Small, since nothing is known yet of the items' size. */
const FIRST_BATCH = 10;

/** The changes that are kept, oldest first and in batches: all of them, or those of one run. */
export async function* readChanges(log: ChangeLog, run?: number): AsyncIterable<ItemChange[]> {
  let cursor = run === undefined ? undefined : await log.startOf(run);
  for (let limit = FIRST_BATCH; ; ) {
    const batch = await log.read(cursor, limit);
    const changes = batch.changes.flatMap((json) => changeOf(json) ?? []);
    const wanted = changes.filter((change) => change.run === (run ?? change.run));
    if (wanted.length) yield wanted;
    if (batch.changes.length < limit || wanted.length < changes.length) return;
    cursor = batch.cursor;
    limit = batchSize(limit, batch.changes.join('').length);
  }
}
