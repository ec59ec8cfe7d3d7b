// Crawlee on the rendered shop: node crawlee-browser.mjs CHROMIUM SITE [tuned]. Prints the items.
import { Configuration, log, PlaywrightCrawler, playwrightUtils } from 'crawlee';

const [browser, site, tuned] = process.argv.slice(2);
const tuning = {
  browserPoolOptions: { useFingerprints: false, retireBrowserAfterPageCount: 1000 },
  preNavigationHooks: [
    async ({ page }, navigation) => {
      navigation.waitUntil = 'domcontentloaded';
      await playwrightUtils.blockRequests(page, { urlPatterns: ['.svg', '.woff2', '.css'] });
    },
  ],
};
const readItem = () =>
  Object.fromEntries(['title', 'price', 'sku'].map((name) => [name, document.querySelector(`.${name}`).textContent]));

log.setLevel(log.LEVELS.ERROR);
await new PlaywrightCrawler(
  {
    minConcurrency: 4,
    maxConcurrency: 4,
    launchContext: {
      launchOptions: {
        executablePath: browser || undefined,
        args: ['--disable-background-networking', '--disable-quic'],
      },
    },
    ...(tuned ? tuning : {}),
    async requestHandler({ page, request, enqueueLinks }) {
      if (request.label === 'item') {
        await page.waitForSelector('h1.title');
        console.log(JSON.stringify(await page.evaluate(readItem)));
        return;
      }
      await page.waitForSelector('a.product');
      await enqueueLinks({ selector: 'a.product', label: 'item' });
      await enqueueLinks({ selector: 'a.next' });
    },
  },
  new Configuration({ persistStorage: false }),
).run([`${site}/app/list/1`]);
