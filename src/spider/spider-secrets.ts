import { ENCODINGS, type Encoding, findBase64, MIN_SECRET_LENGTH, secretSpellings } from '../util/encodings.js';
import { InputError } from '../util/errors.js';
import { stringifyExactly } from '../util/large-integers.js';
import { SIGNING_VARIABLE, sign } from '../util/signature.js';
import { secret } from './secret.js';

/** A record that may have been stored with names in place of its secrets. This is a stored format. */
export interface Sealed {
  secrets?: {
    /** Only these hold placeholders. Text anywhere else that looks like one is only text. */
    fields: string[];
    names: string[];
    /** Of the names, on a cluster that signs. Whoever can write to its Redis could otherwise name any variable. */
    signature?: string;
  };
}

/**
 * For each field to seal: whether the spider wrote it or a site did, and how it would encode a value. The encoding
 * matters once a value that needed none is replaced by one that does.
 */
export type SealedFields<Fields> = { [Field in keyof Fields]?: { by: 'spider' | 'site'; encoding?: Encoding } };

const OPENING = '<secret:';
/** Stands for `OPENING` where the text itself had it. */
const ESCAPED_OPENING = '<secret:>';
/** Opens the placeholder for base64 that has secrets among other text. That text follows, sealed and percent-encoded. */
const BASE64_OPENING = '<secret::base64:';
const PLACEHOLDER = /<secret:(?:([^:>]+)(?::([^>]+))?|:base64:([^>]+))?>/g;
/** A value such as "postgres" or "2024" is also in text that has nothing to do with the secret. */
const WORD = /^([a-z]{1,11}|\d{1,11})$/i;

const literally = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
/** As the whole of a field, a parameter, a JSON string, a token, or a URL's user or password. */
const asWholeValue = (word: string): string =>
  `(?:(?<=^|[="]|Bearer |Token )${word}(?=$|[&"#;])|(?<=//|:)${word}(?=(?::[^/@]*)?@))`;
/** As either half of Basic credentials. */
const asCredential = (word: string): string => `(?<=^|:)${word}(?=$|:)`;

/**
 * The secrets that one spider has asked for. What is stored of its requests is *sealed*: each value is replaced by its
 * name, and filled in again by whichever worker reads it. Only text that was the value can become the value.
 */
export class SpiderSecrets {
  readonly #values = new Map<string, string>();
  readonly #spellings = new Map<string, { name: string; encodings: Encoding[] }>();
  /** Those that the spider has put in a request, so that a site may be giving them back. */
  readonly #sent = new Set<string>();
  #patterns: { inText: RegExp; inJson: RegExp; inBase64: RegExp } | undefined;

