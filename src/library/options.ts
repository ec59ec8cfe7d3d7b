import type { Fields } from '../html/fields/field.js';

export interface CrawlOptions {
  params?: Record<string, string | number | boolean>;
  /** The folder that remembers this run, so that the next is incremental or carries it on. */
  state?: string;
  /** Ends the crawl, and the loop then throws its reason. */
  signal?: AbortSignal;
}

export interface ScrapeOptions<Given extends Fields = Fields> {
  /** What `item` is to hold, as for a handler's `extract`. */
  fields?: Given;
  signal?: AbortSignal;
}
