import type { Page } from 'playwright';
import { getOrCreate } from '../../../util/maps.js';

/** Calls that neither change the page nor wait for it to change. After `waitForEvent`, a dialog may be holding it up. */
const PASSIVE =
  /^(\$\$?$|is[A-Z]|get|inner|textContent|inputValue|all|count|title|content|bounding|aria|screenshot|pdf|elementHandle|jsonValue|dispose|(un)?route|expose|close|set(Extra|Default)|waitFor(Event|Request))/;

/**
 * A page whose actions and waits end only once `afterAction` has. That covers its locators, handles, frames and input
 * devices. It is a proxy, so that the crawler's own calls on the page are not taken for the spider's.
 */
export function followActions(page: Page, afterAction: (action: Promise<unknown>) => Promise<unknown>): Page {
  const proxies = new WeakMap<object, object>();
  const follow = (value: unknown): unknown => {
    if (Array.isArray(value) && value.some(canAct)) return value.map(follow);
    // Programs compare a request's frame with the main one.
    if (!canAct(value) || value === page.mainFrame()) return value;
    return getOrCreate(proxies, value, () => new Proxy(value, { get }));
  };
  const get = (target: object, name: string | symbol): unknown => {
    const member: unknown = Reflect.get(target, name);
    // Playwright reads the private members of a locator or a handle that it is given.
    if (typeof name === 'symbol' || /^(_|constructor$)/.test(name)) return member;
    if (typeof member !== 'function') return follow(member);
    return (...args: unknown[]): unknown => {
      const result: unknown = member.apply(target, args);
      if (!(result instanceof Promise)) return follow(result);
      return (PASSIVE.test(name) ? result : afterAction(result)).then(follow);
    };
  };
  return follow(page) as Page;
}

function canAct(value: unknown): value is object {
  const methods = ['locator', 'evaluate', 'press', 'wheel', 'tap'];
  return typeof value === 'object' && !!value && methods.some((name) => typeof Reflect.get(value, name) === 'function');
}
