import { unescape as percentDecoded } from 'node:querystring';
import type { Params } from './context.js';
import { InputError } from './errors.js';

/** Shorter values would blank out ordinary words and numbers. */
const MIN_HIDDEN_LENGTH = 4;

/** The name of a param, or of a log line's field, whose value is to be hidden. */
export const SECRET_NAME = /(passw(or)?d|(\b|_)(pass|pwd)|secret|token|api[-_]?key|authorization|cookies?)$/i;

/**
 * Like the environment that they come from, these belong to the whole process.
 * The longest is first, since hiding a secret that is part of another would leave the rest of that one showing.
 */
let handedOut: string[] = [];

/** Reads the worker's environment, so that a password is never stored with the spider. */
export function secret(name: string): string {
  const value = process.env[name];
  if (!value)
    throw new InputError(
      `secret "${name}" is not set; put it in the environment of every worker, or of run or inspect`,
    );
  hide(value);
  return value;
}

/** A spider may take a param apart before it logs it, so the password of a URL is hidden by itself too. */
export function hidePasswordsIn(params: Params): void {
  for (const [name, value] of Object.entries(params)) {
    if (SECRET_NAME.test(name) && !/^(true|false)$/.test(value)) hide(value);
    // A URL does not parse if its password should have been percent-encoded.
    const password = URL.parse(value)?.password ?? /^[\w+]+:\/\/[^/:@]*:(.+)@/.exec(value)?.[1] ?? '';
    hide(password);
    hide(percentDecoded(password));
  }
}

function hide(value: string): void {
  if (value.length < MIN_HIDDEN_LENGTH || handedOut.includes(value)) return;
  const spellings = [value, encodeURIComponent(value), JSON.stringify(value).slice(1, -1)];
  handedOut = [...new Set([...handedOut, ...spellings])].sort((a, b) => b.length - a.length);
}

/** What `secret` is while a spider is checked at submit, on a machine that need not know the value. */
export function secretOrPlaceholder(name: string): string {
  return process.env[name] ? secret(name) : `<secret:${name}>`;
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
  for (const value of handedOut) shown = shown.replaceAll(value, '***');
  return shown;
}
