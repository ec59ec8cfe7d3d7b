import type { Cluster, Decided } from './cluster.js';

export interface TaskOption {
  /** A `number` is whole, and from 1. */
  type: 'boolean' | 'number';
  description: string;
}

export interface TaskCommand {
  summary: string;
  /** Each is a flag on the command line, and a field of the body in the API. */
  options?: Record<string, TaskOption>;
  /** It gives the task work, which a caller may wait for. */
  startsWork?: true;
}

const run: TaskOption = { type: 'number', description: 'refuse unless this is the latest run' };

const commands = {
  rerun: {
    summary: 'start the next run: list pages again, and only the new other pages',
    options: { fresh: { type: 'boolean', description: 'first forget every page that was seen' } },
    startsWork: true,
  },
  retry: { summary: "queue a task's failed requests and refused items again", startsWork: true },
  reparse: { summary: "run a task's present code over its archive, with no request to the site", startsWork: true },
  release: {
    summary: 'deliver all held items, and accept the latest run even if it failed its checks or looks broken',
    options: { run },
    startsWork: true,
  },
  discard: { summary: 'drop all held items; the next run fetches their pages again', options: { run } },
  pause: { summary: 'let the pages in flight finish, and start no more' },
  resume: { summary: 'continue a paused task' },
  cancel: { summary: 'end a task permanently, keeping its items and stats' },
  delete: { summary: 'remove a task and all that it stored in Redis' },
} satisfies { [Name in keyof Cluster]?: TaskCommand };

export type CommandName = keyof typeof commands;

export const findTaskCommand = (name: CommandName): TaskCommand => commands[name];

/**
 * The commands that change a task's state. Each is the client's method of that name, which takes the task's id and the
 * options. The command line and the API make their commands and routes of this table.
 */
export const TASK_COMMANDS = Object.entries(commands) as [CommandName, TaskCommand][];

/** Only `release` and `discard` give anything. */
export async function sendCommand(
  cluster: Cluster,
  name: CommandName,
  id: number,
  options: object | undefined,
): Promise<Decided | undefined> {
  const method: (id: number, options?: object) => Promise<unknown> = cluster[name];
  return method.call(cluster, id, options) as Promise<Decided | undefined>;
}
