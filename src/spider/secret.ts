import { InputError } from './errors.js';

/** Shorter values would blank out ordinary words and numbers. */
const MIN_HIDDEN_LENGTH = 4;

/** Like the environment that they come from, these belong to the whole process. */
const handedOut = new Set<string>();

/** Reads the worker's environment, so that a password is never stored with the spider. */
export function secret(name: string): string {
  const value = process.env[name];
  if (!value) throw new InputError(`secret "${name}" is not set; put it in the environment of every worker`);
  if (value.length >= MIN_HIDDEN_LENGTH) handedOut.add(value).add(encodeURIComponent(value));
  return value;
}

/** What `secret` is while a spider is checked at submit, on a machine that need not know the value. */
export function secretOrPlaceholder(name: string): string {
  return process.env[name] ? secret(name) : `<secret:${name}>`;
}

export function isPlaceholder(text: string): boolean {
  return text.includes('<secret:');
}

/** Text for a log or a report: secrets, and the passwords in any URLs, are hidden. */
export function redacted(text: string): string {
  let shown = text.replace(/(\/\/[^\s/:@]*:)[^\s/]*@/g, '$1***@').replace(/([?&]\w*password=)[^&\s"\\]*/gi, '$1***');
  for (const value of handedOut) shown = shown.replaceAll(value, '***');
  return shown;
}
