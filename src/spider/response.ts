import { decode } from '../html/charset.js';
import { parseExactly } from '../util/large-integers.js';
import { extended } from '../util/objects.js';

export interface Response {
  /** Where the request ended, after any redirects. */
  url: string;
  status: number;
  /** Names are in lower case. */
  headers: Record<string, string>;
  text(): string;
  /** An integer past 2^53, which a number would round, is a BigInt. */
  json<Shape = unknown>(): Shape;
  bytes(): Buffer;
}

export type ResponseHead = Pick<Response, 'url' | 'status' | 'headers'>;

/** `body` is the bytes that were sent, or text that a browser has already decoded. */
export function createResponse(head: ResponseHead, body: Buffer | string): Response {
  let decoded: string | undefined;
  const text = (): string => {
    decoded ??= typeof body === 'string' ? body : decode(body, mediaType(head), head.headers['content-type']);
    return decoded;
  };
  return extended(head, {
    text,
    json: <Shape>() => parseExactly<Shape>(text()),
    bytes: () => (typeof body === 'string' ? Buffer.from(body) : body),
  });
}

/** The content type without its parameters, or '' when the server gave none. */
export function mediaType({ headers }: Pick<Response, 'headers'>): string {
  return (headers['content-type']?.split(';')[0] ?? '').trim().toLowerCase();
}

/** An answer with no content type is taken for HTML. */
export const isHtml = (response: Pick<Response, 'headers'>): boolean => /html|^$/.test(mediaType(response));
