import type { AttemptResult } from '../../frontier/frontier.js';
import { routeNameOf } from '../../frontier/queue-names.js';
import { FailRequest } from '../../util/errors.js';
import type { Attempt } from '../attempt.js';
import { unpackRequest } from '../stored-request.js';

/** Moves a request out of a queue that an earlier version of the spider had, to the route that takes it now. */
export async function reroute({ task: { spider }, lease }: Attempt): Promise<AttemptResult> {
  const former = routeNameOf(lease);
  const url = new URL(unpackRequest(lease.data).url);
  const route = spider.routes.get(former) ?? [...spider.routes.values()].find(({ matches }) => matches(url));
  if (route) return { result: 'released', queue: route.name };
  throw new FailRequest(`route "${former}" is gone, and no other matches this URL; bring it back, then retry`);
}
