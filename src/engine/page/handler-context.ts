import type { AnyNode, Element } from 'domhandler';
import { findBodyFile } from '../../fetch/body.js';
import { toCaptured } from '../../fetch/browser/page/capture.js';
import { pageFor } from '../../fetch/browser/page/hide-page.js';
import { ClickTargets } from '../../fetch/browser/paging/click-targets.js';
import type { Tab } from '../../fetch/browser/tab.js';
import type { ChainContext } from '../../fetch/chain.js';
import { Saver } from '../../fetch/files/save.js';
import { isLogoutUrl } from '../../fetch/session/site.js';
import { detectEncoding } from '../../html/charset.js';
import { extractStructured } from '../../html/content/structured.js';
import { readTable } from '../../html/fields/table.js';
import { withEncodedQuery } from '../../html/link-query.js';
import { linkTarget } from '../../html/link-target.js';
import type { BrowserContext, Context } from '../../spider/context.js';
import { pageDom } from '../../spider/page-dom.js';
import {
  buildPayload,
  crawlableUrl,
  optionsSchema,
  type Request,
  type RequestOptions,
  sessionOf,
  targetSchema,
} from '../../spider/request.js';
import { isHtml, mediaType, type Response } from '../../spider/response.js';
import { FailRequest, InputError } from '../../util/errors.js';
import { check } from '../../util/validate.js';
import { Converter } from './converter.js';
import { CurrentDom } from './current-dom.js';
import { extractFields } from './extract.js';
import type { HandledPage } from './handled-page.js';
import { findUserAgent, readNofollow } from './nofollow.js';
import type { OutputCollector } from './output-collector.js';
import { isPdf } from './pdf.js';
import type { SavedConversions } from './saved-conversions.js';
import { hasBody, type Need, type PageSource, type SourcePage } from './source.js';
import { submitForm } from './submit-form.js';

/** What the screens of one page share. */
export interface HandlerCall
  extends Pick<PageSource, 'answer' | 'autoFlatten'>,
    Pick<SourcePage, 'screens'>,
    Pick<HandledPage, 'calls' | 'onEmit' | 'clicked'> {
  request: Request;
  context: ChainContext;
  /** Takes all that the handler emits or enqueues. */
  collector: OutputCollector;
  conversions?: SavedConversions;
  /** Gives the markdown of a body that is a PDF. */
  readPdf?: () => string;
  /** The first thing that the handler wanted, and the source lacks. */
  need?: Need;
}

