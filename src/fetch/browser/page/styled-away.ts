import { styledAwayMark } from '../../../html/content/styled-away.js';
import { hasShadowRoots, LIGHT_MARK, SHADOW_MARK } from '../../../html/flattened.js';
import { mayTake } from '../../../spider/may-take.js';
import type { ResolvedRoute } from '../../../spider/spider.js';
import { getOrCreate } from '../../../util/maps.js';
import type { Tab } from '../tab.js';
import { unlessNavigated } from '../work/page-work.js';

const takesMarkdown = new WeakMap<object, boolean>();

/** Adds what style sheets hide to a tab's HTML. That costs a styling of the page, so only `markdown()` gets it. */
export async function markStyledAway(html: string, tab: Tab, { handle }: ResolvedRoute): Promise<string> {
  if (!getOrCreate(takesMarkdown, handle, () => mayTake(handle, ['markdown']))) return html;
  const mark = styledAwayMark((await unlessNavigated(tab.call(listStyledAway))) ?? []);
  const pageEnd = html.includes(LIGHT_MARK)
    ? html.indexOf(LIGHT_MARK)
    : html.length - (hasShadowRoots(html) ? SHADOW_MARK.length : 0);
  return html.slice(0, pageEnd) + mark + html.slice(pageEnd);
}

/** Runs in the page. A signature that a shown element also has is left out, so that no shown text is lost. */
function listStyledAway(): string[] {
  const [hidden, shown] = [new Set<string>(), new Set<string>()];
  const pending: Element[] = document.body ? [document.body] : [];
  for (let parent = pending.pop(); parent; parent = pending.pop()) {
    for (const element of parent.children) {
      if (/^(script|style|link|meta|template|noscript|svg|input)$/.test(element.localName)) continue;
      const parts = [parent, element].map(
        (each) => `${each.localName}#${each.getAttribute('id') ?? ''}.${each.getAttribute('class') ?? ''}`,
      );
      const signature = parts.join('/').replace(/[\s>]/g, '.');
      if (getComputedStyle(element).display !== 'none') {
        shown.add(signature);
        pending.push(element);
      } else if (!element.matches('[hidden], [style*="none"]')) hidden.add(signature);
    }
  }
  return [...hidden].filter((signature) => !shown.has(signature));
}
