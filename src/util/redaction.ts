import { findBase64, MIN_SECRET_LENGTH, secretSpellings } from './encodings.js';

const LINGER_MS = 600_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

// What makes a name a secret's. Each pattern below is made of these words, and no other file has a list of its own.
const PASSWORD = 'passw(?:or[dt]|d)?|passphrase|passcode|pwd|secret(?!ar)';
const CREDENTIAL = `${PASSWORD}|token|(?:api|access|secret|private|signing).?key|authorization|cookies?`;
/** Not "compass" or "passenger". */
const PASS = '(?<![a-z])pass';

/** A param or a log line's field, whose value is hidden wherever it appears. So "passwordSelector" is not one. */
export const SECRET_NAME = new RegExp(`(?:${CREDENTIAL}|${PASS}|webhook(?:.?url)?)$`, 'i');
/** A param, or a field of its query, that a report leaves out. It may be wider, since nothing else is hidden with it. */
export const SECRET_PARAM = new RegExp(
  `${SECRET_NAME.source}|${PASSWORD}|credential|hook|(?:key|auth|sig(?:nature)?)$`,
  'i',
);
/** A header that is not kept. */
export const SECRET_HEADER = new RegExp(`${SECRET_NAME.source}|cookie|^x-.*auth|-key$`, 'i');
/** The type, name, id or autocomplete of an input that a snapshot does not show. */
export const SECRET_INPUT = `${CREDENTIAL}|csrf|one-time-code|cc-(?:number|csc)`;
/** The source of a pattern for a field such as "user[password]". It leaves out tokens, which often only page a list. */
export const PASSWORD_KEY = `[^"=&?]{0,100}(?:(?:${PASSWORD})[^"=&]{0,100}|${PASS})`;
const PASSWORD_IN_QUERY = new RegExp(String.raw`([?&]\w*(?:${PASSWORD}|${PASS})=)[^&\s"\\]*`, 'gi');

/** A reference count for each secret. It is process-wide, like the environment that secrets come from. */
const counts = new Map<string, number>();
const spellingsByValue = new Map<string, string[]>();
/** The longest is first, since hiding a secret that is part of another would leave the rest of that one showing. */
let spellings: string[] = [];

/** Adds `change` to a secret's reference count. The secret is hidden while that count is above 0. */
export function holdSecret(value: string, change: number): void {
  if (value.length < MIN_SECRET_LENGTH) return;
  const { size } = counts;
  const count = (counts.get(value) ?? 0) + change;
  if (count) counts.set(value, count);
  else counts.delete(value);
  if (counts.size === size) return;
  if (count) spellingsByValue.set(value, [...secretSpellings(value).keys()]);
  else spellingsByValue.delete(value);
  const all = [...spellingsByValue.values()].flat();
  spellings = [...new Set(all)].sort((a, b) => b.length - a.length);
}

/** Hides the passwords of a request while it is in hand, and for a while after, in which its failure may be logged. */
export function holdSecretsFor(values: readonly string[] | undefined, ms: number): void {
  for (const value of values ?? []) {
    holdSecret(value, 1);
    setTimeout(holdSecret, Math.min(ms + LINGER_MS, MAX_TIMER_MS), value, -1).unref();
  }
}

/** Each way in which a held secret may be written, longest first. */
export function heldSpellings(): readonly string[] {
  return spellings;
}

export function isHeldSecret(value: string): boolean {
  return counts.has(value);
}

/** Text for a log or a report: secrets, and the passwords in any URLs, are hidden. */
export function redacted(text: string): string {
  // In a line of JSON, a URL's port is followed by the next field, which may hold an "@" of its own.
  let shown = text.replace(/(\/\/[^\s/:@"]*:)(?:(?!"[,:}\]])[^\s/])*@/g, '$1***@').replace(PASSWORD_IN_QUERY, '$1***');
  if (!spellings.length) return shown;
  const encoded = findBase64(shown, (decoded) => spellings.some((value) => decoded.includes(value)));
  for (const value of [...encoded, ...spellings]) shown = shown.replaceAll(value, '***');
  return shown;
}
