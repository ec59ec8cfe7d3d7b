import type { PageResult } from '../engine/page/handled-page.js';
import type { Tab } from '../fetch/browser/tab.js';
import { isFetch } from '../fetch/browser/work/call-log.js';
import { hashToId } from '../store/fingerprint.js';

// What a page's scripts show of whether plain HTTP can stand in for a browser.

const MAX_CALLS = 20;
const SCRIPT = /<script\b([^<>]*)>([\s\S]*?)(?:<\/script|$)/gi;
const DATA_TYPE = /\btype\s*=\s*["']?(?:application\/(?:\w+\+)?json|text\/(?:x-|template|html|plain))/i;
const SOURCE = /(?:^|\s)src\s*=\s*["']?([^"'\s]+)/i;
/** Such as the time in `app.js?t=1700000000`. */
const CACHE_BUSTER = /\d{6,}/g;
const LITERAL = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'|\b\d\w*/g;
const NAME = /[a-z_$][\w$]*/gi;

/**
 * A hash for each script in the HTML that a handler read. Pages put their own data in an inline script, so that is known
 * by the names in it, and not by its texts and numbers.
 */
export function listScripts({ handled }: PageResult): string[] {
  const scripts = [...(handled?.response?.text().matchAll(SCRIPT) ?? [])];
  return scripts.flatMap(([, attributes = '', code = '']) => {
    if (DATA_TYPE.test(attributes)) return [];
    const source = SOURCE.exec(attributes)?.[1]?.replace(CACHE_BUSTER, '');
    return hashToId(source ?? [...new Set(code.replace(LITERAL, '').match(NAME))].sort().join(' '));
  });
}

/** A hash for each call whose answer is among the `replies` that the page has read. A tracker's changes nothing. */
export async function listReadCalls({ work }: Tab, replies: string[]): Promise<string[]> {
  const calls = work.calls.all.filter((call) => isFetch(call) && call.endedAt !== undefined).slice(0, MAX_CALLS);
  const hashes = await Promise.all(
    calls.map(async ({ request }) => {
      const answer = await request
        .response()
        .then((response) => response?.text())
        .catch(() => undefined);
      return answer && replies.includes(answer) ? hashToId(`${request.url()} ${request.postData()}`) : [];
    }),
  );
  return hashes.flat();
}
