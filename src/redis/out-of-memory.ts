import { messageOf } from '../util/errors.js';

/** An error's message. If Redis refused a write because it is full, the fix takes the place of the script's details. */
export function explainOutOfMemory(error: unknown): string {
  return messageOf(error).replace(
    /(OOM command not allowed when used memory > 'maxmemory').*/s,
    'Redis is full ($1); raise its maxmemory, or delete old tasks',
  );
}
