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
