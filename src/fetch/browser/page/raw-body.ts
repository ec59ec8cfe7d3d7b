import type { CDPSession } from 'playwright';
import { createResponse, mediaType, type ResponseHead } from '../../../spider/response.js';

const RENDERED_TYPES = new Set(['text/html', 'application/xhtml+xml', '']);

/** Whether a browser shows this as a page. Any other body is taken as it was sent. */
export function isPage(head: ResponseHead): boolean {
  return RENDERED_TYPES.has(mediaType(head)) && !/^\s*attachment/i.test(head.headers['content-disposition'] ?? '');
}

/** The size of the decoded body, if the headers tell it. */
export function declaredSize({ headers }: ResponseHead): number | undefined {
  const { 'content-length': length, 'content-encoding': encoding = 'identity' } = headers;
  return length === undefined || encoding !== 'identity' ? undefined : Number.parseInt(length, 10);
}

/** The body of a paused response. Chromium ends the stream alike whether it is whole or cut, so its size is checked. */
export async function* rawBody(cdp: CDPSession, requestId: string, expectedBytes = 0): AsyncIterable<Buffer> {
  const { stream: handle } = await cdp.send('Fetch.takeResponseBodyAsStream', { requestId });
  let size = 0;
  try {
    for (let eof = false; !eof; ) {
      const chunk = await cdp.send('IO.read', { handle, size: 2 ** 20 });
      const bytes = Buffer.from(chunk.data, chunk.base64Encoded ? 'base64' : 'utf8');
      size += bytes.length;
      eof = chunk.eof;
      yield bytes;
    }
  } finally {
    await cdp.send('IO.close', { handle });
  }
  if (size < expectedBytes) throw new Error(`the connection broke off after ${size} of ${expectedBytes} bytes`);
}

/** For an archive, Chromium keeps this much of what a tab has lately loaded. */
export const KEPT_BYTES = 16 * 2 ** 20;

/** A rendered document as the server sent it, if Chromium still has it. */
export async function sentBody(cdp: CDPSession, requestId: string, head: ResponseHead): Promise<Buffer | undefined> {
  const sent = await cdp.send('Network.getResponseBody', { requestId }).catch(() => undefined);
  if (!sent) return undefined;
  const bytes = Buffer.from(sent.body, sent.base64Encoded ? 'base64' : 'utf8');
  // Text has been decoded already, so in any other encoding than UTF-8 these are not the bytes that were sent.
  return sent.base64Encoded || createResponse(head, bytes).text() === sent.body ? bytes : undefined;
}
