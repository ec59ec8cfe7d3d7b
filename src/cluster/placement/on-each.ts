import type { Logger } from 'pino';
import { amended } from '../../frontier/amended.js';
import type { CommitRequest, Frontier, PageOutput } from '../../frontier/frontier.js';
import { isPage } from '../../frontier/queue-names.js';
import type { Entry } from '../../store/entry.js';
import { hashToId } from '../../store/fingerprint.js';
import type { Placement, WorkerLookup } from './placement.js';

/** How long a worker must be missing to count as gone. Every worker seems missing just after a Redis outage. */
const GRACE_MS = 2000;
const DROP_BATCH = { limit: 200, leaseMs: 10_000 };

/** Each worker has its own queues and request ids, so each one does the whole task. */
const queueOn = (worker: string, queue: string): string =>
  isPage({ queue }) ? `${queue}!@${hashToId(worker)}` : queue;
const idOn = (worker: string, id: string): string => hashToId(`on ${worker} ${id}`);

function copies(entries: Entry[] = [], workers: string[]): Entry[] {
  const copyFor = (entry: Entry, worker: string): Entry => ({
    ...entry,
    id: idOn(worker, entry.id),
    queue: queueOn(worker, entry.queue),
  });
  return entries.flatMap((entry) => (isPage(entry) ? workers.map((worker) => copyFor(entry, worker)) : entry));
}

/** Copies a run's start requests to every live worker. The links that a worker finds stay with that worker. */
export function onEach(frontier: Frontier, { self, able }: WorkerLookup, queues: string[], log: Logger): Placement {
  const ownPages = new WeakSet<CommitRequest['lease']>();
  const missingSince = new Map<string, number>();
  let isAble = false;

  async function copyToAllWorkers<Some extends PageOutput>(output: Some): Promise<Some> {
    if (!output.entries?.some(isPage)) return output;
    const workers = [...(await able()).add(self)];
    await frontier.kv.set('members', Object.fromEntries(workers.map((name) => [name, ''])));
    return { ...output, entries: copies(output.entries, workers) };
  }

  function scopeToSelf(request: CommitRequest): CommitRequest {
    if (request.result === 'released') return { ...request, queue: request.queue && queueOn(self, request.queue) };
    if (request.result !== 'done') return request;
    const { entries, landedOn } = request;
    const rejects = request.rejects?.map((invalid) => ({
      ...invalid,
      retry: invalid.retry && copies([invalid.retry], [self])[0],
    }));
    return { ...request, entries: copies(entries, [self]), rejects, landedOn: landedOn && idOn(self, landedOn) };
  }

  async function dropRequests(worker: string): Promise<boolean> {
    const claim = { ...DROP_BATCH, queues: queues.map((queue) => queueOn(worker, queue)) };
    const { leases, hasQuarantined } = await frontier.claim(claim);
    if (hasQuarantined) leases.push(...(await frontier.claim({ ...claim, quarantined: true })).leases);
    const stats = { 'placement/abandoned': 1 };
    await Promise.all(leases.map((lease) => frontier.commit({ result: 'skipped', lease, stats })));
    if (leases.length) log.warn(`worker ${worker} has left, so ${leases.length} of its requests are dropped`);
    return leases.length > 0;
  }

  return {
    frontier: amended(frontier, {
      async claim(claim) {
        if (!isAble) return { leases: [] };
        const claimed = await frontier.claim({ ...claim, queues: claim.queues.map((queue) => queueOn(self, queue)) });
        for (const lease of claimed.leases.filter(isPage)) {
          lease.queue = lease.queue.replace(/!@[^!]*$/, '');
          ownPages.add(lease);
        }
        return claimed;
      },
      async commit(request) {
        if (ownPages.has(request.lease)) return frontier.commit(scopeToSelf(request));
        return frontier.commit(request.result === 'done' ? await copyToAllWorkers(request) : request);
      },
      add: async (output, receipt) => isAble && frontier.add(await copyToAllWorkers(output), receipt),
    }),
    async maintain() {
      const live = await able();
      isAble = live.has(self);
      let more = false;
      for (const worker of Object.keys(await frontier.kv.all('members'))) {
        const since = missingSince.get(worker) ?? Date.now();
        if (live.has(worker)) missingSince.delete(worker);
        else if (Date.now() - since < GRACE_MS) missingSince.set(worker, since);
        else if (await dropRequests(worker)) more = true;
      }
      return more;
    },
  };
}
