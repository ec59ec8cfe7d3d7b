const MAX_HEAD_BYTES = 256 * 1024;
const HEAD_END = '\r\n\r\n';

/** A request as a client writes it to a proxy. Its text is Latin-1, so that it can be sent on byte for byte. */
export interface ProxyRequest {
  method: string;
  /** For CONNECT, the host and port as an https:// URL. */
  url: URL;
  headerLines: string[];
}

/**
 * Splits what Chromium sends on one connection into heads, each followed by the chunks of its body. All that follows a
 * CONNECT is its body. Node's HTTP server would do this too, but insists on writing the answers itself.
 */
export async function* proxyRequests(client: AsyncIterable<Buffer>): AsyncIterable<ProxyRequest | Buffer> {
  let unread: Buffer = Buffer.alloc(0);
  let bodyLeft = 0;
  for await (const chunk of client) {
    unread = unread.length ? Buffer.concat([unread, chunk]) : chunk;
    while (unread.length) {
      if (bodyLeft) {
        const body = unread.subarray(0, Math.min(bodyLeft, unread.length));
        unread = unread.subarray(body.length);
        bodyLeft -= body.length;
        yield body;
        continue;
      }
      const end = unread.indexOf(HEAD_END);
      if (end < 0 && unread.length > MAX_HEAD_BYTES) throw new Error('the head of the request is too long');
      if (end < 0) break;
      const request = parseHead(unread.toString('latin1', 0, end));
      unread = unread.subarray(end + HEAD_END.length);
      bodyLeft = bodyLength(request);
      yield request;
    }
  }
}

function parseHead(head: string): ProxyRequest {
  const [line = '', ...headerLines] = head.split('\r\n');
  const [, method = '', target = ''] = /^(\S+) (\S+) HTTP\/1\.[01]$/.exec(line) ?? [];
  if (method === 'CONNECT') return { method, url: new URL(`https://${target}`), headerLines };
  if (!target.startsWith('http://')) throw new Error('the request names no http:// URL');
  return { method, url: new URL(target), headerLines };
}

/** Chromium declares the length of every body that it sends by HTTP/1. */
function bodyLength({ method, headerLines }: ProxyRequest): number {
  if (method === 'CONNECT') return Number.POSITIVE_INFINITY;
  const [line, ...others] = headerLines.filter((text) => /^(content-length|transfer-encoding):/i.test(text));
  if (line === undefined) return 0;
  const length = /^content-length: *(\d+)$/i.exec(line)?.[1];
  if (length === undefined || others.length) throw new Error('the length of the request is not known');
  return Number(length);
}
