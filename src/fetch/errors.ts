import type { IncidentKind } from '../store/incidents.js';
import { FailRequest } from '../util/errors.js';

/** The site refuses the page, as with a 403. Asking again at once would not help, so the next run does. */
export class PageRefused extends FailRequest {}

/** A 429 or 503 with no Retry-After. The request goes back to the queue with no retry spent, up to a time limit. */
export class Throttled extends Error {}

/** The browser died or froze under the request, which goes back to the queue with no retry spent. */
export class BrowserLost extends Error {}

/** Chromium can't be started on this machine. */
export class NoBrowser extends Error {}

/** A browser service that this process has used does not answer now, and may be back soon. */
export class BrowserUnreachable extends NoBrowser {}

/** The request is not to be fetched, which is not a failure. It is not remembered, so a later run decides anew. */
export class Skipped extends Error {
  constructor(
    readonly stat: string,
    readonly kind: IncidentKind,
    reason: string,
  ) {
    super(reason);
  }
}

/** The request goes back to the queue with no retry spent. Its route leaves its host alone for `backoffMs`. */
export class Requeue extends Error {
  constructor(
    readonly backoffMs?: number,
    message = 'the request was put back in the queue',
  ) {
    super(message);
  }
}

/** A `Requeue` because the whole site is failing, which the task reports. */
export class SiteOutage extends Requeue {}

/** The request comes again after `afterMs`, with no retry spent. The other pages of its host go on. */
export class Postponed extends Requeue {
  constructor(readonly afterMs: number) {
    super();
  }
}

/** This machine lacks the descriptors, ports or memory for a connection. Neither the site nor a proxy is at fault. */
export class LocalShortage extends Requeue {
  constructor(message: string) {
    super(undefined, message);
  }
}

/** Navigating inside the app gave no page that can be trusted. The message says why. */
export class NeedsFreshLoad extends Error {}

/** The site has no page at `url`: it answers 404 or 410, or redirects to `landing`. No other failure is permanent. */
export class PageGone extends PageRefused {
  constructor(
    message: string,
    readonly url: string,
    readonly landing?: string,
  ) {
    super(message);
  }
}
