import type { BrowserContext } from './context.js';

/**
 * What each member of a handler's context does with the page. A new member does not compile until it is here.
 * - `dom`: it reads the DOM as the handler last saw it;
 * - `whole`: it reads more than its selectors name;
 * - `tab`: it needs the live page.
 */
const USES: Record<keyof BrowserContext, PageUse[]> = {
  $: ['dom'],
  extract: ['dom'],
  table: ['dom'],
  follow: ['dom'],
  submitForm: ['dom'],
  xpath: ['dom', 'whole'],
  article: ['dom', 'whole'],
  markdown: ['dom', 'whole'],
  structured: ['dom', 'whole'],
  page: ['tab', 'whole'],
  reread: ['tab', 'whole'],
  followClicks: ['tab', 'whole'],
  request: [],
  response: [],
  params: [],
  captured: [],
  emit: [],
  save: [],
  enqueue: [],
  fetch: [],
  submit: [],
  log: [],
  signal: [],
};

type PageUse = 'dom' | 'whole' | 'tab';

/** Whether a handler may use the page in this way. */
export function mayUse(handle: unknown, use: PageUse): boolean {
  const members = Object.entries(USES).flatMap(([member, uses]) => (uses.includes(use) ? member : []));
  return mayTake(handle, members);
}

/** A function's head, if it has at most one parameter, as `async *startUrls({ params })` or `(context)` has. */
const PLAIN_HEAD = /^[\w$\s*]*\(\s*(?:(\{[\w$\s,:{}]*\})|([\w$]+))?\s*\)/;

/**
 * Whether a spider's function may take one of these members from its context. That must be known of a function that
 * has not run, so it goes by the parameter that the function declares, as Playwright's fixtures do. A function that
 * hands its context on, as a wrapper does, may take anything.
 */
export function mayTake(callback: unknown, members: string[]): boolean {
  if (typeof callback !== 'function') return false;
  const source = Function.prototype.toString.call(callback);
  const [head, pattern = '', parameter] = PLAIN_HEAD.exec(source) ?? [];
  if (!head || /\barguments\b|\[native code]/.test(source)) return true;
  if (!parameter) return pattern.split(/[^\w$]+/).some((name) => members.includes(name));
  const words = [...source.slice(head.length).matchAll(/([\w$]+)(?:\.([\w$]+))?/g)];
  return words.some(([, name, member]) => name === parameter && (!member || members.includes(member)));
}
