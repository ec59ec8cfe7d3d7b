// Crawlee on a static site, with its faster in-memory storage: node crawlee-static.mjs shop|docs SITE. Prints the items.
import { CheerioCrawler, Configuration, log } from 'crawlee';

const [work, site] = process.argv.slice(2);
const print = (item) => console.log(JSON.stringify(item));

async function shop({ $, request, enqueueLinks }) {
  if (request.label === 'item') {
    return print({ title: $('h1.title').text(), price: $('span.price').text(), sku: $('span.sku').text() });
  }
  await enqueueLinks({ selector: 'a.product', label: 'item' });
  await enqueueLinks({ selector: 'a.next' });
}

async function docs({ $, request, enqueueLinks, response }) {
  if (response.statusCode !== 200) return;
  print({ url: request.url, title: $('head > title').text() });
  await enqueueLinks({ regexps: [/\.html(#.*)?$/], strategy: 'same-origin' });
}

log.setLevel(log.LEVELS.ERROR);
await new CheerioCrawler(
  { minConcurrency: 32, maxConcurrency: 32, requestHandler: { shop, docs }[work] },
  new Configuration({ persistStorage: false }),
).run([work === 'shop' ? `${site}/static/list/1` : `${site}/index.html`]);
