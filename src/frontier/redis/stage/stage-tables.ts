import type { Known, Rows } from '../../../store/stage/change-tracker.js';
import type { StageTables } from '../../../store/stage/stage-step.js';

/** How a value is stored. These are stored formats, so they can't change. */
interface Codec<Value> {
  encode(value: Value): string;
  decode(text: string): Value;
}

const TEXT: Codec<string> = { encode: String, decode: String };
const WORDS: Codec<string[]> = { encode: (words) => words.join(' '), decode: (text) => text.split(' ') };
export const FLAG: Codec<boolean> = { encode: (flag) => (flag ? '1' : ''), decode: Boolean };
export const KNOWN: Codec<Known> = {
  encode: ({ hash, run, pages, about, json }) => `${hash} ${run} ${pages.join(' ')}\n${about}\n${json}`,
  decode(text) {
    const [head = '', about = '', json = ''] = text.split('\n');
    const [hash = '', run, ...pages] = head.split(' ');
    return { hash, run: Number(run), pages, about, json };
  },
};

/** The rows of a hash that one step has read, and what it would write to them. */
class HashRows<Value> implements Rows<Value> {
  readonly #rows = new Map<string, Value | undefined>();
  readonly #written = new Set<string>();

  constructor(
    readonly hash: string,
    private readonly codec: Codec<Value>,
  ) {}

  /** Redis gives false for a field that it lacks. */
  load(fields: string[], texts: (string | false)[]): void {
    for (const [index, field] of fields.entries()) {
      const text = texts[index];
      this.#rows.set(field, typeof text === 'string' ? this.codec.decode(text) : undefined);
    }
  }

  get(field: string): Value | undefined {
    if (!this.#rows.has(field)) throw new Error(`the item stage reads ${this.hash} ${field}; add it to rowsRead`);
    return this.#rows.get(field);
  }

  set(field: string, value: Value | undefined): void {
    this.#rows.set(field, value);
    this.#written.add(field);
  }

  delete(field: string): void {
    this.set(field, undefined);
  }

  /** `set` has each field followed by its value. */
  writes(): { hash: string; set: string[]; deleted: string[] } {
    const [set, deleted]: [string[], string[]] = [[], []];
    for (const field of this.#written) {
      const value = this.#rows.get(field);
      if (value === undefined) deleted.push(field);
      else set.push(field, this.codec.encode(value));
    }
    return { hash: this.hash, set, deleted };
  }
}

export function emptyTables() {
  return {
    itemKeys: new HashRows('item-keys', TEXT),
    known: new HashRows('known', KNOWN),
    pageItems: new HashRows('page-items', WORDS),
    lost: new HashRows('lost', FLAG),
    heldPages: new HashRows('held-pages', TEXT),
  } satisfies StageTables;
}
