import type { Logger } from 'pino';
import type { Notes } from '../frontier/notes.js';
import type { Request } from '../spider/request.js';
import type { Response } from '../spider/response.js';
import type { ResolvedRoute, Spider } from '../spider/spider.js';

/** One attempt at one request: what the transports and the built-in middleware know of it. */
export interface Trip {
  taskId: number;
  run: number;
  spider: Spider;
  route: ResolvedRoute;
  notes: Notes;
  /** Whether the page may have been fetched before in this run, so that no cached copy will do. */
  repeat: boolean;
  signal: AbortSignal;
  /** When `signal` aborts at the latest, as `Date.now()` counts. */
  deadline: number;
  log: Logger;
  count(stat: string, amount?: number): void;
}

export type Next = (request: Request) => Promise<Response>;

/** Built-in middleware: a user's, with the trip as well. */
export type Step = (request: Request, next: Next, trip: Trip) => Promise<Response>;

/** Joins steps, outermost first, around a transport. */
export function chain(steps: readonly Step[], transport: Next, trip: Trip): Next {
  return steps.reduceRight<Next>((next, step) => (request) => step(request, next, trip), transport);
}
