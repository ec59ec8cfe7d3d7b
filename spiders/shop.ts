// Crawls fixtures/shop.mjs: /app in a browser, /static over plain HTTP.
// Push a list page to shop:start_urls, or give one with --param start=URL.
import { type Context, defineSpider } from 'crawl-cluster';

function list({ follow }: Context) {
  follow('a.product');
  follow('a.next');
}

function item({ $, request, emit }: Context) {
  emit({ url: request.url, title: $('h1.title').text(), price: Number($('.price').text()), sku: $('.sku').text() });
}

export default defineSpider(({ params }) => ({
  name: 'shop',
  startUrls: params.start ? [params.start] : undefined,
  routes: {
    list: { match: '/app/list/*', list: true, waitFor: 'a.product', handle: list },
    item: { match: '/app/item/*', waitFor: 'h1.title', handle: item },
    staticList: { match: '/static/list/*', mode: 'static', list: true, handle: list },
    staticItem: { match: '/static/item/*', mode: 'static', handle: item },
  },
}));
