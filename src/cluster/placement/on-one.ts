import type { Logger } from 'pino';
import type { Frontier } from '../../frontier/frontier.js';
import { amended, type Placement, type WorkerLookup } from './placement.js';

/** The first worker to ask holds the task, until it leaves the fleet. */
export function onOne(frontier: Frontier, { self, able }: WorkerLookup, log: Logger): Placement {
  let holding = false;
  return {
    frontier: amended(frontier, { claim: async (claim) => (holding ? frontier.claim(claim) : { leases: [] }) }),
    async maintain() {
      const [holder] = await frontier.kv.get('placement', ['holder']);
      const live = await able();
      const vacant = holder === undefined || !live.has(holder);
      holding = vacant
        ? live.has(self) && (await frontier.kv.swap('placement', 'holder', holder, self))
        : holder === self;
      if (vacant && holding) log.info(`worker ${self} holds this task${holder ? `, in place of ${holder}` : ''}`);
      return false;
    },
  };
}
