import { NoBrowser } from '../../fetch/errors.js';
import { isHtml } from '../../spider/response.js';
import { InputError, readMessage } from '../../util/errors.js';
import { getOrCreate } from '../../util/maps.js';
import type { LoadedPage, LoadOptions, Mode, PageLoader } from './loader.js';

/** How many pages a search may load, besides the start and the examples. */
const PAGE_BUDGET = 60;
const OPTIONAL_TIMEOUT_MS = 20_000;

/** The pages that one search has loaded, each once. */
export class Visits {
  readonly notes = new Set<string>();
  readonly #pages = new Map<string, Promise<LoadedPage>>();
  #left = PAGE_BUDGET;

  constructor(private readonly loader: PageLoader) {}

  /** Loads a page that the user has named. A site that refuses plain HTTP may still serve a browser. */
  async require(url: string, mode: Mode): Promise<LoadedPage> {
    try {
      return await getOrCreate(this.#pages, `${mode} ${url}`, () => this.loader.load(url, { mode }));
    } catch (error) {
      if (error instanceof NoBrowser) throw error;
      const reason = readMessage(error);
      const rendered = mode === 'static' && /\b(403|503)\b/.test(reason) && (await this.visit(url, 'browser'));
      if (rendered) return rendered;
      throw new InputError(`can't load ${url}: ${reason}`);
    }
  }

  /** Gives nothing for a page that fails, is not HTML, or is past the budget. */
  visit(url: string, mode: Mode): Promise<LoadedPage | undefined> {
    return this.#unlessFailed(getOrCreate(this.#pages, `${mode} ${url}`, () => this.#load(url, { mode })));
  }

  /** Gives those that loaded, each once even if several URLs led to it. */
  async visitAll(urls: string[], mode: Mode): Promise<LoadedPage[]> {
    const pages = await Promise.all(urls.map((url) => this.visit(url, mode)));
    return [...new Map(pages.flatMap((page) => (page ? [[page.url, page]] : []))).values()];
  }

  /** Loads a page anew in a browser, to click or scroll in it. */
  probe(url: string, options: LoadOptions): Promise<LoadedPage | undefined> {
    return this.#unlessFailed(this.#load(url, { ...options, mode: 'browser' }));
  }

  async #load(url: string, options: LoadOptions): Promise<LoadedPage> {
    if (this.#left-- <= 0) throw new Error(`the search has loaded its ${PAGE_BUDGET} pages`);
    return this.loader.load(url, { timeoutMs: OPTIONAL_TIMEOUT_MS, ...options });
  }

  async #unlessFailed(loading: Promise<LoadedPage>): Promise<LoadedPage | undefined> {
    try {
      const page = await loading;
      return isHtml(page.response) ? page : undefined;
    } catch (error) {
      if (error instanceof NoBrowser)
        this.notes.add(`What the site's scripts add could not be checked: ${readMessage(error)}`);
      return undefined;
    }
  }
}

/** Up to `count` of the values, from first to last at even steps, since neighbours tend to be alike. */
export function spread<Value>(values: Value[], count: number): Value[] {
  if (values.length <= count) return values;
  const step = (values.length - 1) / Math.max(1, count - 1);
  return Array.from({ length: count }, (_, at) => values[Math.round(at * step)] as Value);
}
