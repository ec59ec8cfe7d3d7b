import { tmpdir } from 'node:os';
import type { CheerioAPI } from 'cheerio';
import type { Document } from 'domhandler';
import type { Logger } from 'pino';
import { fromSite } from '../../engine/page/source.js';
import { runPage } from '../../engine/run-page.js';
import type { Task } from '../../engine/task.js';
import { type BrowserSource, createProvider } from '../../fetch/browser/launch/providers.js';
import type { Tab } from '../../fetch/browser/tab.js';
import { Fetcher } from '../../fetch/fetcher.js';
import type { Context } from '../../spider/context.js';
import { pageDom } from '../../spider/page-dom.js';
import type { Response } from '../../spider/response.js';
import { type ResolvedRoute, Spider } from '../../spider/spider.js';
import { DryRun, loadInTurn, type PageChoice, prepareDryRun, requestFor } from '../dry-run.js';

const TABS = 4;

export type Mode = 'static' | 'browser';

/** A page that has been fetched and parsed. */
export interface LoadedPage {
  /** Where it was found, after any redirects. */
  url: string;
  /** The URL that was asked for. */
  requestedUrl: string;
  mode: Mode;
  response: Response;
  root: Document;
  $: CheerioAPI;
  /** What `paginate` brought after this first screen. */
  laterScreens: LoadedPage[];
}

/** Which route's settings to fetch with, and those to change. */
export interface LoadOptions
  extends Omit<PageChoice, 'url'>,
    Partial<Pick<ResolvedRoute, 'waitFor' | 'paginate' | 'interact' | 'flatten' | 'timeoutMs'>> {
  mode?: Mode;
  /** Is given the tab, once the page in it has finished. */
  look?(tab: Tab): Promise<void>;
}

export interface LoaderOptions extends BrowserSource {
  /** Pages are fetched with its middleware, logins, proxies and limits. Left out, with the defaults, over plain HTTP. */
  spider?: Spider;
  log: Logger;
}

/** Fetches pages as a crawl would, and commits nothing. They share cookies, a login and the limits of their host. */
export class PageLoader {
  readonly #spider: Spider;
  readonly #fetcher: Fetcher;
  #task: Promise<Task> | undefined;

  constructor(private readonly options: LoaderOptions) {
    this.#spider = options.spider ?? new Spider({ name: 'new', mode: 'static', routes: { page: { handle() {} } } }, {});
    this.#fetcher = new Fetcher({ browsers: 1, tabs: TABS }, createProvider(options, options.log));
  }

  /** Rejects with what would fail the page in a crawl. The route's `waitFor` and `paginate` hold only if given again. */
  async load(url: string, { route, meta, look, ...changes }: LoadOptions = {}): Promise<LoadedPage> {
    const choice = { url, route, meta };
    const request = requestFor(this.#spider, choice);
    // No handler is run, so nothing is saved in that folder.
    this.#task ??= prepareDryRun(this.#spider, choice, tmpdir(), this.options.log).then(({ task }) => task);
    const target = { task: await this.#task, ...request };
    const mode = changes.mode ?? (target.route.mode === 'static' ? 'static' : 'browser');
    const { page, error } = await loadInTurn<{ page?: LoadedPage; error?: unknown }>(target, async () => {
      const screens: LoadedPage[] = [];
      let tab: Tab | undefined;
      const onTab = (leased: Tab): void => {
        tab = leased;
      };
      const handle = async ({ response }: Context): Promise<void> => {
        // Without `paginate`, a second call has the same page after it was given more time.
        if (!changes.paginate) screens.length = 0;
        screens.push(toLoadedPage(response, url, mode));
        if (tab) await look?.(tab);
      };
      const dryRun = new DryRun(target, { waitFor: undefined, paginate: undefined, ...changes, mode });
      try {
        await runPage(dryRun.attempt, fromSite({ ...dryRun.route, handle }, this.#fetcher, { onTab }));
      } catch (error) {
        return { error };
      }
      const [first, ...laterScreens] = screens;
      return first ? { page: { ...first, laterScreens } } : { error: new Error(dryRun.skipped[0]?.reason) };
    });
    if (!page) throw error;
    return page;
  }

  close(): Promise<void> {
    return this.#fetcher.close();
  }
}

export function toLoadedPage(response: Response, requestedUrl: string, mode: Mode): LoadedPage {
  const { $ } = pageDom(response);
  return { url: response.url, requestedUrl, mode, response, root: $.root()[0] as Document, $, laterScreens: [] };
}
