import type { Exchange } from '../../fetch/browser/page/capture.js';
import type { Clicked } from '../../fetch/browser/paging/click-targets.js';
import type { Done } from '../../frontier/frontier.js';
import type { Search } from '../../spider/page-dom.js';
import type { Response } from '../../spider/response.js';

/** What a handler was given, and what it looked for. With `paginate`, this is of the first screen. */
export interface HandledPage {
  /** Absent if the document was never fetched. */
  response?: Response;
  searches: Search[];
  /** What it had `followClicks` click. */
  clicked?: Clicked;
  /** If an observer sets this, the handler's calls of `fetch` are added to it. */
  calls?: Exchange[];
  /** If an observer sets this, it sees each item as the handler wrote it, with its undefined fields. */
  onEmit?: (item: object, type?: string) => void;
}

/** Auto mode may run a handler several times for one page, so each result carries its own page. It is not committed. */
export interface PageResult extends Done {
  handled?: HandledPage;
}