  /** Notes that the spider was given a secret. */
  add(name: string, value: string): void {
    if (this.#values.get(name) === value) return;
    this.#values.set(name, value);
    if (value.length < MIN_SECRET_LENGTH) return;
    for (const [spelling, encodings] of secretSpellings(value)) this.#spellings.set(spelling, { name, encodings });
    // The longest is first, since one secret may be a part of another.
    const all = [...this.#spellings.keys()].sort((a, b) => b.length - a.length);
    const sources = all.map((spelling) => (WORD.test(spelling) ? asWholeValue(spelling) : literally(spelling)));
    const words = all.filter((spelling) => WORD.test(spelling));
    this.#patterns = {
      inBase64: new RegExp([OPENING, ...sources, ...words.map(asCredential)].join('|'), 'g'),
      inText: new RegExp([OPENING, ...sources].join('|'), 'g'),
      inJson: new RegExp(all.map((spelling) => literally(ENCODINGS.json(spelling))).join('|')),
    };
  }

  get isEmpty(): boolean {
    return !this.#patterns;
  }

  /** `record` as it may be stored. It is the same object if it holds no secret. */
  seal<Fields extends object>(record: Fields, fields: SealedFields<Fields>): Fields & Sealed {
    const patterns = this.#patterns;
    if (!patterns) return record;
    const changed: Record<string, unknown> = {};
    const names = new Set<string>();
    for (const field in fields) {
      const json = stringifyExactly(record[field]);
      if (json === undefined) continue;
      const encoded = findBase64(json, (decoded) => decoded.search(patterns.inBase64) >= 0);
      if (!encoded.length && !patterns.inJson.test(json)) continue;
      const { by, encoding: usual = 'raw' } = fields[field] ?? {};
      let isSealed = false;
      const placeholderFor = (found: string, preferred: Encoding): string => {
        const spelling = this.#spellings.get(found);
        if (!spelling || found === OPENING) return ESCAPED_OPENING;
        const { name, encodings } = spelling;
        if (by === 'site' && WORD.test(found) && !this.#sent.has(name)) return found;
        if (by === 'spider') this.#sent.add(name);
        names.add(name);
        isSealed = true;
        const encoding = encodings.includes(preferred) ? preferred : encodings[0];
        return `${OPENING}${encodeURIComponent(name)}${encoding === 'raw' ? '' : `:${encoding}`}>`;
      };
      const sealMatch = (found: string): string => {
        if (!encoded.includes(found) || this.#spellings.has(found)) return placeholderFor(found, usual);
        const inner = atob(found).replace(patterns.inBase64, (value) => placeholderFor(value, 'bytes'));
        return `${BASE64_OPENING}${encodeURIComponent(inner)}>`;
      };
      const pattern = encoded.length
        ? new RegExp([...encoded.map(literally), patterns.inText.source].join('|'), 'g')
        : patterns.inText;
      const sealed = withTexts(record[field], (text) => text.replace(pattern, sealMatch));
      if (isSealed) changed[field] = sealed;
    }
    if (!names.size) return record;
    const secrets = { fields: Object.keys(changed), names: [...names], signature: signatureFor([...names]) };
    return { ...record, ...changed, secrets };
  }

  /** The record that `seal` was given, with the values that its secrets have here. Throws if one of them is not set. */
  unseal<Fields extends object>(stored: Fields & Sealed): Fields {
    if (!stored.secrets) return stored;
    const { secrets, ...record } = stored;
    const fill = (_: string, encodedName?: string, encoding: Encoding = 'raw', inner?: string): string => {
      if (inner) return Buffer.from(decodeURIComponent(inner).replace(PLACEHOLDER, fill), 'latin1').toString('base64');
      return encodedName ? ENCODINGS[encoding](this.#value(decodeURIComponent(encodedName), secrets)) : OPENING;
    };
    const filled = secrets.fields.map((field) => [
      field,
      withTexts(Reflect.get(record, field), (text) => text.replace(PLACEHOLDER, fill)),
    ]);
    return { ...record, ...Object.fromEntries(filled) };
  }

  /** A handler on another worker may have asked for a secret that none here has yet. */
  #value(name: string, { names, signature }: NonNullable<Sealed['secrets']>): string {
    if (!this.#values.has(name)) {
      const expected = signatureFor(names);
      if (!names.includes(name) || (expected !== undefined && signature !== expected)) {
        throw new InputError(
          `it names the secret "${name}", but was altered or stored under another ${SIGNING_VARIABLE}; queue it again`,
        );
      }
      this.add(name, secret(name));
    }
    this.#sent.add(name);
    return this.#values.get(name) as string;
  }
}

function signatureFor(names: string[]): string | undefined {
  return sign(JSON.stringify(['secrets', names]));
}

/** Changes each text that JSON would write. A trip through JSON would also make a BigInt of a large number. */
function withTexts(given: unknown, change: (text: string) => string): unknown {
  const value: unknown = typeof Object(given).toJSON === 'function' ? Object(given).toJSON() : given;
  if (typeof value === 'string' || value instanceof String) return change(`${value}`);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((element) => withTexts(element, change));
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, withTexts(member, change)]));
}
