import type { Sink } from '../../spider/sink.js';
import { CHANGE_RECORD } from '../../store/change.js';
import { idOf } from '../../store/fingerprint.js';
import { OWN_DESTINATION, type StoredItem } from '../../store/item-outbox.js';
import { changeOf } from '../changes/change.js';
import { serialise } from '../pipeline/serialise.js';
import { type AddressedItem, builtInOf } from '../sinks/built-in-sink.js';

/** An item of the outbox as the sink of this name is given it, or nothing if that sink does not take it. */
export function itemFor(sink: Sink, name: string, stored: StoredItem, uid: string): AddressedItem | undefined {
  const { only, to, type } = stored;
  const isRetry = only !== undefined && only !== CHANGE_RECORD;
  if (isRetry && only !== name) return undefined;
  const takes = (itemType: string): boolean => isRetry || [sink.type ?? itemType].flat().includes(itemType);
  if (type === CHANGE_RECORD) {
    const change = sink.changes ? changeOf(stored.json) : undefined;
    if (!change || !takes(change.type)) return undefined;
    const item = forSink({ ...stored, id: idOf(`${uid} ${stored.id}`), type: 'change', json: serialise(change) });
    return Object.defineProperty(item, 'change', { value: change });
  }
  const takesItems = !sink.changes || builtInOf(sink)?.takesItems;
  const isTaken = name === OWN_DESTINATION ? isRetry || to !== undefined : takesItems && takes(type);
  return isTaken ? forSink(stored) : undefined;
}

function forSink({ id, type, run, json, to }: StoredItem): AddressedItem {
  let data: AddressedItem['data'] | undefined;
  const item = {
    id,
    type,
    run,
    json,
    get data() {
      data ??= JSON.parse(json);
      return data ?? {};
    },
  };
  // `to` holds a password. It is not enumerable, so a sink that logs its items does not show it.
  return Object.defineProperty(item, 'to', { value: to });
}
