const ASCII = 0x80;
/** Room for some hundreds of names. */
const MAX_NODES = 4096;
const MAX_LENGTH = 40;

/** HTML leaves the case of other letters alone. */
export const asciiLowerCase = (name: string): string => name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

/** V8 keeps one copy of each property key, and compares such strings by their address. */
export const internalized = (name: string): string => Object.keys({ [name]: 0 })[0] as string;

/**
 * The names that pages have used, each with what it stands for. It is a trie, so a known name is read in one pass
 * and makes no string. Node 0 is a dead end, and node 1 the root.
 */
export class NameInterner<Meaning> {
  /** Where the name that was last read ends. */
  end = 0;
  readonly #next = new Uint16Array(MAX_NODES * ASCII);
  readonly #meanings: (Meaning | undefined)[] = Array.from({ length: MAX_NODES });
  readonly #enders = new Uint8Array(ASCII);
  #nodes = 2;

  /** `define` is given a name in lower case. */
  constructor(
    enders: string,
    private readonly define: (name: string) => Meaning,
  ) {
    for (const code of Buffer.from(enders)) this.#enders[code] = 1;
  }

  /** Reads the name at `start`, whose first character may be any. */
  read(html: string, start: number): Meaning {
    const next = this.#next;
    const enders = this.#enders;
    let node = 1;
    let at = start;
    for (; at < html.length; at++) {
      const code = html.charCodeAt(at);
      if (code >= ASCII) node = 0;
      else if (enders[code] && at > start) break;
      else node = next[node * ASCII + code] as number;
    }
    this.end = at;
    return this.#meanings[node] ?? this.#learn(html.slice(start, at));
  }

  #learn(written: string): Meaning {
    const bytes = Buffer.from(written);
    if (bytes.length > written.length || bytes.length > MAX_LENGTH) return this.define(asciiLowerCase(written));
    if (this.#nodes + bytes.length > MAX_NODES) this.#forget();
    let node = 1;
    for (const code of bytes) node = this.#next[node * ASCII + code] ||= this.#nodes++;
    // From the bytes, since a slice would keep its whole page in memory.
    const meaning = this.define(internalized(bytes.toString().toLowerCase()));
    this.#meanings[node] = meaning;
    return meaning;
  }

  #forget(): void {
    this.#next.fill(0);
    this.#meanings.fill(undefined);
    this.#nodes = 2;
  }
}
