import { FailRequest, messageOf } from '../../spider/errors.js';
import { crawlableUrl, type Request } from '../../spider/request.js';
import type { Response } from '../../spider/response.js';
import type { Step } from '../trip.js';

export const MAX_REDIRECTS = 20;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);

export function isRedirect({ status, headers }: Pick<Response, 'status' | 'headers'>): boolean {
  return REDIRECTS.has(status) && headers.location !== undefined;
}

/** Follows redirects for plain HTTP, as a browser does by itself. */
export const redirects: Step = async (first, next) => {
  let request = first;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const response = await next(request);
    if (!isRedirect(response)) return response;
    request = redirected(request, response);
  }
  throw new FailRequest(`past the limit of ${MAX_REDIRECTS} redirects`);
};

function redirected(request: Request, { status, headers: { location = '' } }: Response): Request {
  // Header text is read as Latin-1. Escaping its bytes keeps them, whatever their real encoding.
  const escaped = location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
  let url: URL;
  try {
    url = crawlableUrl(escaped, request.url);
  } catch (error) {
    throw new FailRequest(`redirected to ${location.slice(0, 200)}: ${messageOf(error)}`);
  }
  const headers = { ...request.headers };
  if (url.origin !== new URL(request.url).origin) {
    for (const name of ['authorization', 'cookie', 'host']) delete headers[name];
  }
  const becomesGet = status === 303 ? request.method !== 'HEAD' : status <= 302 && request.method === 'POST';
  if (!becomesGet) return { ...request, url: url.href, headers };
  delete headers['content-type'];
  return { ...request, url: url.href, headers, method: 'GET', body: undefined };
}
