import { type Element, isTag } from 'domhandler';
import { DomUtils } from 'htmlparser2';
import { foldSpaces } from '../html/content/text.js';
import { byCost, COST, listAddressHooks, listHooks, type Priced, quote, tagHook } from './hooks.js';
import { listAncestors, type PageIndex } from './page-index.js';

const MAX_HOOKS = 5;
const MAX_ANCHORS = 14;
const MAX_CHILD_STEPS = 6;
const MAX_PATHS = 500;
const MAX_LABEL_LENGTH = 40;
const LANDMARK = /^(main|article|header|footer|aside|nav|section|figure|table|thead|tbody|tr|td|ul|ol|li|dl|dd|p|h\d)$/;
const LABEL_TAG = /^(th|dt|label|legend|caption|summary|h[2-6]|b|strong)$/;

const join = (outer: Priced, combinator: string, inner: Priced): Priced => ({
  css: outer.css + combinator + inner.css,
  cost: outer.cost + inner.cost + (combinator === ' > ' ? 0.1 : 0),
});

/** The short selectors that match an element, whatever else they match. Best first. */
export function listPaths(index: PageIndex, element: Element): Priced[] {
  const ancestors = listAncestors(element, index.root).filter(({ name }) => name !== 'html');
  const isPage = !isTag(index.root);
  const tag = tagHook(element);
  const own = listSteps(element);
  const placed = listPositions(element);
  // On a whole page, `b` alone is right only by luck.
  const paths = [...own, ...placed].map((step) =>
    isPage && tag.cost > 1.4 && (step.css === tag.css || placed.includes(step))
      ? { ...step, cost: step.cost + 2.5 }
      : step,
  );
  paths.push(...listLabelled(element), ...listAfterSibling(element));

  const ends = [...new Set([...own.slice(0, 4), ...own.filter(({ css }) => css === tag.css), ...placed])];
  const anchors = ancestors.flatMap((ancestor, height) =>
    listAnchors(ancestor, height).map((step) => ({ ...step, cost: step.cost + height * 0.04, height })),
  );
  const best = anchors.filter((anchor, at) => anchor.height < 2 || (at < 60 && anchor.cost < COST.generated));
  const chosen = best.sort((a, b) => a.cost + a.height * 0.3 - b.cost - b.height * 0.3).slice(0, MAX_ANCHORS * 2);
  for (const anchor of chosen)
    for (const end of ends) {
      paths.push(join(anchor, ' ', end));
      if (anchor.height === 0) paths.push(join(anchor, ' > ', end));
    }
  for (const inner of chosen.slice(0, 5))
    for (const outer of chosen.filter(({ height }) => height > inner.height).slice(0, 5))
      for (const end of [own[0] ?? tag, ...placed.slice(0, 1)]) paths.push(join(join(outer, ' ', inner), ' ', end));

  const chains = listChains(element, ancestors, !isPage);
  const unique = new Map([...paths, ...chains].sort((a, b) => byCost(b, a)).map((path) => [path.css, path]));
  // The long chains are dear, but they are all that a page with no names has.
  return [...unique.values()].sort(byCost).filter((path, place) => place < MAX_PATHS || chains.includes(path));
}

/** The ways to name an element by itself. */
function listSteps(element: Element): Priced[] {
  const tag = tagHook(element);
  const hooks = listHooks(element).slice(0, MAX_HOOKS);
  const tagged = hooks.map(({ css, cost }) => ({ css: tag.css + css, cost: cost + 0.3 }));
  const pairs = hooks.flatMap((one, at) =>
    hooks.slice(at + 1, 4).map((other) => ({ css: one.css + other.css, cost: other.cost + 0.5 })),
  );
  const plain = element.name === 'meta' ? tagged : [...hooks, ...tagged];
  return [tag, ...plain, ...pairs, ...listAddressHooks(element)].sort(byCost);
}

/** The ways to name an ancestor. */
function listAnchors(ancestor: Element, height: number): Priced[] {
  const named = listHooks(ancestor).slice(0, height < 3 ? 3 : 2);
  const landmark = LANDMARK.test(ancestor.name) ? [tagHook(ancestor)] : [];
  return [...named, ...landmark, ...(height < 5 ? listLabelled(ancestor) : [])];
}

function listPositions(element: Element): Priced[] {
  const tag = tagHook(element);
  const siblings = (element.parent?.children ?? []).filter((node) => isTag(node) && node.name === element.name);
  const place = siblings.indexOf(element) + 1;
  const tests = [place === 1 ? ':first-of-type' : `:nth-of-type(${place})`];
  if (place === siblings.length && place > 1) tests.push(':last-of-type');
  return tests.map((test, at) => ({
    css: tag.css + test,
    cost: 1 + COST.position + Math.min(place - 1, 8) * 0.05 + at * 0.1,
  }));
}

