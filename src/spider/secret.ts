import { unescape as percentDecoded } from 'node:querystring';
import { MIN_SECRET_LENGTH } from '../util/encodings.js';
import { InputError } from '../util/errors.js';
import { holdSecret, isHeldSecret, redacted, SECRET_NAME, SECRET_PARAM } from '../util/redaction.js';
import type { Params } from './context.js';
import { readProxyUrl } from './proxy-url.js';

/** A spider may still log for some time after it was unloaded. */
const LINGER_MS = 60_000;

type SecretWatcher = (name: string, value: string) => void;

const given = new Map<string, string>();
const watchers = new Set<SecretWatcher>();

/** Reads the worker's environment, so that a password is never stored with the spider. */
export function secret(name: string): string {
  const value = process.env[name];
  if (!value)
    throw new InputError(
      `secret "${name}" is not set; put it in the environment of every worker, or of run or inspect`,
    );
  holdSecret(value, 1);
  given.set(name, value);
  for (const watcher of watchers) watcher(name, value);
  return value;
}

/** Tells `watcher` of each secret that this process has asked for, or asks for before `until` aborts. */
export function watchSecrets(watcher: SecretWatcher, until: AbortSignal): void {
  for (const [name, value] of given) watcher(name, value);
  watchers.add(watcher);
  until.addEventListener('abort', () => watchers.delete(watcher));
}

function findPasswords(params: Params): string[] {
  return Object.entries(params).flatMap(([name, value]) => {
    // A spider may take a URL apart before it logs it. One whose password should be percent-encoded does not parse.
    const inUrl = URL.parse(value)?.password ?? /^[\w+]+:\/\/[^/:@]*:(.+)@/.exec(value)?.[1] ?? '';
    const isSecret = SECRET_NAME.test(name) && !/^(true|false)$/.test(value);
    const proxies = /prox(y|ies)/i.test(name) ? [value, ...value.split(/[\s,]+/)] : [];
    const inProxies = proxies.map((proxy) => percentDecoded(URL.parse(readProxyUrl(proxy) ?? '')?.password ?? ''));
    return [inUrl, percentDecoded(inUrl), isSecret ? value : '', ...inProxies];
  });
}

/** A task's params as a report may show them. */
export function maskParams(params: Params): Record<string, string> {
  const passwords = findPasswords(params)
    .filter((password) => password.length >= MIN_SECRET_LENGTH)
    .sort((a, b) => b.length - a.length);
  const mask = (name: string, value: string): string => {
    if (SECRET_PARAM.test(name)) return '***';
    const text = passwords.reduce((rest, password) => rest.replaceAll(password, '***'), redacted(value));
    return text.replace(/(?<=[?&])([^=&]+)=[^&#\s]*/g, (pair, field) =>
      SECRET_PARAM.test(field) ? `${field}=***` : pair,
    );
  };
  return Object.fromEntries(Object.entries(params).map(([name, value]) => [name, mask(name, value)]));
}

/** Hides the passwords in a spider's params while it is loaded. A worker would otherwise keep those of every task. */
export function hidePasswordsIn(params: Params, unloaded?: AbortSignal): void {
  const passwords = findPasswords(params).filter(Boolean);
  if (!passwords.length) return;
  const holdAll = (change: number): void => {
    for (const password of passwords) holdSecret(password, change);
  };
  holdAll(1);
  unloaded?.addEventListener('abort', () => setTimeout(holdAll, LINGER_MS, -1).unref());
}

/** What `secret` is while a spider is checked at submit, on a machine that need not know the value. */
export function secretOrPlaceholder(name: string): string {
  return process.env[name] ? secret(name) : `<secret:${name}>`;
}

/** `text` as it would be on a machine that has none of the secrets. */
export function withPlaceholders(text: string): string {
  const secrets = Object.entries(process.env).flatMap(([name, value = '']) =>
    isHeldSecret(value) ? { name, value } : [],
  );
  secrets.sort((a, b) => b.value.length - a.value.length);
  return secrets.reduce((rest, { name, value }) => rest.replaceAll(value, `<secret:${name}>`), text);
}

/** Whether `text` holds a placeholder, as it is or percent-encoded. Such text can be checked only on a worker. */
export function isPlaceholder(text: string): boolean {
  return /<secret:|%3Csecret%3A/.test(text);
}
