import { AttemptState } from '../fetch/attempt-state.js';
import type { TabSnapshot } from '../fetch/browser/page/snapshot.js';
import type { Lease, Stats } from '../frontier/frontier.js';
import { readRouteName } from '../frontier/queue-names.js';
import type { Request } from '../spider/request.js';
import { REQUEST_DEFAULTS } from '../spider/settings.js';
import type { HandledPage } from './page/handled-page.js';
import { type StoredRequest, unpackRequest } from './stored-request.js';
import type { Task } from './task.js';

/** One attempt at a leased request. */
export class Attempt extends AttemptState<Task> {
  /** Counts for this run's review alone. They are committed with the result. */
  tally: Stats = {};
  /** A snapshot of the tab, if the attempt failed in a browser and will not be retried. */
  snapshot: TabSnapshot | undefined;
  /** The last error that a handler or the item pipeline threw, and the page that it was working on. */
  handlerFailure: { error: unknown; handled: HandledPage } | undefined;
  /** With the values of its secrets. */
  readonly stored: StoredRequest;
  /** Why they could not be filled in. Nothing may be sent then. */
  readonly secretError: unknown;

  constructor(
    task: Task,
    readonly lease: Lease,
    given: StoredRequest = unpackRequest(lease.data),
  ) {
    const { stored, error } = unsealed(given, task);
    const { url, site, referer, urlUser, downgraded, nonce } = stored;
    super(task, { run: lease.run, route: readRouteName(lease), url, site, referer, urlUser, downgraded });
    this.stored = stored;
    this.secretError = error;
    this.repeat = lease.attempts > 0 || nonce !== undefined;
  }

  get timeoutMs(): number {
    const { routes, settings } = this.task.spider;
    return (routes.get(this.info.route) ?? settings).timeoutMs ?? REQUEST_DEFAULTS.timeoutMs;
  }

  /** The request as middleware and handlers see it. Each call gives a copy, since they may change it. */
  createRequest(): Request {
    const { url, method = 'GET', headers, body, bodyEncoding, meta, category } = this.stored;
    const { session, proxy, userAgent, account } = this.stored;
    const { depth, attempts } = this.lease;
    return {
      url,
      method,
      headers: { ...headers },
      body,
      bodyEncoding,
      meta: meta ? structuredClone(meta) : {},
      category,
      session,
      route: this.info.route,
      depth,
      attempt: attempts + 1,
      proxy,
      userAgent,
      account,
    };
  }
}

function unsealed(request: StoredRequest, { spider }: Task): { stored: StoredRequest; error?: unknown } {
  try {
    return { stored: spider.secrets.unseal(request) };
  } catch (error) {
    return { stored: { url: request.url, site: request.site }, error };
  }
}
