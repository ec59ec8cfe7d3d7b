import type { BrowserContext, Page } from 'playwright';

/**
 * Closes each popup that appears only after its opener has gone. Playwright tells no page of it, so no tab would.
 * Such a popup differs from a page that was asked for only in that nobody is waiting for it.
 */
export function closeOrphans(context: BrowserContext): void {
  const asked = new Set<Promise<Page | undefined>>();
  const newPage = context.newPage.bind(context);
  context.newPage = (): Promise<Page> => {
    const opening = newPage();
    const settled = opening.catch(() => undefined).finally(() => asked.delete(settled));
    asked.add(settled);
    return opening;
  };
  context.on('page', async (page) => {
    const [opener, ...opened] = await Promise.all([page.opener(), ...asked]);
    if (!opener && !opened.includes(page)) await page.close().catch(() => {});
  });
}
