import type { Middleware } from '../../spider/middleware.js';
import { crawlableUrl, headersSchema, type Request } from '../../spider/request.js';
import { createResponse } from '../../spider/response.js';
import { InputError } from '../../util/errors.js';
import { check } from '../../util/validate.js';
import type { Fetched, FetchMiddleware } from '../chain.js';
import { Skipped } from '../errors.js';

type Send = (request: Request) => Promise<Fetched['response']>;

/** Runs the spider's own `middleware`, in its order. */
export const spiderMiddleware: FetchMiddleware = (request, next, context) =>
  context.task.spider.settings.middleware.length ? runAround(request, next, context) : next(request);

/** The spider sees only responses. Whichever it returns comes with what its last request made. */
const runAround: FetchMiddleware = async (request, next, { task, isElsewhere }) => {
  const sent: Request[] = [];
  let last: Fetched | undefined;
  const send: Send = async (passed) => {
    const sentBefore = [...sent];
    sent.push(passed);
    last = await next(passed, { sentBefore, isElsewhere: isElsewhere && ((url) => isElsewhere(url, passed.url)) });
    return last.response;
  };
  const response = await task.spider.settings.middleware.reduceRight(wrap, send)(request);
  return { ...last, response, sentUrl: sent.at(-1)?.url };
};

/** Puts one middleware around `next`, checking what it sends on and what it returns. */
function wrap(next: Send, middleware: Middleware): Send {
  return async (request) => {
    const result = await middleware(request, (changed = request) => next(checked(changed)));
    if (result === null) throw new Skipped('middleware/dropped', 'droppedByMiddleware', 'middleware dropped it');
    if (typeof result !== 'object') {
      throw new InputError('middleware returned no response; write "return next(request)", or return null to drop it');
    }
    if (result instanceof Response) {
      const head = { url: request.url, status: result.status, headers: Object.fromEntries(result.headers) };
      return createResponse(head, Buffer.from(await result.arrayBuffer()));
    }
    if ('text' in result) return result;
    const { status = 200, headers = {}, body = '' } = result;
    const head = { url: request.url, status, headers: check(headersSchema, headers, "middleware's response headers") };
    return createResponse(head, typeof body === 'string' ? body : Buffer.from(body));
  };
}

function checked(request: Request): Request {
  const headers = check(headersSchema, request.headers, "middleware's request headers");
  return { ...request, url: crawlableUrl(request.url).href, headers };
}
