import type { Pagination } from '../../spider/settings.js';
import type { LoadedPage, Mode } from './loader.js';

/** One `follow` of a handler. */
export interface PlannedLink {
  selector: string;
  /** The route to name in the call. It is absent where the routes' `match` finds it. */
  route?: string;
  /** `click` is for `followClicks`. */
  purpose: 'category' | 'click' | 'detail' | 'paging' | 'site';
}

export interface PlannedRoute {
  name: string;
  /** A glob or a RegExp. Left out, the route takes every URL that no earlier one does. */
  match?: string | RegExp;
  mode: Mode;
  list: boolean;
  paginate?: Pagination;
  follow: PlannedLink[];
  /** Whether the items are read from its pages. That is true of exactly one route. */
  hasItems: boolean;
  /** Pages of this route that were loaded, in its mode. They do not include the examples. */
  samples: LoadedPage[];
}

/** How a spider gets from its start to the pages that hold the items. */
export interface Plan {
  /** `details`: each item has a page. `rows`: the items are on the lists. `site`: no list was found. */
  kind: 'details' | 'rows' | 'site';
  startUrls: string[];
  /** Links that `follow` would find, and that lead to no new item. */
  deny?: RegExp[];
  /** In the order in which the spider must have them. */
  routes: PlannedRoute[];
  /** The examples' pages, in the order given, in the mode of the route that has the items. */
  examples: LoadedPage[];
  /** What the user should know, in whole sentences. */
  notes: string[];
}
