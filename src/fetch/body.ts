import { FailRequest } from '../spider/errors.js';

const MAX_BODY_BYTES = 64 * 2 ** 20;

/** Collects a decoded body, and stops reading as soon as it is past the limit. */
export async function readBody(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new FailRequest(`the body is past the size limit of ${MAX_BODY_BYTES} bytes`);
    parts.push(chunk);
  }
  return Buffer.concat(parts, size);
}
