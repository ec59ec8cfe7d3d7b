import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Advice, Extension, InspectedPage } from '../engine/extension.js';
import { fromCopy, fromSite, hasBody, type PageSource } from '../engine/page/source.js';
import { runPage } from '../engine/run-page.js';
import * as extensions from '../extensions.js';
import { findBodyFile } from '../fetch/body.js';
import { type BrowserSource, createProvider } from '../fetch/browser/launch/providers.js';
import type { Exchange } from '../fetch/browser/page/capture.js';
import type { Screens } from '../fetch/browser/paging/screens.js';
import { NoBrowser } from '../fetch/errors.js';
import { Fetcher } from '../fetch/fetcher.js';
import type { Done } from '../frontier/frontier.js';
import { countMatches } from '../learn/near-selectors.js';
import type { Context } from '../spider/context.js';
import { pageDom } from '../spider/page-dom.js';
import { createResponse, mediaType, type Response } from '../spider/response.js';
import type { ResolvedRoute, Spider } from '../spider/spider.js';
import { InputError, readMessage } from '../util/errors.js';
import { DryRun, type DryRunTarget, loadInTurn, type PageChoice, prepareDryRun } from './dry-run.js';
import type { SelectorUse } from './handler-watch.js';
import { awaitedBy, explainMisses, type Miss } from './misses.js';
import { type ApiCall, TabWatch, WaitNeverMet } from './tab-watch.js';
import { type EmptyField, emptyFields, readYield, type Yield } from './yield.js';

export interface InspectOptions extends BrowserSource {
  /** The folder for the page's files. */
  output: string;
  /** How long a page must be quiet before a wait is given up. */
  patienceMs: number;
}

export interface Inspection extends Yield, Advice {
  url: string;
  route: Pick<ResolvedRoute, 'name' | 'mode'> & {
    match?: string;
    /** Later routes that match too, and so never get this URL. */
    shadows: string[];
  };
  response?: Pick<Response, 'url' | 'status'>;
  /** Why a crawl would fail this page. After a `waitFor` that never matched, the rest is what the handler made of it anyway. */
  error?: { message: string; stack?: string; gaveUp: boolean };
  misses: Miss[];
  emptyFields: EmptyField[];
  /** Items that a pipeline step dropped. */
  dropped: number;
  skipped: DryRun['skipped'];
  submitted: string[];
  calls: ApiCall[];
  /** How many screens `paginate` read and why it ended, or else what suggests that the route needs it. */
  paging: string[];
  /** The name of the rule by which `dismissBanners` would decline the page's cookie banner. */
  banner?: string;
  files: { html?: string; screenshot?: string };
}

type Target = DryRunTarget & { fetcher: Fetcher; patienceMs: number };

/** What came of loading the page once. */
interface Loaded {
  dryRun: DryRun;
  tab: TabWatch;
  head?: Inspection['response'];
  /** Absent if it is not text. */
  response?: Response;
  exchanges?: Exchange[];
  screens?: Screens;
  done?: Done;
  error?: unknown;
}

/** Handles one page as a crawl would, commits nothing, and tells all that it saw. */
export async function inspect(
  spider: Spider,
  page: PageChoice,
  options: InspectOptions,
  log: Logger,
): Promise<Inspection> {
  const prepared = await prepareDryRun(spider, page, join(options.output, 'files'), log);
  await mkdir(options.output, { recursive: true }).catch((error) => {
    throw new InputError(`can't make the folder ${options.output} (${error.code}); choose another`);
  });
  const fetcher = new Fetcher({ browsers: 1, tabs: 1 }, createProvider(options, log));
  const target = { ...prepared, fetcher, patienceMs: options.patienceMs };
  try {
    const loaded = await loadInTurn(target, () => load(new DryRun(target, {}, target.task.log), target));
    const { error, response, exchanges, done } = loaded;
    if (error instanceof NoBrowser) throw error;
    const handled = await handledAnyway(target, loaded);
    const { watch, skipped, attempt } = handled.dryRun;
    const uses = [...failedWaits(loaded), ...watch.selectors];
    const isStatic = target.route.mode === 'static';
    const tab = isStatic ? await secondOpinion(target, loaded) : loaded.tab;
    const yielded = readYield(handled.done ?? {}, target.task.spider);
    const again = (): DryRun => new DryRun(target);
    const advice = done && !isStatic ? await askForAdvice({ fetcher, rendered: done, exchanges, again }) : {};
    return {
      url: page.url,
      route: describeRoute(target, page),
      response: loaded.head,
      error: 'error' in loaded ? describeFailure(spider, error) : undefined,
      misses: response ? explainMisses(response, uses, tab.elsewhere) : [],
      ...yielded,
      emptyFields: emptyFields(yielded.items, watch.undefinedFields),
      dropped: attempt.stats.item_dropped_count ?? 0,
      skipped,
      submitted: watch.submitted,
      calls: tab.calls,
      paging: loaded.screens?.ending ? [`${loaded.screens.count} read; ${loaded.screens.ending}`] : tab.paging,
      banner: isStatic ? undefined : tab.banner,
      ...advice,
      files: await saveFiles(join(options.output, `${spider.name}-${target.route.name}`), response, tab.screenshot),
    };
  } finally {
    await fetcher.close();
  }
}

