import type { Logger } from 'pino';
import { amended } from '../../frontier/amended.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { Placement, WorkerLookup } from './placement.js';

/** The first worker to ask owns the task, until it leaves the fleet. */
export function onOne(frontier: Frontier, { self, able }: WorkerLookup, log: Logger): Placement {
  let owning = false;
  return {
    frontier: amended(frontier, { claim: async (claim) => (owning ? frontier.claim(claim) : { leases: [] }) }),
    async maintain() {
      const [owner] = await frontier.kv.get('placement', ['holder']);
      const live = await able();
      const vacant = owner === undefined || !live.has(owner);
      owning = vacant ? live.has(self) && (await frontier.kv.swap('placement', 'holder', owner, self)) : owner === self;
      if (vacant && owning) log.info(`worker ${self} holds this task${owner ? `, in place of ${owner}` : ''}`);
      return false;
    },
  };
}
