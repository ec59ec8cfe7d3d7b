import { encodeByte } from './url.js';

const strictly = (text: string): string => encodeURIComponent(text).replace(/[!'()*]/g, encodeByte);
const inUrl = (before: string, after = '') => {
  return (text: string): string => {
    const href = URL.parse(before + text + after)?.href;
    return href?.startsWith(before) && href.endsWith(after)
      ? href.slice(before.length, href.length - after.length)
      : text;
  };
};
const inQuery = inUrl('http://host/?');

/** A start URL is stored apart from its login. What is left is secret only if it is more than an origin. */
function withoutLogin(text: string): string {
  const url = URL.parse(text);
  const rest = url ? url.pathname + url.search + url.hash : '/';
  return url?.protocol.startsWith('http') && rest !== '/' ? url.origin + rest : text;
}

/** The ways in which a spider, a URL parser or a site may write a value. Their names are stored, so only add to them. */
export const ENCODINGS = {
  raw: (text) => text,
  component: encodeURIComponent,
  form: (text) => new URLSearchParams({ '': text }).toString().slice(1),
  json: (text) => JSON.stringify(text).slice(1, -1),
  query: inQuery,
  path: inUrl('http://host/'),
  login: inUrl('http://', '@host/'),
  password: inUrl('http://user:', '@host/'),
  uri: encodeURI,
  url: (text) => URL.parse(text)?.href ?? text,
  'url-without-login': withoutLogin,
  strict: strictly,
  'strict-path': (text) => strictly(text).replaceAll('%2F', '/'),
  'lower-case': (text) => encodeURIComponent(text).replace(/%../g, (escaped) => escaped.toLowerCase()),
  twice: (text) => encodeURIComponent(encodeURIComponent(text)),
  'component-in-query': (text) => inQuery(encodeURIComponent(text)),
  'uri-in-query': (text) => inQuery(encodeURI(text)),
  'twice-in-query': (text) => inQuery(encodeURIComponent(encodeURIComponent(text))),
  'json-slashes': (text) => JSON.stringify(text).slice(1, -1).replaceAll('/', '\\/'),
  html: (text) => text.replaceAll('&', '&amp;'),
  bytes: (text) => Buffer.from(text).toString('latin1'),
  base64: (text) => Buffer.from(text).toString('base64'),
  // Many APIs take their key as Basic auth, with no password or no user.
  'basic-user': (text) => Buffer.from(`${text}:`).toString('base64'),
  'basic-password': (text) => Buffer.from(`:${text}`).toString('base64'),
} satisfies Record<string, (text: string) => string>;

export type Encoding = keyof typeof ENCODINGS;

/** Shorter values would be found in ordinary words and numbers. */
export const MIN_SECRET_LENGTH = 4;

/** Each way in which a secret may be written, with the encodings that give it. */
export function secretSpellings(value: string): Map<string, Encoding[]> {
  const spellings = new Map<string, Encoding[]>();
  // Half of a surrogate pair can't be percent-encoded.
  const text = Buffer.from(value).toString();
  for (const encoding of Object.keys(ENCODINGS) as Encoding[]) {
    const spelling = ENCODINGS[encoding](encoding === 'raw' ? value : text);
    if (spelling.length >= MIN_SECRET_LENGTH) spellings.set(spelling, [...(spellings.get(spelling) ?? []), encoding]);
  }
  return spellings;
}

/** Servers refuse a longer header, so such a run is a file, and is not decoded. */
const MAX_BASE64_LENGTH = 16_384;
/** The end of an escape, such as the "n" of "\n", is no part of what follows it. */
const ESCAPE_OR_BASE64 = /\\.|%\w\w|[A-Za-z\d+/]+={0,2}/g;

/** The runs of base64 in `text` whose bytes, read as Latin-1, are wanted. The longest is first. */
export function findBase64(text: string, isWanted: (decoded: string) => boolean): string[] {
  const runs = (text.match(ESCAPE_OR_BASE64) ?? []).filter((run) => {
    if (run.length <= MIN_SECRET_LENGTH || run.length > MAX_BASE64_LENGTH || run.length % 4) return false;
    const bytes = Buffer.from(run, 'base64');
    return isWanted(bytes.toString('latin1')) && bytes.toString('base64') === run;
  });
  return runs.sort((a, b) => b.length - a.length);
}
