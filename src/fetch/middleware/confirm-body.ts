import { mediaType, type Response } from '../../spider/response.js';
import { unlessThrown } from '../../util/errors.js';
import { findBodyFile } from '../body.js';
import { declaredSize, isPage } from '../browser/page/raw-body.js';
import type { ChainContext, FetchMiddleware } from '../chain.js';
import { BODILESS, isSuccess } from '../statuses.js';

/** The status of each second answer that was not the body again. A copy of a response shares its `bytes`. */
const otherAnswers = new WeakMap<Response['bytes'], number>();

/**
 * Chromium does not tell whether a body of unknown size was cut short, unless it is a page. Plain HTTP does, so such a
 * body is fetched again. A site that answers only browsers leaves it as it is, and is not taken to have banned us.
 */
export const confirmBody: FetchMiddleware = async (request, next, context) => {
  const fetched = await next(request);
  const { response } = fetched;
  if (!context.transport.renders || request.method !== 'GET' || !mayBeCut(response, context)) return fetched;
  const { response: again } = await next(request, { transport: context.fetcher.http });
  if (again.status === response.status && mediaType(again) === mediaType(response))
    return { ...fetched, response: again };
  otherAnswers.set(response.bytes, again.status);
  return fetched;
};

export function refuseUnconfirmed({ bytes }: Response): void {
  if (!otherAnswers.has(bytes)) return;
  throw new Error(
    `a browser can't tell whether this download is whole, and a second request got another answer (HTTP ${otherAnswers.get(bytes)}); set mode: 'static' on its route`,
  );
}

function mayBeCut(response: Response, { route }: ChainContext): boolean {
  const { status } = response;
  if (BODILESS.has(status) || !(isSuccess(status) || route.acceptStatuses.includes(status))) return false;
  return !isPage(response) && declaredSize(response) === undefined && !showsItsEnd(response);
}

function showsItsEnd(response: Response): boolean {
  if (findBodyFile(response)) return false;
  const type = mediaType(response);
  if (/[/+]json$/.test(type)) return unlessThrown(() => JSON.parse(response.text())) !== undefined;
  if (!/[/+]xml$/.test(type)) return false;
  const root = /<([^\s?!/>]+)/.exec(response.text())?.[1];
  return response.text().trimEnd().endsWith(`</${root}>`);
}
