import { InputError } from './errors.js';

/** Shorter values would blank out ordinary words and numbers. */
const MIN_HIDDEN_LENGTH = 4;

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
  if (value.length >= MIN_HIDDEN_LENGTH && !handedOut.includes(value)) {
    const spellings = [value, encodeURIComponent(value), JSON.stringify(value).slice(1, -1)];
    handedOut = [...new Set([...handedOut, ...spellings])].sort((a, b) => b.length - a.length);
  }
  return value;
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
