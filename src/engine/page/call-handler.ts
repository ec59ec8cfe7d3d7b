import { handlerEnded } from '../../fetch/browser/page/hide-page.js';
import type { ChainContext } from '../../fetch/chain.js';
import { isLarge, type PageOutput } from '../../frontier/frontier.js';
import { findPause } from '../../html/reading-time.js';
import { pageDom } from '../../spider/page-dom.js';
import { hashToId } from '../../store/fingerprint.js';
import type { Attempt } from '../attempt.js';
import { routeMatching } from '../redirects/stray.js';
import { findRevisitMs, requestId, type StoredRequest, scopedId } from '../stored-request.js';
import type { HandledPage, PageResult } from './handled-page.js';
import { createHandlerContext, type HandlerCall } from './handler-context.js';
import { OutputCollector } from './output-collector.js';
import { mayReadPdf, preparePdf } from './pdf.js';
import { RepeatedScreens } from './repeated-pages.js';
import { isWorthSaving, SavedConversions } from './saved-conversions.js';
import { ScreenRows } from './screen-rows.js';
import { hasBody, type Need, type PageSource, type SourcePage } from './source.js';

/** Runs the route's handler on each screen of a page. Gives what is to be committed, or what the handler lacked. */
export async function callHandler(
  attempt: Attempt,
  page: SourcePage,
  context: ChainContext,
  { answer, autoFlatten }: PageSource,
): Promise<PageResult | Need> {
  const { route } = context;
  const response = hasBody(page.response) ? page.response : undefined;
  const handled: HandledPage = { response, searches: response ? pageDom(response).record() : [] };
  const observing = attempt.task.observers.notify('pageFetched', { handled, page, context });
  if (observing) await observing;
  const collector = new OutputCollector(attempt, route, page.response.url);
  const [{ calls, onEmit }, { screens }] = [handled, page];
  const call: HandlerCall = {
    request: attempt.createRequest(),
    context,
    collector,
    conversions: isWorthSaving(route, page.response) ? await SavedConversions.open(attempt) : undefined,
    readPdf: response && mayReadPdf(response, route.handle) ? await preparePdf(response) : undefined,
    calls,
    onEmit,
    answer,
    autoFlatten,
    screens,
  };
  try {
    await handleScreens(page, call, handled);
    // The handler may have caught what was thrown to stop it.
    if (call.need) return call.need;
    if (call.conversions) await call.conversions.save();
    handled.clicked = call.clicked;
    attempt.awaiting = 'the item pipeline';
    const output = await collector.output(response);
    return {
      result: 'done',
      landedOn: redirectTargetId(attempt.stored, page.response.url, context),
      revisitMs: findRevisitMs(route),
      listedIds: route.stopEarly ? nameListed(output, attempt) : undefined,
      ...output,
      handled,
    };
  } catch (error) {
    if (call.need) return call.need;
    attempt.handlerFailure = { error, handled };
    throw error;
  }
}

async function handleScreens(page: SourcePage, call: HandlerCall, first: HandledPage): Promise<void> {
  const { screens } = page;
  const { context, collector, autoFlatten } = call;
  const repeats = context.route.paginate?.next === undefined ? undefined : new RepeatedScreens();
  const rows = screens && new ScreenRows(screens, collector);
  for (let screen: SourcePage | undefined = page; screen; screen = screens && (await screens.next())) {
    while (findPause()) await findPause();
    if (screens) collector.nextScreen();
    const { handlerContext, saver } = createHandlerContext(screen, call);
    const searches = screen === page ? first.searches : pageDom(handlerContext.response).record();
    context.attempt.awaiting = 'the handler';
    if (hasBody(screen.response)) autoFlatten?.watch(screen.response);
    try {
      await context.route.handle(handlerContext);
    } finally {
      // A miss may be the very reason why it threw.
      if (autoFlatten && !call.need && (await autoFlatten.check(context))) call.need = 'flatten';
    }
    if (call.need) return;
    if (context.tabs.current) handlerEnded(context);
    context.attempt.awaiting = 'its files';
    await saver.finish();
    if (rows) await rows.endScreen(searches, call.clicked?.keys());
    if (screens && repeats?.endsWith(handlerContext.response, collector.size)) {
      screens.ending = 'it only repeats its last screen';
      return;
    }
  }
}

/** The id of the page that a redirect led to. Only for a GET, since different POSTs may lead to the same page. */
function redirectTargetId(request: StoredRequest, landing: string, { task, route }: ChainContext): string | undefined {
  if (landing === request.url || request.keyed || (request.method ?? 'GET') !== 'GET') return undefined;
  const url = new URL(landing);
  const id = requestId(task.spider, route, { url, session: request.session });
  // A link to that page would go to another handler, which this one does not stand in for.
  const isShared = (routeMatching(task.spider, url) ?? route).name !== route.name;
  return scopedId(task.spider, isShared ? hashToId(`route ${route.name} ${id}`) : id, request.category);
}

/**
 * Names each detail link and keyed item of a list page, for `stopEarly`. The names are this list's own: that some
 * other list or task has led to a page says nothing about what lies further down this one.
 */
function nameListed(output: PageOutput, { stored, lease }: Attempt): string[] | undefined {
  // Part of a large output is opened after the commit, too late to hold a link back.
  if (isLarge(output)) return undefined;
  const { entries = [], items = [] } = output;
  const held = [
    ...entries.flatMap(({ id, filter }) => (filter === 'task' ? id : [])),
    ...items.flatMap(({ key, content }) => (key === undefined ? [] : `${key} ${content}`)),
  ];
  return held.length ? held.map((name) => hashToId(`mark ${stored.head ?? lease.id} ${name}`)) : undefined;
}