/** Child by child from an ancestor that has a name, with positions where they are needed. */
function listChains(element: Element, ancestors: Element[], inRow: boolean): Priced[] {
  const chains: Priced[] = [];
  const stepsOf = (node: Element): Priced[] => {
    // A descendant outlasts a new wrapper, so a child must not be cheaper.
    const tag = node === element ? tagHook(node) : { ...tagHook(node), cost: 0.7 };
    const hasTwin = node.parent?.children.some((other) => other !== node && isTag(other) && other.name === node.name);
    const [hook] = listHooks(node);
    const named = hook && hook.cost < COST.position ? [hook] : [];
    return [...named, tag, ...(hasTwin ? listPositions(node).map((step) => ({ ...step, cost: step.cost - 0.5 })) : [])];
  };
  let tails = stepsOf(element);
  for (const [height, ancestor] of ancestors.entries()) {
    const isTop = height === ancestors.length - 1;
    if (height < MAX_CHILD_STEPS || isTop) {
      const heads = [...listAnchors(ancestor, height), ...(height < 2 ? listAfterSibling(ancestor) : [])];
      if (isTop) heads.push(tagHook(ancestor));
      for (const head of heads) for (const tail of tails) chains.push(join(head, ' > ', tail));
    }
    const longer = stepsOf(ancestor).flatMap((step) => tails.map((tail) => join(step, ' > ', tail)));
    // The cheapest few, and the one that has every position.
    const exact = longer.slice(-1);
    tails = [...new Set([...longer.sort(byCost).slice(0, height < MAX_CHILD_STEPS ? 5 : 0), ...exact])];
    if (height < 2) chains.push(...tails.map((tail) => ({ ...tail, cost: tail.cost + (inRow ? 1 : 3) })));
  }
  if (inRow) chains.push(...tails.map(({ css, cost }) => ({ css: `> ${css}`, cost: cost + 1.2 })));
  return chains;
}

/** By the label that stands before it, or with which it begins. */
function listLabelled(element: Element): Priced[] {
  const tag = tagHook(element).css;
  const paths: Priced[] = [];
  const before = DomUtils.prevElementSibling(element);
  const label = before && readLabel(before);
  if (before && label)
    paths.push({ css: `${tagHook(before).css}:contains(${quote(label.text)}) + ${tag}`, cost: label.cost + 0.4 });
  const first = element.children.find((node) => isTag(node) || foldSpaces(DomUtils.textContent(node)));
  const heading = first && readLabel(first);
  if (!first || !heading || foldSpaces(DomUtils.textContent(element)) === heading.text) return paths;
  const test = `:contains(${quote(heading.text)})`;
  if (/^(li|p|tr)$/.test(tag)) paths.push({ css: tag + test, cost: heading.cost + 0.5 });
  if (isTag(first)) paths.push({ css: `${tag}:has(> ${tagHook(first).css}${test})`, cost: heading.cost + 0.8 });
  return paths;
}

function readLabel(node: Element['children'][number]): { text: string; cost: number } | undefined {
  const text = DomUtils.textContent(node).trim();
  // `:contains` compares the text as it was written.
  if (!isLabelText(text) || text !== foldSpaces(text)) return undefined;
  return { text, cost: priceLabel(text, isTag(node) ? node.name : '') };
}

export const isLabelText = (text: string): boolean => text.length <= MAX_LABEL_LENGTH && /\p{L}/u.test(text);

/** A text that only stands before a value may be the page's own data, such as its title. */
export function priceLabel(text: string, tag: string): number {
  if (/[:：]$/.test(text) || /^(th|dt|label)$/.test(tag)) return 1.3;
  const isLikeData = /\d/.test(text) || /^(a|li)$/.test(tag) || text.split(' ').length > 3;
  return (LABEL_TAG.test(tag) ? 2 : 3) + (isLikeData ? 2 : 0);
}

/** By the name of the element before it. */
function listAfterSibling(element: Element): Priced[] {
  const before = DomUtils.prevElementSibling(element);
  if (!before) return [];
  const heads = [...listHooks(before).slice(0, 2), ...(/^h\d$/.test(before.name) ? [tagHook(before)] : [])];
  return heads.map((head) => join(head, ' + ', { css: tagHook(element).css, cost: 2.2 }));
}

/** A path with a test that shuts out some of the `unwanted` elements that it matches, and none of the `wanted`. */
export function listNarrowed(path: Priced, wanted: Element[], unwanted: Element[]): Priced[] {
  const names = (element: Element): string[] => listHooks(element).map(({ css }) => css);
  const inside = (element: Element): string[] =>
    DomUtils.findAll(() => true, element.children)
      .slice(0, 30)
      .flatMap((inner) => [...names(inner).slice(0, 1), tagHook(inner).css]);
  const around = (element: Element): string[] =>
    listAncestors(element).flatMap((outer) => [...names(outer).slice(0, 2), tagHook(outer).css]);
  const [some, others] = [wanted.slice(0, 30), unwanted.slice(0, 30)];
  const onlyIn = (those: Element[], rest: Element[], list: (element: Element) => string[]): string[] => {
    const barred = new Set(rest.flatMap(list));
    const [first = [], ...more] = those.map(list);
    return [...new Set(first)].filter((css) => !barred.has(css) && more.every((has) => has.includes(css))).slice(0, 2);
  };
  const tests = [
    ...onlyIn(others, some, names).map((css) => `:not(${css})`),
    ...onlyIn(some, others, inside).map((css) => `:has(${css})`),
    ...onlyIn(others, some, around).map((css) => `:not(${css} *)`),
  ];
  // A button or a link is known by its words.
  const [text = '', ...texts] = new Set(some.map((element) => DomUtils.textContent(element).trim()));
  if (!texts.length && some.every(({ name }) => /^(a|button)$/.test(name)) && /^[^\d\n]{1,30}$/.test(text))
    tests.push(`:contains(${quote(text)})`);
  return tests.map((test, at) => ({ css: path.css + test, cost: path.cost + 1.8 + at * 0.1 }));
}
