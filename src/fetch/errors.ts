import { FailRequest } from '../spider/errors.js';

/** A failure that the next run would only meet again, such as a 404. */
export class LastingFailure extends FailRequest {}

/** The browser died or froze under the request, which goes back to the queue with no retry spent. */
export class BrowserLost extends Error {}

/** Chromium can't be started on this machine. */
export class NoBrowser extends Error {}
