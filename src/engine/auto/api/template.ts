import type { Call } from '../../../fetch/browser/page/capture.js';

/** Headers that the browser, the identity or the transport supply. */
const NOT_THE_SCRIPTS =
  /^(:|sec-|user-agent$|cookie$|referer$|host$|connection$|content-length$|accept-(encoding|language)$)/;
const MAX_TEXT_LENGTH = 20_000;

const ENCODINGS = {
  written: (value: string): string => value,
  url: (value: string): string => encodeURIComponent(decoded(value)),
  json: (value: string): string => JSON.stringify(decoded(value)).slice(1, -1),
  form: (value: string): string => new URLSearchParams({ v: decoded(value) }).toString().slice(2),
};

type Encoding = keyof typeof ENCODINGS;
/** Literal text, or a part of the page's URL. */
type Piece = string | [part: string, encoding: Encoding];
type Parts = Record<string, string>;

/** How a page's calls follow from its URL. */
export interface ApiTemplate {
  /** The parts that every sample had, and the value of those that never varied. A page must agree to be predicted. */
  parts: Record<string, string | null>;
  calls: { method: string; url: Piece[]; headers: Record<string, Piece[]>; body?: Piece[] }[];
}

export interface Sample {
  url: string;
  calls: Call[];
}

export function scriptsOwn({ url, method, headers, body }: Call): Call {
  const own = Object.entries(headers).filter(([name]) => !NOT_THE_SCRIPTS.test(name));
  return { url, method, headers: Object.fromEntries(own.sort()), body };
}

/** A template that reproduces every sample, or undefined if something in a call does not come from the URL. */
export function learn(samples: readonly Sample[]): ApiTemplate | undefined {
  const [first] = samples;
  const shape = ({ calls }: Sample): string =>
    JSON.stringify(calls.map(({ method, headers, body }) => [method, Object.keys(headers), body === undefined]));
  if (!first || samples.some((sample) => shape(sample) !== shape(first))) return undefined;
  const pages = samples.map(({ url }) => partsOf(url));
  const parts: ApiTemplate['parts'] = {};
  for (const [name, value] of Object.entries(pages[0] ?? {})) {
    if (pages.every((page) => name in page)) parts[name] = pages.every((page) => page[name] === value) ? value : null;
  }
  const varying = Object.keys(parts).filter((name) => parts[name] === null);
  let unexplained = false;
  const calls = first.calls.map((call, index) => {
    const pieces = (text: (call: Call) => string | undefined, encodings: Encoding[]): Piece[] => {
      const texts = samples.map((sample) => text(sample.calls[index] ?? call) ?? '');
      const found = explain(
        texts,
        pages,
        varying.flatMap((name) => encodings.map((how): Piece => [name, how])),
      );
      unexplained ||= !found;
      return found ?? [];
    };
    const isJson = /^\s*[[{]/.test(call.body ?? '');
    return {
      method: call.method,
      url: pieces(({ url }) => url, ['written', 'url', 'form']),
      headers: Object.fromEntries(
        Object.keys(call.headers).map((name) => [name, pieces(({ headers }) => headers[name], ['written', 'url'])]),
      ),
      body:
        call.body === undefined
          ? undefined
          : pieces(({ body }) => body, isJson ? ['json', 'written'] : ['form', 'url', 'written']),
    };
  });
  return unexplained ? undefined : { parts, calls };
}

/** The calls that a page would make, or undefined if its URL differs from the samples' in a way never seen. */
export function predict({ parts, calls }: ApiTemplate, url: string): Call[] | undefined {
  const page = partsOf(url);
  const known = Object.entries(parts).every(([name, value]) => name in page && (value ?? page[name]) === page[name]);
  // A number inside a part may come and go. A whole new part might change the call.
  if (!known || Object.keys(page).some((name) => !(name in parts) && !name.includes('#'))) return undefined;
  const text = (pieces: Piece[]): string => pieces.map((piece) => fill(piece, page)).join('');
  return calls.map(({ method, url, headers, body }) => ({
    url: text(url),
    method,
    headers: Object.fromEntries(Object.entries(headers).map(([name, pieces]) => [name, text(pieces)])),
    body: body && text(body),
  }));
}

/** The segments of the path and fragment and the values of the query, each also with its stem and end numbers. */
function partsOf(address: string): Parts {
  const { origin, pathname, search, hash } = new URL(address);
  const parts: Parts = { origin };
  const add = (name: string, value: string): void => {
    parts[name] = value;
    const numbers = value.match(/\d+/g);
    if (numbers && numbers[0] !== value)
      Object.assign(parts, { [`${name}#first`]: numbers[0], [`${name}#last`]: numbers.at(-1) });
    if (/.\.\w+$/.test(value)) parts[`${name}#stem`] = value.replace(/\.\w+$/, '');
  };
  for (const [index, segment] of pathname.split('/').entries()) add(`path ${index}`, segment);
  for (const [index, segment] of hash.split(/[/?&=]/).entries()) add(`hash ${index}`, segment);
  for (const pair of search.slice(1).split('&').filter(Boolean)) {
    const [name, ...value] = pair.split('=');
    const repeats = Object.keys(parts).filter((known) => known.startsWith(`query ${name} `) && !known.includes('#'));
    add(`query ${name} ${repeats.length}`, value.join('=').replaceAll('+', '%20'));
  }
  return parts;
}

/** Reads all the texts at once: each piece is either the same in all, or each page's own value of one part. */
function explain(texts: string[], pages: Parts[], candidates: Piece[]): Piece[] | undefined {
  if (texts.some((text) => text.length > MAX_TEXT_LENGTH)) return undefined;
  const options = candidates
    .map((piece) => ({ piece, values: pages.map((page) => fill(piece, page)) }))
    .sort((a, b) => b.values.join('').length - a.values.join('').length);
  const pieces: Piece[] = [];
  for (let rest = texts; rest.some(Boolean); ) {
    const part = options.find(({ values }) => values.every((value, at) => rest[at]?.startsWith(value)));
    const character = rest[0]?.[0];
    if (!part && !rest.every((text) => text[0] === character)) return undefined;
    const last = pieces.at(-1);
    if (part) pieces.push(part.piece);
    else if (typeof last === 'string') pieces[pieces.length - 1] = last + character;
    else pieces.push(character ?? '');
    rest = rest.map((text, at) => text.slice(part ? part.values[at]?.length : 1));
  }
  return pieces;
}

function fill(piece: Piece, page: Parts): string {
  return typeof piece === 'string' ? piece : ENCODINGS[piece[1]](page[piece[0]] ?? '');
}

function decoded(value: string): string {
  return new URLSearchParams(`v=${value.replaceAll('+', '%2B').replaceAll('&', '%26')}`).get('v') ?? value;
}
