// These functions run inside the page, from their source text, so each must stand alone.
import type { Activity, Timeline } from '../work/activity.js';

export interface Snapshot {
  /** `busy`: the selector matches, and the page has not finished. `unknown`: the selector is not CSS. */
  state: 'ready' | 'waiting' | 'busy' | 'unknown';
  /** Whether the whole document is there, and is not about to forward to another. Until then `html` is empty. */
  parsed: boolean;
  url: string;
  /** Null if it is longer than `maxLength`. */
  html: string | null;
  hasShadowRoot: boolean;
  /** What the server sent, after decompression. */
  bodyBytes: number;
  timeline?: Timeline;
}

interface Look {
  selector: string | null;
  ms: number;
  /** Whether to answer as soon as the document is parsed, even if the selector does not match yet. */
  early: boolean;
  maxLength: number;
  /** Hides the page once it is ready and read, which spares the renderer its layout and painting. */
  hide: boolean;
  /** Whether the tracker must say that the page has finished. It is asked for its timeline in any case. */
  finishes?: boolean;
}

/**
 * Waits up to `ms` for the document to be parsed and, if given, for `selector` to match and the page to finish. It returns the DOM in
 * the same call, because each round trip to the browser costs about as much as a small page does.
 */
export function snapshotWhenReady({ selector, ms, early, maxLength, hide, finishes }: Look): Promise<Snapshot> {
  return new Promise((resolve) => {
    const activity: Activity | undefined = Reflect.get(window, Symbol.for('crawl-cluster.activity'));
    const deadline = performance.now() + ms;
    let isFinishing = false;
    // Before parsing ends, the selector might match the first entry of a list that is still arriving.
    const [timing] = performance.getEntriesByType('navigation') as PerformanceNavigationTiming[];
    const isParsed = (): boolean => document.readyState === 'complete' || (timing?.domContentLoadedEventStart ?? 0) > 0;
    const isForwarding = (): boolean => {
      const refresh = document.querySelector<HTMLMetaElement>('meta[http-equiv="refresh" i]')?.content ?? '';
      const short = /^\s*0*[0-2](?:\.[\d.]*)?[\s;,]+(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))/is;
      const written = short.exec(refresh)?.slice(1).join('');
      if (!written) return false;
      const link = Object.assign(document.createElement('a'), { href: written });
      return /^https?:$/.test(link.protocol) && link.href.split('#')[0] !== location.href.split('#')[0];
    };
    let sheet: CSSStyleSheet | undefined;
    const setHidden = (isHidden: boolean): void => {
      if (isHidden === !!sheet) return;
      const sheets = document.adoptedStyleSheets;
      if (sheet && sheets.includes(sheet)) sheets.splice(sheets.indexOf(sheet), 1);
      sheet = isHidden ? new CSSStyleSheet() : undefined;
      sheet?.replaceSync(':root { display: none !important; --crawl-cluster-hidden: 1 }');
      if (sheet) sheets.push(sheet);
    };
    const finish = (state: Snapshot['state']): void => {
      observer.disconnect();
      timeout.removeEventListener('abort', giveUp);
      removeEventListener('DOMContentLoaded', look);
      const doctype = document.doctype ? `<!DOCTYPE ${document.doctype.name}>` : '';
      const parsed = isParsed() && !isForwarding();
      const html = parsed ? doctype + (document.documentElement?.outerHTML ?? '') : '';
      const walker = document.createTreeWalker(document, NodeFilter.SHOW_ELEMENT);
      let hasShadowRoot = false;
      while (html && !hasShadowRoot && walker.nextNode()) hasShadowRoot = !!(walker.currentNode as Element).shadowRoot;
      const bodyBytes = timing?.decodedBodySize ?? 0;
      setHidden(hide && state === 'ready');
      resolve({
        state,
        parsed,
        url: location.href,
        html: html.length > maxLength ? null : html,
        hasShadowRoot,
        bodyBytes,
        timeline: state === 'ready' ? activity?.timeline() : undefined,
      });
    };
    const matches = (): boolean => selector === null || !!document.querySelector(selector);
    const awaitFinish = async (): Promise<void> => {
      isFinishing = true;
      timeout.removeEventListener('abort', giveUp);
      observer.disconnect();
      const isFinished = await activity?.finish(deadline - performance.now(), hide ? setHidden : undefined);
      finish(!matches() ? 'waiting' : isFinished ? 'ready' : 'busy');
    };
    const look = (): void => {
      if (isFinishing || !isParsed() || isForwarding()) return;
      try {
        const isMatch = matches();
        if (isMatch && finishes && activity) void awaitFinish();
        else if (isMatch || early) finish(isMatch ? 'ready' : 'waiting');
      } catch {
        finish('unknown');
      }
    };
    const observer = new MutationObserver(look);
    // The tracker would take a timer for the page's own.
    const timeout = AbortSignal.timeout(Math.ceil(ms));
    const giveUp = (): void => finish('waiting');
    timeout.addEventListener('abort', giveUp);
    observer.observe(document, { childList: true, subtree: true, attributes: true });
    addEventListener('DOMContentLoaded', look);
    look();
  });
}

export function showPage(): void {
  const isHidingSheet = ({ cssRules }: CSSStyleSheet): boolean =>
    cssRules[0]?.cssText.includes('--crawl-cluster-hidden') === true;
  document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => !isHidingSheet(sheet));
}

/** The page's HTML, or else `source`. Secret fields are overwritten in the page itself, so no screenshot shows them. */
export function htmlWithoutPasswords(source: string | null, secretNames: string, maxLength: number): string {
  const page = source === null ? document : new DOMParser().parseFromString(source, 'text/html');
  const values = new Set<string>();
  for (const input of page.querySelectorAll('input')) {
    // A "show password" button makes it a text field, so its names count too.
    const names = `${input.type} ${input.name} ${input.id} ${input.autocomplete}`;
    if (!new RegExp(secretNames, 'i').test(names)) continue;
    if (/^(button|checkbox|file|image|radio|reset|submit)$/.test(input.type)) continue;
    values.add(input.value).add(input.defaultValue);
    if (input.defaultValue) input.defaultValue = '***';
    if (input.value) input.value = '***';
  }
  let html = (page.doctype ? `<!DOCTYPE ${page.doctype.name}>` : '') + (page.documentElement?.outerHTML ?? '');
  // A script may have copied one elsewhere. Shorter values would blank out ordinary words.
  for (const value of values) {
    if (value.length < 4) continue;
    const escaped = Object.assign(document.createElement('p'), { textContent: value }).innerHTML;
    for (const form of [value, escaped, escaped.replaceAll('"', '&quot;')]) html = html.replaceAll(form, '***');
  }
  return html.slice(0, maxLength);
}
