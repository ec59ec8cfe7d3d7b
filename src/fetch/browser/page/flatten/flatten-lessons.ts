import type { Flatten } from '../../../../spider/settings/flatten.js';
import type { TaskKv } from '../../../../store/task-kv.js';
import type { ContentFrame } from './frame-kinds.js';

const REFRESH_MS = 2000;
/** A handler may build its selectors from each page's data, and a site may give each frame a URL of its own. */
const MAX_KEPT = 200;
/** How often a kind of frame may keep a page waiting in vain. */
const MAX_WAITS = 3;

/**
 * The parts of a page that a handler needs: `shadow`, `light`, and kinds of frame. For a frame of another site the value is the
 * selector that led to it, and otherwise it is empty.
 */
export type Parts = Record<string, string>;

/** In the store, this begins the key of a selector that has been found outside the frame that it led to. */
const OWN = 'own ';

export function toFlatten(parts: string[]): Flatten {
  const kinds = parts.filter((part) => part !== 'shadow' && part !== 'light');
  return {
    shadow: parts.includes('shadow'),
    frames: kinds.join() || false,
    light: parts.includes('light') || undefined,
  };
}

/** What a route without `flatten` has shown that it needs flattened. The cluster shares it, and keeps it between runs. */
export class FlattenLessons {
  readonly #parts: Parts = {};
  /** The selectors that the route's pages match by themselves. What another site's frame has for them is not the page's. */
  readonly #ownSelectors = new Set<string>();
  /** For each kind of frame: how often this process has searched it in vain, and how often it never loaded. */
  readonly #searches = new Map<string, { count: number; stalls: number }>();
  #refresh: Promise<void> | undefined;
  #refreshedAt = 0;

  constructor(
    private readonly kv: TaskKv,
    private readonly namespace: string,
  ) {}

  /** Takes in what other workers have learned. */
  refresh(): Promise<void> | undefined {
    if (Date.now() - this.#refreshedAt < REFRESH_MS) return this.#refresh;
    this.#refreshedAt = Date.now();
    this.#refresh = this.kv.all(this.namespace).then(
      (stored) => {
        for (const [key, value] of Object.entries(stored)) {
          if (key.startsWith(OWN)) this.#ownSelectors.add(key.slice(OWN.length));
          else this.#parts[key] = value;
        }
      },
      (error) => {
        this.#refreshedAt = 0;
        throw error;
      },
    );
    return this.#refresh;
  }

  /** The names of the parts to flatten, on a page that has shown that it needs those `found`. */
  listParts(found: Parts): string[] {
    const parts = Object.entries({ ...this.#parts, ...found });
    return parts.flatMap(([part, selector]) => (this.isOwn(selector) ? [] : part)).sort();
  }

  async learn(found: Parts): Promise<void> {
    if (Object.keys(this.#parts).length >= MAX_KEPT) return;
    Object.assign(this.#parts, found);
    await this.kv.set(this.namespace, found);
  }

  isOwn(selector: string): boolean {
    return this.#ownSelectors.has(selector);
  }

  /** Notes selectors that matched outside any frame. A frame that one of them had led to is left out from now on. */
  async noteOwn(selectors: string[]): Promise<void> {
    for (const selector of selectors) {
      if (this.isOwn(selector)) continue;
      const hasMisled = Object.values(this.#parts).includes(selector);
      if (hasMisled || this.#ownSelectors.size < MAX_KEPT) this.#ownSelectors.add(selector);
      if (hasMisled) await this.kv.set(this.namespace, { [OWN + selector]: '' });
    }
  }

  noteSearch({ kind }: ContentFrame, hasStalled: boolean): void {
    const { count = 0, stalls = 0 } = this.#searches.get(kind) ?? {};
    if (count || this.#searches.size < MAX_KEPT)
      this.#searches.set(kind, { count: count + 1, stalls: stalls + Number(hasStalled) });
  }

  wasSearched({ kind }: ContentFrame): boolean {
    return this.#searches.has(kind);
  }

  /** Whether a search waits for a frame to load. Any other is searched as it is. */
  isWorthWaiting({ kind, isForeign }: ContentFrame): boolean {
    const { count = 0, stalls = 0 } = this.#searches.get(kind) ?? {};
    return (isForeign ? count : stalls) < MAX_WAITS;
  }
}
