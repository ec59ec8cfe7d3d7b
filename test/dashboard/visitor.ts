import { pino } from 'pino';
import type { Browser, BrowserContextOptions } from 'playwright';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launch } from '../support/browser.js';

export const panel = (name: string) => `section[aria-label="${name}"]`;
export const taskRow = (id: number) => `${panel('Tasks')} tr[data-key="${id}"]`;

/** One browser for the tests of a file. The function that it returns opens a page for the current test. */
export function sharedBrowser() {
  let browser: Pick<Browser, 'newContext' | 'close'>;
  beforeAll(async () => {
    browser = await launch(process.env.CRAWL_CLUSTER_BROWSER, pino({ level: 'silent' }));
  });
  afterAll(() => browser.close());

  return async function visit(url: string, options?: BrowserContextOptions) {
    const context = await browser.newContext(options);
    onTestFinished(() => context.close());
    const page = await context.newPage();
    const commands: string[] = [];
    page.on('request', (request) => request.method() === 'POST' && commands.push(new URL(request.url()).pathname));
    // Where the fonts and spacing put white space is of no interest.
    const textOf = async (selector: string) =>
      (await page.locator(selector).allInnerTexts()).join(' ').replace(/\s+/g, ' ');
    const button = (name: string) => page.getByRole('button', { name, exact: true });
    await page.goto(url);
    return {
      page,
      commands,
      textOf,
      button,
      /** Has the page read again now, as it would by itself within two seconds. */
      update: () => page.evaluate(() => document.dispatchEvent(new Event('visibilitychange'))),
      search: (words: string) => page.getByRole('searchbox').fill(words),
      click: (name: string) => button(name).click(),
      follow: (name: string) => page.getByRole('link', { name }).first().click(),
      sees: (selector: string, pattern: RegExp | string) => expect.poll(() => textOf(selector)).toMatch(pattern),
    };
  };
}
