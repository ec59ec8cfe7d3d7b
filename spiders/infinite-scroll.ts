// Reads a feed that loads more as it is scrolled, such as fixtures/feed.ts. Give its URL with --param start=URL.
import { defineSpider } from 'crawl-cluster';

export default defineSpider(({ params }) => ({
  name: 'infinite-scroll',
  startUrls: params.start ? [params.start] : undefined,
  routes: {
    feed: {
      list: true,
      // On a feed with no end, the handler gets what these scrolls loaded.
      interact: ({ scrollToEnd }) => scrollToEnd({ maxScrolls: 30 }),
      handle({ $, emit }) {
        for (const post of $('.post')) emit({ id: Number(post.attribs.id), title: $(post).text() });
      },
    },
  },
}));
