// Our side of the benchmark. Every setting is at its default but for what the workload is about.
import { type Context, defineSpider } from 'crawl-cluster';

function list({ follow }: Context) {
  follow('a.product');
  follow('a.next');
}

function item({ $, emit }: Context) {
  emit({ title: $('h1.title').text(), price: $('span.price').text(), sku: $('span.sku').text() });
}

function manualPage({ $, response, emit, follow }: Context) {
  emit({ url: response.url, title: $('head > title').text() });
  follow('a');
}

const ROUTES = {
  plainest: { list: { match: '/*/list/*', handle: list }, item: { match: '/*/item/*', handle: item } },
  appAuto: {
    list: { match: '/*/list/*', mode: 'auto', list: true, waitFor: 'a.product', handle: list },
    item: { match: '/*/item/*', mode: 'auto', waitFor: 'h1.title', handle: item },
  },
  rendered: {
    list: { match: '/app/list/*', list: true, waitFor: 'a.product', handle: list },
    item: { match: '/app/item/*', waitFor: 'h1.title', handle: item },
  },
  auto: {
    list: { match: '/app/list/*', list: true, waitFor: 'a.product', handle: list },
    item: {
      match: '/app/item/*',
      mode: 'auto',
      waitFor: 'h1.title',
      capture: /\/api\/item\//,
      handle: ({ captured, emit }: Context) => emit(captured[0].json()),
    },
  },
  static: {
    list: { match: '/static/list/*', mode: 'static', list: true, handle: list },
    item: { match: '/static/item/*', mode: 'static', handle: item },
  },
  docs: { page: { match: (url: URL) => url.pathname.endsWith('.html'), mode: 'static', handle: manualPage } },
} as const;

const agent = (version: number) =>
  `Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/${version}.0.0.0 Safari/537.36`;

export default defineSpider(({ params }) => ({
  name: 'bench',
  startUrls: [params.start],
  // As many as the other crawlers have in flight.
  ...(/^(static|docs)$/.test(params.routes) && { politeness: { concurrency: 32 } }),
  // The benchmark's HTTPS site signs its own certificate.
  verifyTls: !params.start.startsWith('https:'),
  http2: params.http2 !== 'off',
  ...(params.proxies && { proxy: params.proxies.split(' ') }),
  ...(params.userAgents && { userAgent: [153, 154, 155].map(agent) }),
  ...(params.isolate && { isolate: true }),
  ...(params.changes && { itemKey: ['sku'], changes: true }),
  ...(params.archive && { archive: params.archive }),
  routes: ROUTES[params.routes as keyof typeof ROUTES],
}));
