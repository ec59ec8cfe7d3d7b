import { expect, test } from 'vitest';
import { type Fault, finalState, NOISE, type Plan } from '../../../fixtures/late/site.js';
import { crawl } from '../../support/cli.js';
import { PATIENT, startFleet } from '../../support/fleet.js';
import { runsOf } from '../../support/runs.js';
import { byUrl } from '../../support/sites.js';
import { FULL } from '../../support/size.js';
import { after, lateSpider, serveLateSite } from './late-sites.js';

/** Gives a spider whose pages are all fetched again in each run, and the items that the site now has. */
async function serveWithSpider(plan: Plan) {
  const site = await serveLateSite(plan);
  const spider = lateSpider('late', [{ ...site, settings: 'list: true,' }]);
  const truth = () => byUrl(site.pages().map((url, page) => ({ url, fields: finalState(plan, page) })));
  return { site, spider, truth };
}

test.runIf(FULL)('a crawl of one page that never goes quiet loads it once, and soon leaves it', async () => {
  const { site, spider, truth } = await serveWithSpider({ pages: 1, fields: [after('fetch')], noise: NOISE });
  expect(await crawl(spider)).toEqual(truth());
  expect(site.count('/page/0')).toBe(1);
  // Learning has 3 s, which is two or three polls. The rest is for a loaded machine.
  expect(site.count('/basket')).toBeLessThan(10);
});

test.runIf(FULL).for(['worker', 'run with the same state'])('another %s knows that a call is needed', async (other) => {
  // Once the call fails everywhere, the pages look whole. Only the lesson says that they are not.
  const fault: Fault = { needed: true, answer: 500, times: 'always', on: 'odd', initial: 'in stock' };
  const { spider, truth } = await serveWithSpider({ pages: 2, fields: [after('fetch', 'every', 0)], fault });
  const fleet = other === 'worker' ? await startFleet({ workerArgs: PATIENT }) : undefined;
  const runs = runsOf(spider, fleet);
  expect(byUrl((await runs.next()).items)).toEqual(truth());
  if (fleet) await Promise.all([fleet.workers[0].stop(), fleet.addWorker()]);
  fault.on = 'every';
  expect(await runs.next()).toMatchObject({ items: [], failures: 2, said: expect.stringContaining('HTTP 500') });
});

/** The page does the same work before and after, but only afterwards does it change what is read. */
test.for(FULL ? ['timer', 'fetch', 'otherSite', 'socket', 'pointer', 'image'] : ['timer'])(
  'a site whose %s begins to matter between two runs is still read rightly',
  async (kind) => {
    const plan: Plan = { pages: FULL ? 40 : 8, fields: [after(kind, 'oddChanges')] };
    const { spider, truth } = await serveWithSpider(plan);
    const runs = runsOf(spider);
    expect(byUrl((await runs.next()).items)).toEqual(truth());
    plan.fields = [after(kind, 'every')];
    expect(byUrl((await runs.next()).items)).toEqual(truth());
  },
);
