// These functions run inside the page, from their source text, so each must stand alone.
import type { SHADOW_MARK } from '../../../html/flattened.js';
import type { StorageGlobals } from '../storage/in-page.js';
import type { StorageWrite } from '../storage/plan.js';
import type { Activity, ActivityReport, KnownWork } from '../work/activity.js';

/** How a tab goes from one page of its app to the next. */
export interface NavigationStyle {
  /** May go by way of a path that no route has, so that the app removes the page before. */
  teardown: boolean;
  /** With the document hidden, which saves styling, layout and painting. */
  hidden: boolean;
}

interface Plan extends NavigationStyle {
  url: string;
  waitFor: string | undefined;
  known: KnownWork;
  blockMedia: boolean;
  ms: number;
  maxLength: number;
}

export interface Arrival {
  /** Why the page can't be used. */
  failure?: string;
  /** Whether the page before was gone when this one was asked for. */
  tornDown: boolean;
  /** Whether a teardown is no use in this app, or makes it call its site. */
  skipTeardown: boolean;
  /** What the page before had written, which a fresh load would not find. */
  stored: StorageWrite[];
  url: string;
  html: string;
  activity: ActivityReport;
}

/** Run once for an app, so that V8 does not compile the script anew for every page. */
export const INSTALL_NAVIGATION = `() => void (window[Symbol.for('crawl-cluster.navigate')] = ${navigateInApp})`;

export const navigateAsInstalled: typeof navigateInApp = (...args) =>
  Reflect.get(window, Symbol.for('crawl-cluster.navigate'))(...args);

/** Goes to a URL by the app's own router, and reads the DOM once the app has finished. */
async function navigateInApp(activity: Activity, plan: Plan): Promise<Arrival> {
  const { url, waitFor, known, ms, maxLength, blockMedia, ...style } = plan;
  // What the tracker can't see, such as a message from a socket, is given this long.
  const [CHANGE_WITHIN_MS, MATCH_WITHIN_MS] = [300, 1500];
  const deadline = performance.now() + ms;
  const idle = (): Promise<boolean> => activity.idle(deadline - performance.now(), known);
  const matches = (): boolean => waitFor === undefined || document.querySelector(waitFor) !== null;
  const go = (href: string): void => {
    // Next.js ignores a history entry that it did not make itself.
    const router = Reflect.get(window, 'next')?.router;
    if (typeof router?.replace === 'function') return void router.replace(href);
    const { href: oldURL, hash } = location;
    History.prototype.replaceState.call(history, null, '', href);
    dispatchEvent(new PopStateEvent('popstate', { state: null }));
    if (location.hash !== hash) dispatchEvent(new HashChangeEvent('hashchange', { oldURL, newURL: location.href }));
  };

  let [tornDown, skipTeardown, left] = [false, false, false];
  let stored: StorageWrite[] = [];
  const stay = (event: Event): void => {
    if (Reflect.get(event, 'destination').sameDocument) return;
    left = true;
    event.preventDefault();
  };
  const tearDown = async (): Promise<void> => {
    const nowhere = '/-/-/-/-/-/-';
    const hashRoute = /^[^#]*#!?(?=\/)/.exec(url)?.[0];
    activity.begin(style.hidden);
    go(hashRoute ? hashRoute + nowhere : new URL(nowhere, url).href);
    tornDown = (await idle()) && !left && !matches();
    skipTeardown = !tornDown || activity.report().calls.length > 0;
  };
  const visit = async (): Promise<string | undefined> => {
    if (!(await idle())) return 'the page before was still busy';
    // A teardown costs a sixth of the speed. It is left out where the tracker sees all of the app's data arrive, unless
    // the samples have differed, which is also when the document is shown.
    const { replies, hasOtherSources } = activity.report();
    if (style.teardown && (!style.hidden || hasOtherSources || !replies.length)) await tearDown();
    if (left) return 'the app loads a new document for a URL that it does not know';
    activity.begin(style.hidden);
    const writes = (globalThis as StorageGlobals).__crawlClusterStorage?.writes;
    stored = [...(writes?.values() ?? [])];
    writes?.clear();
    const before = activity.changes();
    go(url);
    for (let idleAt = Number.POSITIVE_INFINITY; ; await activity.next(25)) {
      if (!(await idle())) return 'its calls and timers did not end';
      if (left) return 'the app loads a new document';
      const changed = activity.changes() > before;
      if (changed && matches()) return undefined;
      idleAt = Math.min(idleAt, performance.now());
      if (performance.now() - idleAt > (changed ? MATCH_WITHIN_MS : CHANGE_WITHIN_MS))
        return changed ? `waitFor "${waitFor}" did not appear` : 'the page does not change with its URL';
    }
  };

  const sheets = document.adoptedStyleSheets;
  const hiding = sheets.findIndex(({ cssRules }) => cssRules[0]?.cssText.includes('--crawl-cluster-hidden'));
  if (hiding >= 0 && !style.hidden) sheets.splice(hiding, 1);
  if (hiding < 0 && style.hidden) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(':root { display: none !important; --crawl-cluster-hidden: 1 }');
    sheets.push(sheet);
  }
  if (blockMedia && !Reflect.has(activity, 'blocksMedia')) {
    Reflect.set(activity, 'blocksMedia', true);
    // The policy outlasts its element.
    const policy = { httpEquiv: 'Content-Security-Policy', content: "media-src 'none'" };
    document.head.appendChild(Object.assign(document.createElement('meta'), policy)).remove();
  }
  const navigation: EventTarget = Reflect.get(window, 'navigation');
  navigation.addEventListener('navigate', stay);
  let failure = await visit().finally(() => navigation.removeEventListener('navigate', stay));
  const doctype = document.doctype ? `<!DOCTYPE ${document.doctype.name}>` : '';
  let html = failure ? '' : doctype + document.documentElement.outerHTML;
  if (html && [...document.querySelectorAll('*')].some((element) => element.shadowRoot))
    html += '<!--crawl-cluster: has shadow roots-->' satisfies typeof SHADOW_MARK;
  if (html.length > maxLength) [failure, html] = ['the page is too large', ''];
  return { failure, tornDown, skipTeardown, stored, url: location.href, html, activity: activity.report() };
}
