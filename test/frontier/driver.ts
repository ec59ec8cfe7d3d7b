import { vi } from 'vitest';
import type { Frontier, FrontierRules } from '../../src/frontier/frontier.js';
import {
  EVENT_HOOK_QUEUE,
  REPARSE_QUEUE,
  RUN_HOOK_QUEUE,
  SITEMAP_QUEUE,
  SPOT_CHECK_QUEUE,
  START_QUEUE,
} from '../../src/frontier/queue-names.js';
import { RedisFrontier } from '../../src/frontier/redis/redis-frontier.js';
import type { Entry } from '../../src/store/entry.js';
import { hashToId } from '../../src/store/fingerprint.js';

export const RULES: FrontierRules = { order: 'priority', hostConcurrency: 1_000_000, seeded: false };
const QUEUES = [
  START_QUEUE,
  SITEMAP_QUEUE,
  RUN_HOOK_QUEUE,
  EVENT_HOOK_QUEUE,
  REPARSE_QUEUE,
  SPOT_CHECK_QUEUE,
  'page',
  'page!redo',
  'other',
];

/** A request whose `data` is its name. */
export function link(name: string, more: Partial<Entry> = {}): Entry {
  const defaults = { queue: 'page', host: 'a.test', priority: 0, depth: 0, filter: 'task', origin: 'link' } as const;
  return { id: hashToId(name), data: name, ...defaults, ...more };
}
export const list = (name: string, more = {}) => link(name, { filter: 'run', ...more });
export const pushed = (name: string, more = {}) => link(name, { origin: 'push', ...more });
export const pushedList = (name: string) => pushed(name, { filter: 'run', root: true });
export const item = (id: string) => ({ id, type: 'item', json: JSON.stringify({ id }) });
export const names = (requests: { data: string }[]) => requests.map(({ data }) => data);
export const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 5 });

/** Works a frontier as the engine does. */
export function drive(frontier: Frontier) {
  const claim = async (limit = 500, leaseMs = 600_000) => {
    const { leases, hasQuarantined } = await frontier.claim({ queues: QUEUES, limit, leaseMs });
    if (leases.length || !hasQuarantined) return leases;
    return (await frontier.claim({ queues: QUEUES, limit: 1, leaseMs, quarantined: true })).leases;
  };
  const done = (lease, output = {}) => frontier.commit({ lease, result: 'done', ...output });
  const maintain = async () => {
    while ((await frontier.maintain()).more);
    return frontier.status();
  };
  return {
    frontier,
    claim,
    done,
    maintain,
    /** Waits for the item stage, which in Redis follows a commit. */
    catchUp: async () => frontier instanceof RedisFrontier && frontier.stage.catchUp(),
    push: (...entries: Entry[]) => frontier.add({ entries }),
    one: async (leaseMs?: number) => (await claim(1, leaseMs))[0],
    /** Works until nothing is ready and returns the names in order. `site` gives each page's outcome. */
    async crawl(site = {}, limit = 1) {
      const fetched: string[] = [];
      for (;;) {
        await maintain();
        const leases = await claim(limit);
        if (!leases.length) return fetched;
        fetched.push(...names(leases.filter(({ queue }) => queue !== START_QUEUE)));
        await Promise.all(leases.map((lease) => done(lease, site[lease.queue === START_QUEUE ? 'start' : lease.data])));
      }
    },
    async itemIds() {
      const ids = [];
      for (let batch = await frontier.items.read(undefined, 10_000); batch.items.length; ) {
        ids.push(...batch.items.map(({ id }) => id));
        batch = await frontier.items.read(batch.cursor, 10_000);
      }
      return ids;
    },
    /** Acknowledges a sink's next batch, and returns the acknowledgement. */
    async deliver(sink: string, limit: number, more = {}) {
      const from = (await frontier.items.sinks())[sink].cursor;
      const acknowledgement = {
        sink,
        from,
        batch: await frontier.items.read(from, limit),
        rejected: [],
        stats: {},
        ...more,
      };
      await frontier.items.acknowledge(acknowledgement);
      return acknowledgement;
    },
    async failures() {
      const all = [];
      for await (const failure of frontier.failures()) all.push(failure);
      return all.sort((a, b) => a.data.localeCompare(b.data));
    },
  };
}
