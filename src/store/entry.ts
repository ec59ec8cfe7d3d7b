/** A request as the frontier sees it. Only the engine reads `data`. It is stored as JSON, so its names are fixed. */
export interface Entry {
  id: string;
  /** Its route, or the queue of a system request. See `frontier/queue-names.ts`. */
  queue: string;
  host: string;
  priority: number;
  depth: number;
  /** How long the page is remembered once it is done. */
  filter: 'task' | 'run' | 'none';
  /** Any request that is not a link is fetched even if the task's filter holds it. Only the frontier makes revisits. */
  origin: 'link' | 'start' | 'push' | 'revisit';
  /** It has no control characters. */
  category?: string;
  /** A further page of the list that links to it. */
  paging?: boolean;
  /** Whether it is a seed: every later run starts from it too. */
  root?: boolean;
  /**
   * Of a page that is revisited when its sitemap says so: the latest time at which the sitemap allows it to have changed,
   * or 0 if something else led to it. Only its admission reads this.
   */
  lastmod?: number;
  data: string;
}
