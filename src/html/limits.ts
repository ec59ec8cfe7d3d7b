import { FailRequest } from '../util/errors.js';

export const MAX_DEPTH = 30_000;

export function tooDeep(): FailRequest {
  return new FailRequest(`the page is past the limit of ${MAX_DEPTH} nested elements`);
}

export function tooMuchWork(): FailRequest {
  return new FailRequest(
    'the page takes too much work to parse: it has thousands of unclosed tags, or of attributes on one tag; read it with response.text()',
  );
}

/** Thrown by the fast parser at markup that it has no rule for. The page then goes to parse5. */
export class UnsupportedMarkup extends Error {}
