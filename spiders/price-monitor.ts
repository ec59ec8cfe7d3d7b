// Watches the prices of a shop: what was added, changed or removed, and whether the shop's design has broken the spider.
//   crawl-cluster submit spiders/price-monitor.ts -p start=https://shop.example/list/1 --every 1d
// -p mysql=yes writes to MYSQL_URL, and -p hook=URL posts events that are signed with HOOK_SECRET.
import { defineSpider, mysql, secret, webhook } from 'crawl-cluster';

export default defineSpider(({ params }) => ({
  name: 'price-monitor',
  mode: 'static',
  startUrls: params.start ? [params.start] : undefined,
  revisitAfter: '1d',
  itemKey: ['sku'],
  changes: { ignore: ['scrapedAt'] },
  checks: { maxFailedShare: 0.2, filled: { sku: 1, price: 0.7 }, hold: true },
  archive: params.archive ?? './archive',
  notify: params.hook ? [webhook({ url: params.hook, secret: secret('HOOK_SECRET') })] : [],
  sinks: params.mysql
    ? [
        mysql({ url: secret('MYSQL_URL'), table: 'prices', key: 'sku', changeColumns: true }),
        mysql({ url: secret('MYSQL_URL'), table: 'price_changes', changes: true }),
      ]
    : [],
  routes: {
    list: {
      match: '/list/*',
      list: true,
      handle({ follow }) {
        follow('a.product');
        follow('a.next');
      },
    },
    product: {
      match: '/item/*',
      handle({ $, emit }) {
        // A product that is sold out has no price.
        const price = /\d+(\.\d+)?/.exec($('.price').text().replaceAll(',', ''))?.[0];
        emit({
          sku: $('.sku').text(),
          title: $('h1').text(),
          price: price ? Number(price) : null,
          scrapedAt: new Date(),
        });
      },
    },
  },
}));
