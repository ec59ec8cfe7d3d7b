import * as z from 'zod';
import type { Sink, SinkItem, SinkResult, SinkTask } from '../spider/sink.js';
import type { RedisClient } from '../store/scripts.js';

const name = z.string().min(1);
/** The form of a sink's `type` option. */
export const names = z.union([name, z.array(name).min(1)], 'expected a name, or a list of names');

/** What the built-in sinks are told, beyond what a user's own is. */
export interface AddressedItem extends SinkItem {
  /** The item's own `__mysql__` destination, as JSON. It holds a password. */
  to?: string;
}

export interface SinkHost extends SinkTask {
  /** Tells this task from any other, on any cluster. */
  uid: string;
  /** A connection that the caller must not close: to `url`, or else to the cluster's own Redis. */
  redis(url?: string): Promise<RedisClient>;
}

/** Marks a sink whose write can be neither stopped nor repeated, and so is given as long as it takes. */
export const UNTIMED = Symbol('untimed');

export interface BuiltInSink extends Sink {
  check?(task: SinkHost): Promise<void>;
  write(items: AddressedItem[], task: SinkHost): Promise<SinkResult>;
}
