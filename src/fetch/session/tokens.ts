import { LRUCache } from 'lru-cache';

const TOKEN = /^[\w+-][\w.~+/=|:-]{15,}$/;
/** What tells a refresh token from an id that pages also store and send: its own name, or the call that has it. */
const REFRESH_NAME = /refresh|\brt\b/i;
const REFRESH_CALL = /refresh[_-]?token|\/refresh\b/i;

/** The tokens in a login's storage, past and present. A token's place is its entry's id, and its path within the value. */
export class Tokens {
  readonly #places = new LRUCache<string, string>({ max: 2000 });
  readonly #newest = new Map<string, string>();
  readonly #reusable = new LRUCache<string, true>({ max: 100 });

  get isEmpty(): boolean {
    return this.#newest.size === 0;
  }

  note(id: string, value: string): void {
    for (const [place, token] of findTokens(id, value)) {
      if (!this.#places.has(token)) this.#places.set(token, place);
      this.#newest.set(place, token);
    }
  }

  /** Whether an entry's value has a token that a newer one has replaced. */
  hasReplaced(id: string, value: string): boolean {
    return findTokens(id, value).some(
      ([place, token]) => this.#places.get(token) === place && this.newest(token) !== token,
    );
  }

  /** Notes that a call has spent a token and got no other in its place. */
  noteReusable(token: string): void {
    this.#reusable.set(token, true);
  }

  isReusable(token: string): boolean {
    return this.#reusable.has(token);
  }

  /** What is stored now where `token` was. */
  newest(token: string): string {
    return this.#newest.get(this.#places.get(token) ?? '') ?? token;
  }

  /** The tokens in the text of a call that it may use up. */
  findSpent(call: string): string[] {
    const isRefresh = REFRESH_CALL.test(call);
    // A token that ends in a count is the start of later ones.
    const has = (text: string): boolean => call.split(text).some((rest, at) => at > 0 && !/^\w/.test(rest));
    return [...this.#places]
      .filter(([token, place]) => (isRefresh || REFRESH_NAME.test(place)) && !this.isReusable(token))
      .flatMap(([token]) => (has(token) || has(encodeURIComponent(token)) ? token : []));
  }

  /** `text` with the newest of each of `tokens` in its place. */
  update(text: string, tokens: string[], isUrlEncoded: boolean): string {
    return tokens.reduce((updated, token) => {
      const spell = isUrlEncoded && updated.includes(encodeURIComponent(token)) ? encodeURIComponent : String;
      return updated.replaceAll(spell(token), spell(this.newest(token)));
    }, text);
  }
}

function findTokens(place: string, value: unknown): [place: string, token: string][] {
  if (value instanceof Object)
    return Object.entries(value).flatMap(([name, member]) => findTokens(`${place}.${name}`, member));
  if (typeof value !== 'string') return [];
  if (TOKEN.test(value)) return [[place, value]];
  try {
    return /^["[{]/.test(value) ? findTokens(place, JSON.parse(value)) : [];
  } catch {
    return [];
  }
}
