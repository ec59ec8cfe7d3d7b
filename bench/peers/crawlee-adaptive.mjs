// Crawlee's adaptive crawler on an app: node crawlee-adaptive.mjs CHROMIUM START_URL ['PROXY PROXY…']. Prints the items.
import { AdaptivePlaywrightCrawler, Configuration, log, ProxyConfiguration } from 'crawlee';

const [browser, start, proxies] = process.argv.slice(2);

log.setLevel(log.LEVELS.ERROR);
const crawler = new AdaptivePlaywrightCrawler(
  {
    minConcurrency: 4,
    maxConcurrency: 4,
    launchContext: {
      launchOptions: {
        executablePath: browser || undefined,
        args: ['--disable-background-networking', '--disable-quic'],
        ignoreHTTPSErrors: start.startsWith('https:'),
      },
    },
    browserPoolOptions: { useFingerprints: false, retireBrowserAfterPageCount: 1000 },
    proxyConfiguration: proxies && new ProxyConfiguration({ proxyUrls: proxies.split(' ') }),
    async requestHandler({ request, parseWithCheerio, enqueueLinks, pushData }) {
      const $ = await parseWithCheerio(request.label === 'item' ? 'h1.title' : 'a.product');
      if (request.label === 'item') {
        return pushData({ title: $('h1.title').text(), price: $('span.price').text(), sku: $('span.sku').text() });
      }
      await enqueueLinks({ selector: 'a.product', label: 'item' });
      if ($('a.next').length) await enqueueLinks({ selector: 'a.next' });
    },
  },
  new Configuration({ persistStorage: false }),
);
await crawler.run([start]);
// The handler may run twice for a page, once each way, so only what was stored counts.
for (const item of (await crawler.getData()).items) console.log(JSON.stringify(item));
