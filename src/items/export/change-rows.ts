import type { Line } from '../../store/read-batches.js';
import type { ItemChange } from '../changes/change.js';
import { serialise } from '../pipeline/serialise.js';
import { isTable } from './open-output.js';
import type { OutputItem } from './output.js';

/** A column for each field of the key and of both versions, such as `item.price` and `before.price`. */
function flatten({ key, item, before, fields, ...head }: ItemChange): object {
  const columns = Object.entries({ key, item, before }).flatMap(([part, values]) =>
    Object.entries(values ?? {}).map(([name, value]) => [`${part}.${name}`, value]),
  );
  return { ...head, fields: fields.join(', '), ...Object.fromEntries(columns) };
}

/** Changes as they are written to a file of this name, or to standard output. */
export async function* toChangeRows(
  batches: AsyncIterable<Line<ItemChange>[]>,
  file: string | undefined,
): AsyncIterable<OutputItem[]> {
  const isFlat = file !== undefined && isTable(file);
  for await (const batch of batches) {
    yield batch.map(({ cursor: id, value }) => {
      return { id, run: value.run, type: value.type, json: serialise(isFlat ? flatten(value) : value) };
    });
  }
}
