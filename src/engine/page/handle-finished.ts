import { Reader } from '../../fetch/browser/page/reader.js';
import { HandlerReads } from '../../fetch/browser/work/handler-reads.js';
import type { ChainContext } from '../../fetch/chain.js';
import { mayUse } from '../../spider/may-take.js';
import { pageDom } from '../../spider/page-dom.js';
import type { Response } from '../../spider/response.js';
import type { ResolvedRoute } from '../../spider/spider.js';
import { getOrCreate } from '../../util/maps.js';
import type { Attempt } from '../attempt.js';
import { callHandler } from './call-handler.js';
import type { PageResult } from './handled-page.js';
import { hasBody, type Need, type PageSource, type SourcePage } from './source.js';

const READS_BODY = /\bresponse\d*\.(text|bytes)\b/;
const wholeReaders = new WeakMap<object, boolean>();

/**
 * Calls the handler. Only what that has read shows whether a page in a tab had finished, so the page may then fail, or
 * be given more time and be handled again.
 */
export function handleFinished(
  attempt: Attempt,
  page: SourcePage,
  context: ChainContext,
  source: PageSource,
): Promise<PageResult | Need> {
  const tab = context.tabs.current;
  const { navigation } = tab ?? {};
  const actionsBefore = tab?.actions?.count ?? 0;
  const handling = callHandler(attempt, page, context, source);
  const { response } = page;
  if (!tab || !navigation?.finishing || !navigation.isReady || !hasBody(response)) return handling;
  const { finishing } = navigation;
  const review = async (): Promise<PageResult | Need> => {
    // A handler may well throw on a page that has not finished.
    const result = await handling.catch(() => undefined);
    if (typeof result === 'string' || attempt.signal.aborted) return handling;
    const reads = findReads(context.route, response);
    const isUntouched = !page.screens && (tab.actions?.count ?? 0) === actionsBefore;
    const reader = new Reader(tab, navigation, context, true);
    const later = await finishing.review(reads, isUntouched ? reader : undefined);
    if (!later) return handling;
    if (!finishing.hasRead(response)) throw new Error('the page changed after middleware had seen it');
    attempt.count('browser/handled_again_count');
    return callHandler(attempt, { ...page, response: later }, context, source);
  };
  return review();
}

function findReads({ handle, flatten, capture }: ResolvedRoute, response: Response): HandlerReads {
  const dom = pageDom(response);
  const searches = dom.record();
  const takesWhole = getOrCreate(wholeReaders, handle, () => mayUse(handle, 'whole') || READS_BODY.test(`${handle}`));
  return new HandlerReads(searches, takesWhole || dom.hasStrayed() || !!flatten || !(searches.length || capture));
}
