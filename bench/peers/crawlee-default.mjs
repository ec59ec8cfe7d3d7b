// Crawlee as it comes, scaling by itself, and told exactly what to wait for. Prints the items.
//   node crawlee-default.mjs CHROMIUM START_URL [incognito]
import { Configuration, log, PlaywrightCrawler } from 'crawlee';

const [browser, start, incognito] = process.argv.slice(2);
const args = ['--disable-background-networking', '--disable-quic', '--blink-settings=imagesEnabled=false'];

log.setLevel(log.LEVELS.ERROR);
await new PlaywrightCrawler(
  {
    launchContext: {
      useIncognitoPages: Boolean(incognito),
      launchOptions: { executablePath: browser || undefined, args },
    },
    async requestHandler({ page, request, enqueueLinks, parseWithCheerio }) {
      const isItem = request.url.includes('/item/');
      await page.waitForSelector(isItem ? 'span.sku:not(:empty)' : 'a.product', { state: 'attached' });
      if (!isItem) return void (await enqueueLinks({ selector: 'a.product, a.next' }));
      const $ = await parseWithCheerio();
      console.log(
        JSON.stringify({ title: $('h1.title').text(), price: $('span.price').text(), sku: $('span.sku').text() }),
      );
    },
  },
  new Configuration({ persistStorage: false }),
).run([start]);
