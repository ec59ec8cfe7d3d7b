import type { Task } from '../task.js';

const NAMESPACE = 'scope';

/** Adds the hosts of start and pushed URLs to the task's scope, unless the spider has set its own. */
export async function widenScope({ spider, frontier }: Task, hostnames: Iterable<string>): Promise<void> {
  const values = Object.fromEntries([...hostnames].map((hostname) => [hostname, '']));
  if (!spider.settings.allowedDomains && Object.keys(values).length) await frontier.kv.set(NAMESPACE, values);
}

/** Which of `hostnames` are outside the scope. `site` is known to be within it, which answers most links at once. */
export async function outOfScope({ spider, frontier }: Task, site: string, hostnames: string[]): Promise<Set<string>> {
  const { allowedDomains } = spider.settings;
  const outside = (candidates: Iterable<string>, scope: readonly string[]): string[] =>
    [...candidates].filter((hostname) => !coveringDomains(hostname).some((domain) => scope.includes(domain)));
  const doubtful = outside(new Set(hostnames), allowedDomains ?? [site]);
  if (allowedDomains || !doubtful.length) return new Set(doubtful);
  const domains = [...new Set(doubtful.flatMap(coveringDomains))];
  const noted = await frontier.kv.get(NAMESPACE, domains);
  const scope = domains.filter((_, index) => noted[index] !== undefined);
  return new Set(outside(doubtful, scope));
}

/** The domains that would put a host in scope: the host, its parents, and the host with `www.` in front. */
function coveringDomains(hostname: string): string[] {
  const labels = hostname.split('.');
  return [`www.${hostname}`, ...labels.map((_, index) => labels.slice(index).join('.'))];
}
