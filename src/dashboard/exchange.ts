import type { IncomingMessage, ServerResponse } from 'node:http';
import type * as z from 'zod';
import { check } from '../util/validate.js';

const MAX_BODY_BYTES = 2 ** 20;

export const TEXT = 'text/plain; charset=utf-8';

/** A request that is answered with `status`, and with the message as its cause and fix. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function send(response: ServerResponse, type: string, body: string | Buffer, status = 200): void {
  response.writeHead(status, { 'content-type': type, 'content-length': Buffer.byteLength(body) }).end(body);
}

export function sendJson(response: ServerResponse, value: unknown, status = 200): void {
  send(response, 'application/json', JSON.stringify(value), status);
}

export async function readJson<Body>(request: IncomingMessage, schema: z.ZodType<Body>): Promise<Body> {
  const chunks: Buffer[] = [];
  let size = 0;
  // It reads to the end, since a client that is cut off while sending never sees the refusal.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BODY_BYTES) throw new HttpError(413, 'the request is larger than 1 MB; send it in parts');
  return check(schema, parsed(Buffer.concat(chunks).toString()), 'the request');
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new HttpError(400, 'the request is not valid JSON; send one object');
  }
}
