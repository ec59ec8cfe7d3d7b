import { type BreakdownRow, readBreakdown } from '../../frontier/redis/breakdown.js';
import { readRecentItems } from '../../frontier/redis/recent-items.js';
import type { RedisFrontier } from '../../frontier/redis/redis-frontier.js';
import type { SnapshotInfo, SnapshotPart } from '../../frontier/redis/task-log-store.js';
import type { LogLine } from '../monitoring/log-line.js';

export type { BreakdownRow, LogLine, SnapshotInfo };

const MAX_ROWS = 500;

/** Reads a task's log, snapshots, totals and recent items. All are bounded in size, and deleted with the task. */
export class TaskDiagnostics {
  constructor(private readonly frontier: RedisFrontier) {}

  /** The lines after the cursor `after`, or the latest lines if it is not given. Oldest first. */
  async logs(
    query: { after?: string; limit?: number } = {},
  ): Promise<{ lines: LogLine[]; cursor: string | undefined }> {
    const { after, limit = 200 } = query;
    const stored = await this.frontier.logs.readLog(after, limit);
    return { lines: stored.map(({ line }) => JSON.parse(line)), cursor: stored.at(-1)?.cursor ?? after };
  }

  /** Totals over all runs, the busiest first. */
  async breakdown(): Promise<{ routes: BreakdownRow[]; hosts: BreakdownRow[] }> {
    const { partitions } = this.frontier;
    const [routes, hosts] = await Promise.all([readBreakdown(partitions, 'route'), readBreakdown(partitions, 'host')]);
    return { routes: routes.slice(0, MAX_ROWS), hosts: hosts.slice(0, MAX_ROWS) };
  }

  /** Newest first. Only the last few items are kept once the sinks have them. */
  async recentItems(limit: number): Promise<{ run: number; type: string; json: string }[]> {
    return (await readRecentItems(this.frontier.partitions, limit)).map(({ run, type, json }) => ({ run, type, json }));
  }

  /** Newest first. */
  snapshots(): Promise<SnapshotInfo[]> {
    return this.frontier.logs.snapshots();
  }

  /** A JPEG, or HTML in UTF-8. */
  snapshot(id: string, part: SnapshotPart): Promise<Buffer | undefined> {
    return this.frontier.logs.snapshot(id, part);
  }
}
