import { randomUUID } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Partition } from './partition.js';

/** What a failed request's tab showed. This is a stored format: only add to it. */
export interface SnapshotInfo {
  /** The id of the request. */
  id: string;
  url: string;
  error: string;
  time: number;
  screenshot: boolean;
  html: boolean;
}

export type SnapshotPart = 'screenshot' | 'html';

export interface NewSnapshot extends Pick<SnapshotInfo, 'id' | 'url' | 'error'> {
  /** A JPEG in base 64. */
  screenshot?: string;
  html?: string;
}

/** A task's log and snapshots. No crawl depends on them. See `lua/task-log.lua` for the keys and their bounds. */
export class TaskLogStore {
  constructor(private readonly partitions: readonly [Partition, ...Partition[]]) {}

  async appendLog(lines: string[]): Promise<void> {
    await this.#leader.run('task-log', { action: 'log', batch: randomUUID() }, ...lines);
  }

  /** The lines that follow a cursor, or with none the latest. Oldest first. */
  async readLog(after: string | undefined, limit: number): Promise<{ cursor: string; line: string }[]> {
    const { redis } = this.#leader;
    const key = this.#leader.key('log');
    const messages =
      after === undefined
        ? (await redis.xrevrange(key, '+', '-', 'COUNT', limit)).reverse()
        : await redis.xrange(key, `(${after}`, '+', 'COUNT', limit);
    return messages.map(([cursor, [, line = '']]) => ({ cursor, line }));
  }

  async addSnapshot({ screenshot = '', html = '', ...request }: NewSnapshot): Promise<void> {
    const info = { ...request, screenshot: screenshot !== '', html: html !== '' };
    await this.#leader.run(
      'task-log',
      { action: 'snapshot', info },
      screenshot,
      html && gzipSync(html).toString('base64'),
    );
  }

  /** The snapshots of requests that are still in the failed list, newest first. */
  async snapshots(): Promise<SnapshotInfo[]> {
    const all = (await this.#leader.redis.hvals(this.#leader.key('snapshots'))).map(
      (json): SnapshotInfo => JSON.parse(json),
    );
    const failed = await Promise.all(all.map(({ id }) => this.#isFailed(id)));
    return all.filter((_, index) => failed[index]).sort((a, b) => b.time - a.time);
  }

  async snapshot(id: string, part: SnapshotPart): Promise<Buffer | undefined> {
    const stored = await this.#leader.redis.hget(this.#leader.key(`snapshots:${part}`), id);
    if (!stored) return undefined;
    const bytes = Buffer.from(stored, 'base64');
    return part === 'html' ? gunzipSync(bytes) : bytes;
  }

  get #leader(): Partition {
    return this.partitions[0];
  }

  async #isFailed(id: string): Promise<boolean> {
    const found = this.partitions.map((partition) => partition.redis.hexists(partition.key('failed'), id));
    return (await Promise.all(found)).includes(1);
  }
}
