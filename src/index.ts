// What `import 'crawl-cluster'` gives, to a program and to a spider alike.
import { type Logger, pino } from 'pino';
import * as authoring from './authoring.js';
import type { Cluster } from './cluster/client/cluster.js';

export * from './authoring.js';
export type { Cluster } from './cluster/client/cluster.js';
export type { TaskInfo } from './cluster/client/task-view.js';
export type { Workflow } from './cluster/client/workflow.js';
export type { Changes, SubmitOptions } from './cluster/submission/options.js';

/** Connects to a cluster's Redis. Warnings go to `log`, or else to stderr. */
export async function connect(redisUrl: string, options: { log?: Logger } = {}): Promise<Cluster> {
  const { log = pino({ level: 'warn' }, process.stderr) } = options;
  // Loaded only now, since a spider imports this module and seldom connects.
  const { Client } = await import('./cluster/client/client.js');
  return Client.open(redisUrl, { ...authoring, connect }, log);
}
