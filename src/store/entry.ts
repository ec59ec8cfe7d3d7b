/** A request as the frontier sees it. Only the engine reads `data`. */
export interface Entry {
  id: string;
  /** Its route. A queue whose name starts with "!" holds the engine's own jobs, which are not pages. */
  queue: string;
  host: string;
  priority: number;
  depth: number;
  /** How long the page is remembered once it is done. */
  filter: 'task' | 'run' | 'none';
  /** All but links are fetched whatever the task's filter holds. Only the frontier makes revisits. */
  origin: 'link' | 'start' | 'push' | 'revisit';
  /** It has no control characters. */
  category?: string;
  /** A further page of the list that links to it. */
  paging?: boolean;
  /** Every later run starts from it too. */
  root?: boolean;
  data: string;
}
