import type { SinkTask } from '../spider/sink.js';

export const PLACEHOLDER = /\{(taskid|spider|type)\}/g;

/** The name of a table or a list, for items of one type. */
export function filled(pattern: string, { taskid, spider }: SinkTask, type: string): string {
  return pattern.replace(PLACEHOLDER, (_, part: 'taskid' | 'spider' | 'type') =>
    String({ taskid, spider, type }[part]),
  );
}
