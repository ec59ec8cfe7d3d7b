import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { AlreadyStarted } from '../cluster/client/deployed.js';
import { explainOutOfMemory, isOutOfMemory } from '../redis/out-of-memory.js';
import { TaskGone } from '../store/task-gone.js';
import { InputError, NotFound, Unavailable, WrongState } from '../util/errors.js';
import { redacted } from '../util/redaction.js';
import type { ErrorBody } from './schemas.js';

/** A request that is answered with `status`, and with the message as its cause and fix. */
export class HttpError extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    message: string,
  ) {
    super(message);
  }
}

function chooseStatus(error: unknown): ContentfulStatusCode {
  if (error instanceof HttpError) return error.status;
  if (error instanceof NotFound || error instanceof TaskGone) return 404;
  if (error instanceof WrongState) return 409;
  if (error instanceof Unavailable || isOutOfMemory(error)) return 503;
  return error instanceof InputError ? 400 : 500;
}

export function answerTo(error: unknown): { status: ContentfulStatusCode; body: ErrorBody } {
  // The router throws this only for a body that it can't parse.
  if (error instanceof HTTPException)
    return { status: 400, body: { error: 'the body is not valid JSON; send one object' } };
  const taskid = error instanceof AlreadyStarted ? error.taskid : undefined;
  return { status: chooseStatus(error), body: { error: redacted(explainOutOfMemory(error)), taskid } };
}
