import type { Page } from 'playwright';

/** A page's and a locator's actions all go through their frame. */
const FRAME_ACTIONS = `click dblclick tap fill type press check uncheck selectOption setInputFiles dispatchEvent
  dragAndDrop goto setContent`.split(/\s+/);
const SCRIPTED_ACTION = /\.(click|submit|requestSubmit|dispatchEvent)\(|\bscroll(To|By|IntoView)\(/;

/** Counts the clicks, keys and navigations that a spider asks of a page. */
export class PageActions {
  count = 0;

  constructor(page: Page) {
    this.#watch(page.mainFrame(), FRAME_ACTIONS);
    this.#watch(page.mainFrame(), ['evaluate', '$eval', '$$eval'], (args) =>
      args.some((arg) => ['function', 'string'].includes(typeof arg) && SCRIPTED_ACTION.test(`${arg}`)),
    );
    this.#watch(page, ['goBack', 'goForward', 'reload']);
    this.#watch(page.mouse, ['click', 'dblclick', 'up', 'wheel']);
    this.#watch(page.keyboard, ['press', 'type', 'insertText']);
  }

  #watch(target: object, names: string[], acts = (_args: unknown[]): boolean => true): void {
    for (const name of names) {
      const original: (...args: unknown[]) => unknown = Reflect.get(target, name);
      Reflect.set(target, name, (...args: unknown[]): unknown => {
        if (acts(args)) this.count++;
        return original.apply(target, args);
      });
    }
  }
}
