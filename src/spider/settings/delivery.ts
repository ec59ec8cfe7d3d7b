import * as z from 'zod';
import type { Sink } from '../sink.js';
import { count } from './values.js';

const sink = z.custom<Sink>(
  (value) => value instanceof Object && 'write' in value && typeof value.write === 'function',
  'expected mysql(...), redisList(...), or an object with a write(items) method',
);

export const deliverySettings = {
  sinks: z.array(sink).default([]),
  /** Items that may wait for a sink before the task's crawling waits too. */
  maxBacklog: count.min(1).default(100_000),
};
