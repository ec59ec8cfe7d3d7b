import * as z from 'zod';
import { count } from './values.js';

/** Which responses reach a handler. A route may override these. */
export const responsesPerRequest = {
  /** Statuses besides 2xx that the handler is given. */
  acceptStatuses: z.array(z.int().min(300).max(999)).optional(),
  /** After decompression. */
  maxBodyBytes: count.min(1).optional(),
};

export const RESPONSE_DEFAULTS = { acceptStatuses: [] as number[], maxBodyBytes: 64 * 2 ** 20 };
