import type { Request } from '../../spider/request.js';
import type { Response } from '../../spider/response.js';
import { messageOf } from '../../util/errors.js';
import { NoBrowser } from '../errors.js';
import type { FetchContext } from '../fetch-context.js';
import { BadCertificate } from '../network/errors.js';

/** Node's names for a TLS handshake that failed, and for an answer that its parsers refuse. */
const UNREADABLE = /^(ERR_SSL_|ERR_TLS_|EPROTO$|HPE_|HTTPParserError|UND_ERR_(RES_CONTENT_LENGTH|HEADERS_OVERFLOW))/;

/** Plain HTTP is tried first, as it costs far less. A route that may render then asks Chromium, which reads more. */
export async function fetchRobots(request: Request, context: FetchContext): Promise<Response> {
  const { fetcher, route, attempt } = context;
  try {
    return await fetcher.fetchInternal(request, context);
  } catch (error) {
    if (route.mode === 'static' || !fetcher.hasBrowser || attempt.signal.aborted || !browserMayRead(error)) throw error;
    attempt.log.debug(`${request.url} is fetched by the browser, as plain HTTP could not read it: ${messageOf(error)}`);
    attempt.count('robotstxt/browser_count');
    return fetcher.fetchInternalInBrowser(request, context).catch((failure) => {
      throw failure instanceof NoBrowser ? error : failure;
    });
  }
}

/** Not so for a connection that broke: Chromium would give the part of the file that came as if it were whole. */
function browserMayRead(error: unknown): boolean {
  const { code = '', name = '' } = error as NodeJS.ErrnoException;
  return error instanceof BadCertificate || UNREADABLE.test(code) || UNREADABLE.test(name);
}
