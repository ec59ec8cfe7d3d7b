// Reads the members' area of fixtures/members.ts. Give --param site=URL, and set MEMBERS_PASSWORD on the workers.
import { defineSpider, secret } from 'crawl-cluster';

export default defineSpider(({ params }) => ({
  name: 'members',
  mode: 'static',
  startUrls: [`${params.site}/members`],
  deny: ['/logout'],
  login: {
    url: `${params.site}/login`,
    async perform({ page }) {
      await page.fill('[name=user]', 'ada');
      await page.fill('[name=password]', secret('MEMBERS_PASSWORD'));
      await page.click('button');
    },
    waitFor: '#logout',
    expired: ({ response, $ }) => response.status === 401 || $('form#login').length > 0,
  },
  routes: {
    index: { match: '/members', list: true, handle: ({ follow }) => follow('a') },
    report: { match: '/members/*', handle: ({ $, emit }) => emit({ title: $('h1').text() }) },
  },
}));
