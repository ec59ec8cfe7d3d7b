import type { Spider } from '../../spider/spider.js';

/** The hash tag of a new task's keys. Tasks that share a filter share it, since one script must reach both. */
export function tagOf(id: number, { settings: { sharedDedupe } }: Spider): string {
  return sharedDedupe === undefined ? `t${id}` : `d-${sharedDedupe}`;
}