/** Builds what a handler is given. */
export function createHandlerContext(page: SourcePage, call: HandlerCall): { handlerContext: Context; saver: Saver } {
  const { request, context, collector } = call;
  const { task, attempt } = context;
  const tab = context.tabs.current;
  const { spider } = task;
  const stopFor = (need: Need): never => {
    call.need ??= need;
    throw new Error(`this copy of the page lacks the ${need}, so the handler's result is not used`);
  };
  const askForPage = (): unknown => (page.lacksPage ? stopFor('page') : tab && pageFor(context, tab));
  const askForBody = (): never => stopFor('body');
  const response = hasBody(page.response)
    ? page.response
    : { ...page.response, text: askForBody, json: askForBody, bytes: askForBody };
  const saver = new Saver(response, context);
  const current = tab && new CurrentDom(tab, context, response, (now) => call.autoFlatten?.watch(now));
  const { $, xpath } = current ?? pageDom(response);
  const requireTab = (caller: string): { tab: Tab; current: CurrentDom } => {
    if (askForPage() && tab && current) return { tab, current };
    throw new InputError(`${caller} needs a live page; set mode: 'browser' on the route`);
  };
  const readRoot = (): AnyNode => {
    const root = $.root()[0] as AnyNode;
    call.autoFlatten?.noteRead(root);
    return root;
  };
  const requireHtml = (caller: string): void => {
    if (isHtml(response)) return;
    const fix = "a spider's handler can read it with response";
    throw new FailRequest(`${caller}() needs an HTML page, and this is ${mediaType(response)}; ${fix}`);
  };
  let base = hasBody(page.response) ? undefined : { response, url: response.url };
  const baseUrl = (): string => {
    const shown = current?.response ?? response;
    if (base?.response !== shown) base = { response: shown, url: findBaseUrl(shown, context.route.maxBodyBytes) };
    return base.url;
  };
  const readShown = () => pageDom(current?.response ?? response);
  const createConverter = (): Converter => new Converter(readShown(), baseUrl(), call.conversions);
  let encoding: string | undefined;
  const pageEncoding = (): string => {
    encoding ??= detectEncoding(response.bytes(), mediaType(response), response.headers['content-type']);
    return encoding;
  };
  const checked = (options: unknown, caller: string): RequestOptions =>
    options === undefined ? {} : check(optionsSchema, options, caller);

  const handlerContext: Omit<BrowserContext, 'page'> = {
    request,
    response,
    $,
    xpath,
    extract: (fields, within) =>
      extractFields(current?.response ?? response, { url: baseUrl(), locale: spider.settings.locale }, fields, within),
    table(selector) {
      if (!selector) throw new InputError("table takes a selector, such as 'table.prices'");
      return readTable($<Element, string>(selector).toArray());
    },
    async article() {
      if (!isHtml(response)) return null;
      return createConverter().article(readRoot());
    },
    markdown(part) {
      if (call.readPdf && part === undefined && isPdf(response)) return call.readPdf();
      requireHtml('markdown');
      if (part === '' || part === null) throw new InputError("markdown takes a selector, such as 'main', or nothing");
      return createConverter().markdown(part === undefined ? [readRoot()] : $(part).toArray());
    },
    structured() {
      requireHtml('structured');
      const onBroken = (): void => {
        attempt.count('structured/broken_blocks');
        attempt.note('brokenJson');
      };
      return extractStructured($.root()[0] as AnyNode, baseUrl(), onBroken, readShown().time);
    },
    params: spider.params,
    log: attempt.log,
    signal: attempt.signal,
    captured: page.exchanges?.map(toCaptured) ?? [],
    async fetch(url, options) {
      const given = checked(options, 'fetch');
      if (given.account !== undefined && !spider.settings.login) {
        throw new InputError('fetch: "account" needs a spider that has "login"; add one, or remove the option');
      }
      const { method = 'GET', headers = {}, body } = buildPayload(given);
      const { proxy = request.proxy, userAgent = request.userAgent, account = request.account } = given;
      const sent = { url: crawlableUrl(url, baseUrl()).href, method, headers, body };
      const sender = { proxy, userAgent, account, session: sessionOf(given, request.session) };
      // Middleware may change the copy that it is given.
      const target = { ...request, ...sent, ...sender, headers: { ...headers }, bodyEncoding: undefined };
      const answer = call.answer
        ? (call.answer(target) ?? stopFor('call'))
        : await context.fetcher.fetchSubrequest(target, context, response.url);
      if (!findBodyFile(answer)) call.calls?.push({ call: sent, response: answer });
      return answer;
    },
    emit(item, options) {
      collector.emit(item, options?.type);
      call.onEmit?.(item, options?.type);
    },
    submit: (name, options) => collector.submit(name, options),
    save: (name, options?: unknown) => (hasBody(page.response) ? saver.save(name, options, askForPage) : askForBody()),
    submitForm(selector, fields, options) {
      submitForm(
        { askForPage, context, collector, $, response: current?.response ?? response, baseUrl: baseUrl() },
        selector,
        fields,
        options,
      );
    },
    follow(selector, options) {
      const fixed = typeof options === 'function' ? {} : checked(options, 'follow');
      const from = baseUrl();
      // A selector may also name what holds the links, such as a list item.
      const links = $<Element, string>(selector)
        .toArray()
        .flatMap((found) => (linkTarget(found) === undefined ? $(found).find('a[href]').toArray() : found));
      // Most links of a manual differ only in their anchor, and need not each be resolved and fingerprinted.
      const pages = typeof options === 'function' || fixed.dedupe === false ? undefined : new Set<string>();
      const nofollow = spider.settings.obeyNofollow
        ? readNofollow($, response, findUserAgent(request, context))
        : undefined;
      for (const link of links) {
        const href = linkTarget(link) ?? '';
        const refusal = nofollow?.(link);
        if (refusal) {
          collector.nofollowLink(href, from, refusal);
          continue;
        }
        const target = spider.settings.login && URL.parse(href, from);
        if (target && isLogoutUrl(target)) {
          collector.logoutLink(target);
          continue;
        }
        if (pages && pages.size === pages.add(href.replace(/^([^#]*#)[^/!\s].*/s, '$1')).size) {
          collector.repeatedLink(href, from);
          continue;
        }
        collector.link(withEncodedQuery(href, pageEncoding), from, true, ({ href: url }) => {
          if (typeof options !== 'function') return fixed;
          const element = $(link);
          return checked(options({ url, text: element.text().trim(), element }), 'follow');
        });
      }
    },
    reread: async () => requireTab('reread').current.reread(),
    async followClicks(selector, options) {
      const given = checked(options, 'followClicks');
      if (typeof selector !== 'string' || !selector)
        throw new InputError("followClicks takes a selector, such as '.row'");
      const { tab, current } = requireTab('followClicks');
      call.clicked ??= new Map();
      const targets = new ClickTargets({ request, screens: call.screens, tab, context }, selector);
      for (const url of await current.whileKept(targets.find(call.clicked)))
        collector.link(url, url, true, () => given);
    },
    enqueue(targets, options) {
      const shared = checked(options, 'enqueue');
      for (const target of [targets].flat()) {
        const given = target instanceof URL ? target.href : target;
        const { url, ...own }: RequestOptions & { url: string } = check(targetSchema, given, 'enqueue');
        const meta = shared.meta && own.meta ? { meta: { ...shared.meta, ...own.meta } } : {};
        const scoped = spider.settings.allowedDomains !== undefined;
        collector.link(url, baseUrl(), scoped, () => ({ ...shared, ...own, ...meta }));
      }
    },
  };
  if (tab || page.lacksPage)
    Object.defineProperty(handlerContext, 'page', { enumerable: true, get: () => askForPage() && current?.page });
  return { handlerContext, saver };
}

function findBaseUrl(response: Response, maxBodyBytes: number): string {
  const isPage = isHtml(response) && (findBodyFile(response)?.size ?? 0) <= maxBodyBytes;
  const declared = isPage && /<base\s/i.test(response.text()) && pageDom(response).$('base[href]').attr('href');
  return (declared && URL.parse(declared, response.url)?.href) || response.url;
}
