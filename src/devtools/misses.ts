import { fromLabelSelector } from '../html/fields/label.js';
import { nearLabels } from '../learn/near-labels.js';
import { countMatches, type Near, nearSelectors } from '../learn/near-selectors.js';
import { pageDom } from '../spider/page-dom.js';
import { mediaType, type Response } from '../spider/response.js';
import type { SelectorUse } from './handler-watch.js';

/** A selector that matched nothing, and what may fix it. */
export interface Miss extends Near, Pick<SelectorUse, 'by' | 'selector' | 'at'> {
  /** Set if the selector is not simply absent from the page. */
  cause?: string;
}

/** `elsewhere` says where a selector is to be found, if not in the response. */
export function explainMisses(response: Response, uses: SelectorUse[], elsewhere: ReadonlyMap<string, string>): Miss[] {
  const { $ } = pageDom(response);
  const noMarkup = /json/.test(mediaType(response)) ? 'the answer is JSON; read it with response.json()' : undefined;
  return uses
    .filter(({ matches }) => !matches)
    .map(({ by, selector, at, within }) => {
      const links = by === 'follow';
      const linkless =
        links && countMatches($, selector) ? 'what it matches has no href, and holds no link' : undefined;
      const cause = noMarkup ?? linkless ?? (within ? undefined : elsewhere.get(selector));
      const label = fromLabelSelector(selector);
      if (label !== undefined) return { by, selector, at, cause, ...nearLabels(label, within ?? $.root().toArray()) };
      const near =
        cause && !linkless ? { alike: false, suggestions: [] } : nearSelectors($, selector, { within, links });
      return { by, selector, at, cause, ...near };
    });
}

/** The selector that a Playwright call timed out on, which only its error's call log names. */
export function awaitedBy(error: unknown): string | undefined {
  if (!(error instanceof Error) || error.name !== 'TimeoutError' || /locator resolved to/.test(error.message)) return;
  return /waiting for locator\('((?:[^'\\]|\\.)*)'\)/.exec(error.message)?.[1]?.replace(/\\(.)/g, '$1');
}
