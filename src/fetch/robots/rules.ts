import robotsParser from 'robots-parser';
import { MAX_IMPOSED_WAIT_MS } from '../retry-after.js';

/** The package is CommonJS, but its types describe a default export. */
const parse = robotsParser as unknown as typeof robotsParser.default;

/** RFC 9309 asks that at least this much is read. */
const MAX_BYTES = 500 * 1024;
const OWN_TOKEN = 'crawl-cluster';

/** The rules of one robots.txt. */
export class Rules {
  readonly size: number;
  readonly #parsed: ReturnType<typeof parse> | undefined;

  constructor(text: string) {
    this.size = text.length;
    this.#parsed = text ? parse('/robots.txt', unescaped(text)) : undefined;
  }

  allows({ pathname, search }: URL, token: string): boolean {
    if (!this.#parsed || pathname === '/robots.txt') return true;
    // The parser escapes its patterns in this way, but not the URL. The dot keeps "//a" from being read as a host.
    const path = encodeURI(unescaped(pathname + search)).replaceAll('%25', '%');
    return this.#parsed.isAllowed(`/.${path}`, token) !== false;
  }

  crawlDelayMs(token: string): number {
    const seconds = this.#parsed?.getCrawlDelay(token) ?? 0;
    return Math.min(Math.max(0, Math.round(1000 * seconds)), MAX_IMPOSED_WAIT_MS);
  }
}

/** The part of a robots.txt that counts. A line that the limit cuts is dropped, since it would match too much. */
export function textOf(body: Buffer): string {
  if (body.length <= MAX_BYTES) return body.toString();
  const text = body.toString('utf8', 0, MAX_BYTES);
  return text.slice(0, Math.max(0, text.lastIndexOf('\n'), text.lastIndexOf('\r')));
}

/** The name to look for in User-agent lines: a bot's own, or this program's when it passes for a browser. */
export function productToken(userAgent = ''): string {
  const name = (/\bcompatible; *([\w-]+)[/;)]/.exec(userAgent) ?? /^([\w-]+)/.exec(userAgent))?.[1];
  return name && name !== 'Mozilla' ? name : OWN_TOKEN;
}

/** "%7E" and "~" are the same to a rule; "%2F" and "/" are not. */
function unescaped(text: string): string {
  return text.replace(/%[2-7][\da-f]/gi, (code) => {
    const character = decodeURIComponent(code);
    return /[\w.~-]/.test(character) ? character : code;
  });
}
