import type { Request } from './request.js';
import type { Response } from './response.js';

/** A response that middleware makes up. The status is 200 unless given. */
export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  body: string | Uint8Array;
}

type Result = Response | Answer | globalThis.Response | null;

/** Changes a request, answers it, sends it again by calling `next` once more, or drops it by returning null. */
export type Middleware = (request: Request, next: (request?: Request) => Promise<Response>) => Result | Promise<Result>;
