import type { Logger } from 'pino';
import type { Spider } from '../spider/spider.js';
import type { HostLimiter } from '../store/host-limiter/host-limiter.js';
import type { TaskKv } from '../store/task-kv.js';
import type { TtlStore } from '../store/ttl-store/ttl-store.js';

/** What all tasks share. */
export interface SharedServices {
  hostLimiter: HostLimiter;
  ttlStore: TtlStore;
  /** Holds the response cache, which must outlast the process. */
  cache: Pick<TtlStore, 'get' | 'set'>;
}

/** What fetching needs of a task. */
export interface TaskServices {
  id: number;
  spider: Spider;
  kv: TaskKv;
  shared: SharedServices;
  log: Logger;
  /** Its URLs come from others, so private addresses are refused even if it starts from one. */
  publicOnly?: boolean;
  /** Its pages come one by one and are waited for, so an idle context keeps a tab ready. */
  keepsTab?: boolean;
  /** Stops the task until a user resumes it. */
  pause(reason: string): Promise<unknown>;
}
