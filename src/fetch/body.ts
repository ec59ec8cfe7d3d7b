import { FailRequest } from '../spider/errors.js';
import type { Trip } from './trip.js';

export function tooLarge(limit: number, what = 'body'): FailRequest {
  return new FailRequest(`the ${what} is past the size limit of ${limit} bytes; raise maxBodyBytes to allow it`);
}

/** Collects a decoded body, and stops reading as soon as it is past the route's limit. */
export async function readBody(chunks: AsyncIterable<Buffer>, { route }: Pick<Trip, 'route'>): Promise<Buffer> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > route.maxBodyBytes) throw tooLarge(route.maxBodyBytes);
    parts.push(chunk);
  }
  return Buffer.concat(parts, size);
}
