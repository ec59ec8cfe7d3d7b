import { type Field, startLateSite } from '../../../fixtures/late/site.js';
import { spiderFile } from '../../support/files.js';
import { forThisTest } from '../../support/sites.js';

export const serveLateSite = forThisTest(startLateSite);

/** A field that takes one step. It shows a value meanwhile, so nothing marks it as unfinished. */
export const after = (kind: string, reach: Field['reach'] = 'every', ms = 300): Field => ({
  steps: [{ kind, ms }],
  reach,
  initial: 'in stock',
});

/** A spider with a route for each site. `settings` are source text, for that route. */
export function lateSpider(name: string, sites: { url: string; pages(): string[]; settings?: string }[]): string {
  const routes = sites.map(
    ({ url, settings = '' }, index) => `site${index}: {
      match: (url) => url.origin === '${url}', ${settings}
      handle: ({ request, $, emit }) => emit({ url: request.url, fields: $('p').toArray().map((p) => $(p).text()) }),
    }`,
  );
  const startUrls = sites.flatMap((site) => site.pages());
  return spiderFile(`{ name: '${name}', startUrls: ${JSON.stringify(startUrls)}, routes: { ${routes} } }`);
}
