import type { Logger } from 'pino';
import type { CommitRequest, Frontier, PageOutput } from '../../frontier/frontier.js';
import { isPage } from '../../frontier/queue-names.js';
import type { Entry } from '../../store/entry.js';
import { idOf } from '../../store/fingerprint.js';
import { amended, type Placement, type WorkerLookup } from './placement.js';

/** A worker must be missing for this long, since all seem so just after Redis has been away. */
const GRACE_MS = 2000;
const DROP_AT_ONCE = { limit: 200, leaseMs: 10_000 };

/** Each worker has queues and ids of its own, so each does all of the task. */
const queueOn = (worker: string, queue: string): string => (isPage({ queue }) ? `${queue}!@${idOf(worker)}` : queue);
const idOn = (worker: string, id: string): string => idOf(`on ${worker} ${id}`);

function copies(entries: Entry[] = [], workers: string[]): Entry[] {
  const copyFor = (entry: Entry, worker: string): Entry => ({
    ...entry,
    id: idOn(worker, entry.id),
    queue: queueOn(worker, entry.queue),
  });
  return entries.flatMap((entry) => (isPage(entry) ? workers.map((worker) => copyFor(entry, worker)) : entry));
}

/** What starts a run is copied to every live worker. What a worker then finds is its own. */
export function onEach(frontier: Frontier, { self, able }: WorkerLookup, queues: string[], log: Logger): Placement {
  const ownPages = new WeakSet<CommitRequest['lease']>();
  const missingSince = new Map<string, number>();
  let isAble = false;

  async function forAll<Some extends PageOutput>(parcel: Some): Promise<Some> {
    if (!parcel.entries?.some(isPage)) return parcel;
    const workers = [...(await able()).add(self)];
    await frontier.kv.set('members', Object.fromEntries(workers.map((name) => [name, ''])));
    return { ...parcel, entries: copies(parcel.entries, workers) };
  }

  function asOwn(outcome: CommitRequest): CommitRequest {
    if (outcome.result === 'released') return { ...outcome, queue: outcome.queue && queueOn(self, outcome.queue) };
    if (outcome.result !== 'done') return outcome;
    const { entries, landedOn } = outcome;
    const rejects = outcome.rejects?.map((reject) => ({
      ...reject,
      retry: reject.retry && copies([reject.retry], [self])[0],
    }));
    return { ...outcome, entries: copies(entries, [self]), rejects, landedOn: landedOn && idOn(self, landedOn) };
  }

  async function dropPartOf(worker: string): Promise<boolean> {
    const claim = { ...DROP_AT_ONCE, queues: queues.map((queue) => queueOn(worker, queue)) };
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
      async commit(outcome) {
        if (ownPages.has(outcome.lease)) return frontier.commit(asOwn(outcome));
        return frontier.commit(outcome.result === 'done' ? await forAll(outcome) : outcome);
      },
      add: async (parcel, receipt) => isAble && frontier.add(await forAll(parcel), receipt),
    }),
    async maintain() {
      const live = await able();
      isAble = live.has(self);
      let more = false;
      for (const worker of Object.keys(await frontier.kv.all('members'))) {
        const since = missingSince.get(worker) ?? Date.now();
        if (live.has(worker)) missingSince.delete(worker);
        else if (Date.now() - since < GRACE_MS) missingSince.set(worker, since);
        else if (await dropPartOf(worker)) more = true;
      }
      return more;
    },
  };
}
