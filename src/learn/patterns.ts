/** How to cut a value out of a longer text. */
export interface Pattern {
  match: RegExp;
  cost: number;
}

const MAX_CONTEXT = 25;
const NUMBER = String.raw`\d[\d.,]*`;
const MONTH = /\b(Jan|Febr?|Mar|Apr|May|June?|July?|Aug|Sept?|Oct|Nov|Dec)(uary|ch|il|ust|ember|ober)?\b/g;
const TOKEN = /[\p{L}\p{M}]+|\d+|\S/gu;

/** Numbers and months in the words around a value are likely to differ on the next page. */
export const toSource = (text: string): string =>
  text
    .replace(/[$()*+./?[\\\]^{|}]/g, '\\$&')
    .replace(/\d+(?:(?:,|\\\.)\d+)*/g, () => NUMBER)
    .replace(MONTH, () => String.raw`\w+`)
    .replace(/\s+/g, ' ');

/** Patterns that may take the part from `start` to `end` out of this text and its like. Each has yet to be tried. */
export function listPatterns(text: string, start: number, end: number): Pattern[] {
  const [before, value, after] = [text.slice(0, start), text.slice(start, end), text.slice(end)];
  const starts = [...before.slice(-MAX_CONTEXT).matchAll(TOKEN)].map(({ index }) =>
    before.slice(-MAX_CONTEXT).slice(index),
  );
  const ends = [...after.slice(0, MAX_CONTEXT).matchAll(TOKEN)].map((token) =>
    after.slice(0, token.index + token[0].length),
  );
  // A word is surer than a mark, unless it is the page's own data, which other pages then show.
  const context = (part: string, at: number) => ({
    source: toSource(part),
    cost: (/[\p{L}\p{Sc}#]/u.test(part) ? 0.2 : 0.4) + at * 0.15,
  });
  const lefts = before ? starts.reverse().slice(0, 3).map(context) : [{ source: '^', cost: 0.1 }];
  const rights = after ? ends.slice(0, 2).map(context) : [{ source: '$', cost: 0.1 }];
  const separator = /\s?[|·•–—,:/-]\s?$/.exec(before)?.[0];
  if (separator) lefts.push({ source: `.*${toSource(separator)}`, cost: 0.7 });
  const none = { source: '', cost: 0.6 };

  const patterns: Pattern[] = [];
  const add = (source: string, cost: number): void => void patterns.push({ match: new RegExp(source), cost });
  const shape = shapeOf(value);
  for (const left of [...lefts, none])
    for (const right of [...rights, none]) {
      const cost = left.cost + right.cost;
      if (shape && left === none && right === none) add(shape, /^[\d.,]+$/.test(value) ? 1 : 0.5);
      else if (shape) add(`${left.source}(${shape})${right.source}`, cost - 0.3);
      if (left === none || right === none) continue;
      add(right.source === '$' ? `${left.source}(.+)` : `${left.source}(.+?)${right.source}`, cost);
    }
  // What follows the value may be missing on other pages.
  for (const left of lefts)
    for (const right of after ? rights.slice(0, 1) : [])
      add(`${left.source}(.+?)(?:${right.source}|$)`, left.cost + right.cost + 0.3);
  return patterns;
}

/** What values of the same kind look like, if they have a look. */
function shapeOf(value: string): string | undefined {
  if (/^\d{4}-\d\d-\d\d$/.test(value)) return String.raw`\d{4}-\d\d-\d\d`;
  if (/^\d([\d.,]*\d)?$/.test(value)) return String.raw`\d(?:[\d.,]*\d)?`;
  if (/\d/.test(value) && !/\p{L}{4}/u.test(value) && /^\P{L}|\s/u.test(value)) return toSource(value);
  if (/^[A-Z][a-z]+\.? \d\d?, \d{4}$/.test(value)) return String.raw`\w+\.? \d+, \d{4}`;
  return /^[\w-]+$/.test(value) && /\d/.test(value) ? String.raw`[\w-]+` : undefined;
}
