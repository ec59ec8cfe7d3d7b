import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { createResponse, type Response, type ResponseHead } from '../../spider/response.js';

interface Stored extends ResponseHead {
  storedAt: number;
  /** The body is UTF-8 whatever the headers say, as a rendered DOM is. */
  decoded: boolean;
  /** Gzipped, in base 64. */
  body: string;
}

/** A response that was kept. Its body is unpacked only by `open`. */
interface StoredResponse extends ResponseHead {
  storedAt: number;
  open(): Promise<Response>;
}

export async function packResponse(response: Response): Promise<string> {
  const { url, status, headers } = response;
  const bytes = response.bytes();
  const body = (await promisify(gzip)(bytes)).toString('base64');
  const decoded = bytes.equals(Buffer.from(response.text()));
  return JSON.stringify({ url, status, headers, storedAt: Date.now(), decoded, body } satisfies Stored);
}

export function unpackResponse(packed: string): StoredResponse {
  const { body, decoded, storedAt, ...head }: Stored = JSON.parse(packed);
  return {
    ...head,
    storedAt,
    async open() {
      const bytes = await promisify(gunzip)(Buffer.from(body, 'base64'));
      return createResponse(head, decoded ? bytes.toString() : bytes);
    },
  };
}
