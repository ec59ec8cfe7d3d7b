import { unescape as percentDecoded } from 'node:querystring';
import type { Params } from './context.js';
import { InputError } from './errors.js';
import { proxyUrlOf } from './proxy-url.js';

/** Shorter values would blank out ordinary words and numbers. */
const MIN_HIDDEN_LENGTH = 4;

/** The name of a param, or of a log line's field, whose value is to be hidden. */
export const SECRET_NAME = /(passw(or)?d|(\b|_)(pass|pwd)|secret|token|api[-_]?key|authorization|cookies?)$/i;

/** A spider's last words may come some time after it was unloaded. */
const LINGER_MS = 60_000;

/** How many hold each value. Like the environment that secrets come from, these belong to the whole process. */
const holders = new Map<string, number>();
/** The longest is first, since hiding a secret that is part of another would leave the rest of that one showing. */
let spellings: string[] = [];

/** Reads the worker's environment, so that a password is never stored with the spider. */
export function secret(name: string): string {
  const value = process.env[name];
  if (!value)
    throw new InputError(
      `secret "${name}" is not set; put it in the environment of every worker, or of run or inspect`,
    );
  hold(value, 1);
  return value;
}

/** Hides them only while their spider is loaded, or a worker would gather those of every task that it has served. */
export function hidePasswordsIn(params: Params, unloaded?: AbortSignal): void {
  const passwords = Object.entries(params).flatMap(([name, value]) => {
    // A spider may take a URL apart before it logs it. One whose password should be percent-encoded does not parse.
    const inUrl = URL.parse(value)?.password ?? /^[\w+]+:\/\/[^/:@]*:(.+)@/.exec(value)?.[1] ?? '';
    const isSecret = SECRET_NAME.test(name) && !/^(true|false)$/.test(value);
    const proxies = /prox(y|ies)/i.test(name) ? [value, ...value.split(/[\s,]+/)] : [];
    const inProxies = proxies.map((proxy) => percentDecoded(URL.parse(proxyUrlOf(proxy) ?? '')?.password ?? ''));
    return [inUrl, percentDecoded(inUrl), isSecret ? value : '', ...inProxies];
  });
  const holdAll = (change: number): void => {
    for (const password of passwords) hold(password, change);
  };
  holdAll(1);
  unloaded?.addEventListener('abort', () => setTimeout(holdAll, LINGER_MS, -1).unref());
}

function hold(value: string, change: number): void {
  if (value.length < MIN_HIDDEN_LENGTH) return;
  const { size } = holders;
  const count = (holders.get(value) ?? 0) + change;
  if (count) holders.set(value, count);
  else holders.delete(value);
  if (holders.size === size) return;
  const all = [...holders.keys()].flatMap((each) => [
    each,
    encodeURIComponent(each),
    JSON.stringify(each).slice(1, -1),
  ]);
  spellings = [...new Set(all)].sort((a, b) => b.length - a.length);
}

/** What `secret` is while a spider is checked at submit, on a machine that need not know the value. */
export function secretOrPlaceholder(name: string): string {
  return process.env[name] ? secret(name) : `<secret:${name}>`;
}

/** `text` as it would be on a machine that has none of the secrets. */
export function withPlaceholders(text: string): string {
  const secrets = Object.entries(process.env).flatMap(([name, value = '']) =>
    holders.has(value) ? { name, value } : [],
  );
  secrets.sort((a, b) => b.value.length - a.value.length);
  return secrets.reduce((rest, { name, value }) => rest.replaceAll(value, `<secret:${name}>`), text);
}

/** Whether `text` holds a placeholder, as it is or percent-encoded. Such text can be checked only on a worker. */
export function isPlaceholder(text: string): boolean {
  return /<secret:|%3Csecret%3A/.test(text);
}

/** Text for a log or a report: secrets, and the passwords in any URLs, are hidden. */
export function redacted(text: string): string {
  // In a line of JSON, a URL's port is followed by the next field, which may hold an "@" of its own.
  let shown = text
    .replace(/(\/\/[^\s/:@"]*:)(?:(?!"[,:}\]])[^\s/])*@/g, '$1***@')
    .replace(/([?&]\w*password=)[^&\s"\\]*/gi, '$1***');
  for (const value of spellings) shown = shown.replaceAll(value, '***');
  return shown;
}
