import type { AttemptResult } from '../../frontier/frontier.js';
import { FailRequest } from '../../util/errors.js';
import type { Attempt } from '../attempt.js';

/** Moves a request out of a queue that an earlier version of the spider had, to the route that takes it now. */
export async function reroute({ task: { spider }, info }: Attempt): Promise<AttemptResult> {
  const former = info.route;
  const url = new URL(info.url);
  const route = spider.routes.get(former) ?? [...spider.routes.values()].find(({ matches }) => matches(url));
  if (route) return { result: 'released', queue: route.name };
  throw new FailRequest(`route "${former}" is gone, and no other matches this URL; bring it back, then retry`);
}
