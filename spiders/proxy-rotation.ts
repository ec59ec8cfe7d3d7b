// Crawls fixtures/shop.mjs through a list of proxies, another for each request:
//   --param start=http://127.0.0.1:PORT/static/list/1 --param proxies=http://host:3128,socks5://host:1080
import { defineSpider } from 'crawl-cluster';

export default defineSpider(({ params }) => ({
  name: 'proxy-rotation',
  mode: 'static',
  startUrls: [`${params.start}`],
  proxy: `${params.proxies}`.split(','),
  userAgent: [
    'Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36',
    'Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0',
  ],
  banned: ({ response, $ }) => response.status === 403 || $('#captcha').length > 0,
  routes: {
    list: { match: '/static/list/*', list: true, handle: ({ follow }) => follow('a.product, a.next') },
    item: {
      match: '/static/item/*',
      handle: ({ $, request, emit }) => emit({ url: request.url, title: $('h1.title').text() }),
    },
  },
}));
