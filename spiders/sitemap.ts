// Crawls the articles that a site's sitemaps list, such as those of fixtures/journal.ts: --param site=URL.
// With --state, or on a rerun, it reads the sitemaps again and fetches only the new articles.
import { defineSpider } from 'crawl-cluster';

export default defineSpider({
  name: 'sitemap',
  mode: 'static',
  sitemaps: ({ params }) => [`${params.site}/robots.txt`],
  hooks: {
    runFinished: ({ log, progress }) => log.info(`${progress.items} new articles`),
  },
  routes: {
    article: {
      match: '/article/*',
      handle({ $, request, emit }) {
        emit({ url: request.url, title: $('h1').text() });
      },
    },
  },
});