async function askForAdvice(page: InspectedPage): Promise<Advice> {
  const advice: Advice = {};
  for (const each of Object.values<Extension>(extensions)) Object.assign(advice, await each.inspect?.(page));
  return advice;
}

async function load(dryRun: DryRun, { fetcher, patienceMs }: Target): Promise<Loaded> {
  const loaded: Loaded = { dryRun, tab: new TabWatch(dryRun, patienceMs) };
  const site = fromSite(dryRun.route, fetcher, {
    onTab: (tab) => loaded.tab.start(tab),
    beforeRelease: () => loaded.tab.finish(),
  });
  const open: PageSource['open'] = async (request, context) => {
    const page = await site.open(request, context);
    const { response, exchanges, screens } = page;
    Object.assign(loaded, { head: { url: response.url, status: response.status }, exchanges, screens });
    if (hasBody(response) && chooseSuffix(response) && !findBodyFile(response)) loaded.response = response;
    return page;
  };
  try {
    const done = await runPage(dryRun.attempt, { ...site, open });
    // Only a page that has left its route is not handled, and the reason for skipping it says where it went.
    if (!done.handled) throw new Error(`${dryRun.skipped[0]?.reason}; inspect that URL`);
    loaded.done = done;
  } catch (error) {
    loaded.error = error;
  }
  const { last } = loaded.tab;
  if (last && !loaded.head) {
    loaded.head = { url: last.url, status: last.status };
    loaded.response = createResponse({ ...loaded.head, headers: { 'content-type': 'text/html' } }, last.html);
  }
  return loaded;
}

/** After a wrong `waitFor` the handler still gets the page, so that one inspection shows all the wrong selectors. */
async function handledAnyway(target: Target, loaded: Loaded): Promise<Pick<Loaded, 'dryRun' | 'done'>> {
  const { interact, capture } = target.route;
  if (!loaded.response || !loaded.tab.stillAwaited || interact || capture) return loaded;
  const dryRun = new DryRun(target);
  const source = fromCopy(dryRun.route, target.fetcher, { response: loaded.response });
  const done = await runPage(dryRun.attempt, source).catch(() => undefined);
  return { dryRun, done: typeof done === 'string' ? undefined : done };
}

function failedWaits({ tab, error }: Loaded): SelectorUse[] {
  const waits = Object.entries({ waitFor: tab.stillAwaited, page: awaitedBy(error) });
  return waits.flatMap(([by, selector]) => (selector ? { by, selector, matches: 0 } : []));
}

/** What a static page lacks is often made by its scripts, so a browser is asked if any selector missed. */
async function secondOpinion(target: Target, loaded: Loaded): Promise<TabWatch> {
  const missed = loaded.dryRun.watch.selectors.filter(({ matches }) => !matches);
  if (!missed.length || !loaded.response || chooseSuffix(loaded.response) !== 'html') return loaded.tab;
  // The same searches miss again, so that the tab is searched for them.
  const handle = ({ $ }: Context): unknown =>
    missed.map(({ by, selector }) => by !== 'xpath' && countMatches($, selector));
  const dryRun = new DryRun(target, { mode: 'browser', waitFor: undefined, flatten: undefined, handle });
  const { tab, response } = await load(dryRun, target);
  for (const [selector, place] of tab.elsewhere) tab.elsewhere.set(selector, `${place}, with mode: 'browser'`);
  for (const { selector } of missed) {
    if (!response || !countMatches(pageDom(response).$, selector)) continue;
    tab.elsewhere.set(selector, "the page's scripts make it, as a browser showed; set mode: 'browser'");
  }
  return tab;
}

function describeRoute({ task, route }: DryRunTarget, page: PageChoice): Inspection['route'] {
  const { name, mode, match } = route;
  if (page.route !== undefined) return { name, mode, shadows: [] };
  const others = [...task.spider.routes.values()].filter((other) => other !== route);
  const shadows = others.filter((other) => other.match && other.matches(new URL(page.url))).map((other) => other.name);
  return { name, mode, match: typeof match === 'function' ? 'its function' : String(match ?? 'every URL'), shadows };
}

function describeFailure(spider: Spider, error: unknown): Inspection['error'] {
  return {
    message: readMessage(error),
    stack: spider.trace(error),
    gaveUp: error instanceof WaitNeverMet || awaitedBy(error) !== undefined,
  };
}

function chooseSuffix(response: Response): string | undefined {
  const type = mediaType(response) || 'html';
  return /html|json|xml$/.exec(type)?.[0] ?? (type.startsWith('text/') ? 'txt' : undefined);
}

async function saveFiles(stem: string, response?: Response, picture?: Buffer): Promise<Inspection['files']> {
  const html = response && `${stem}.${chooseSuffix(response)}`;
  const screenshot = `${stem}.png`;
  if (html) await writeFile(html, response.text());
  // A picture from an earlier inspection would pass for this one's.
  await (picture ? writeFile(screenshot, picture) : rm(screenshot, { force: true }));
  return { html, screenshot: picture && screenshot };
}
