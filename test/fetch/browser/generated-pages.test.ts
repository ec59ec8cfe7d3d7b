import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type Fault, finalState, NOISE, type Plan, REACHES, STEPS } from '../../../fixtures/late/site.js';
import { PATIENT, sharedFleet } from '../../support/fleet.js';
import { FULL, SEED } from '../../support/size.js';
import { after, lateSpider, serveLateSite } from './late-sites.js';

const PAGES = FULL ? 40 : 10;
const LIMIT_MS = 900_000;
const CAUSES = { reset: /ERR_/, silence: /did not answer/ };

/** `early` gives the route a `waitFor` that matches at once. */
type Route = Plan & { early?: boolean };

const fleet = sharedFleet({ workerArgs: [...PATIENT, '--tabs', '8'] });
let crawls = 0;

/** What a late script draws may come from any earlier answer, so the page fails rather than go without one. */
const mayBeBlamed = ({ fault, fields }: Route) =>
  fault?.times === 'always' && fields.some(({ steps }) => steps.some(({ kind }) => /^(import|script)$/.test(kind)));

/** Crawls the routes at once. Each page must give its final state once, or if it has none, fail and name the call. */
async function expectFinalStates(routes: Route[]) {
  const sites = await Promise.all(
    routes.map(async (route) => ({ ...(await serveLateSite(route)), settings: route.early ? "waitFor: 'h1'," : '' })),
  );
  const id = await fleet.submit(lateSpider(`generated-${crawls++}`, sites));
  await fleet.client.wait(id);
  const [items, failures] = await Promise.all([fleet.items(id), fleet.failed(id)]);
  const outcomes = (url: string) => [
    ...items.filter((item) => item.url === url).map(({ fields }) => fields),
    ...failures.filter((failure) => failure.url === url).map(({ error }) => error),
  ];
  for (const [index, route] of routes.entries()) {
    const urls = sites[index].pages();
    const cause = CAUSES[route.fault?.answer] ?? new RegExp(`\\b${route.fault?.answer}\\b`);
    const failure = expect.toSatisfy((error) => /\/faulty\//.test(error) && cause.test(error), `naming ${cause}`);
    const expected = (page: number) => {
      const state = finalState(route, page);
      return state && page === route.odd && mayBeBlamed(route)
        ? expect.toBeOneOf([state, failure])
        : (state ?? failure);
    };
    expect.soft(urls.map(outcomes), JSON.stringify(route)).toEqual(urls.map((_, page) => [expected(page)]));
  }
}

/** A page that shows nothing while a call stays unanswered can't be told from one that needs that call, so it fails. */
const isDecidable = (route: Route) =>
  finalState(route, route.odd + 1)?.join('') !== '' ||
  !route.noise.some((kind) => /^(longPoll|silentTracker)$/.test(kind));

/** The short form has short delays, and no call that must be waited for until the time is up. */
function generateRoutes(count: number): Route[] {
  const step = fc.constantFrom(...STEPS).chain((kind) => {
    const longest = kind === 'timer' ? 2000 : 600;
    return fc.record({ kind: fc.constant(kind), ms: fc.integer({ min: 0, max: FULL ? longest : longest / 8 }) });
  });
  const field = fc.record({
    steps: fc.array(step, { minLength: 1, maxLength: 3 }),
    reach: fc.constantFrom(...REACHES),
    initial: fc.constantFrom('', 'in stock'),
  });
  const fault = fc.record<Fault>({
    needed: fc.boolean(),
    answer: fc.constantFrom(500, 503, 429, 'reset', ...(FULL ? ['silence' as const] : [])),
    times: fc.constantFrom('once', 'always'),
    on: fc.constant('odd'),
  });
  const route = fc.record({
    pages: fc.constant(PAGES),
    odd: fc.integer({ min: 0, max: PAGES - 1 }),
    fields: fc.array(field, { minLength: 1, maxLength: 3 }),
    noise: fc.subarray(NOISE, { maxLength: 4 }),
    fault: fc.option(fault, { nil: undefined, freq: 2 }),
    early: fc.boolean(),
  });
  return fc.sample(route.filter(isDecidable), { seed: SEED, numRuns: count, unbiased: true });
}

const chain = (reach, ...kinds: string[]) => ({ ...after('', reach), steps: kinds.map((kind) => ({ kind, ms: 50 })) });

const ROUTES_A_CRAWL = 3;
const CRAWLS = FULL ? 10 : 1;
const generated = generateRoutes(CRAWLS * ROUTES_A_CRAWL);

test.for(Array.from({ length: CRAWLS }, (_, crawl) => crawl))(
  'every generated page gives its final state, or fails with the cause (crawl %i)',
  { timeout: LIMIT_MS },
  (crawl) => expectFinalStates(generated.slice(crawl * ROUTES_A_CRAWL, (crawl + 1) * ROUTES_A_CRAWL)),
);

test('a script that waits for the pointer a second time gets its move', () =>
  expectFinalStates([{ pages: 6, odd: 4, fields: [chain('oddHasIt', 'pointer', 'graphql', 'pointer')] }]));

test('a call that fails is not blamed for what a move of the pointer brings', () => {
  const fault: Fault = { needed: false, answer: 'reset', times: 'always', on: 'odd' };
  return expectFinalStates([{ pages: 12, odd: 11, fields: [chain('every', 'pointer')], fault }]);
});

// Chance may leave out any one kind, so the full run also takes each alone.
if (FULL)
  describe('each kind alone', { timeout: LIMIT_MS }, () => {
    const route = (plan: Partial<Plan>): Route => ({ pages: PAGES, odd: PAGES - 3, fields: [], ...plan });

    test.for(STEPS)('a value that comes after the step %s is read, on every page or on one in forty', (kind) =>
      expectFinalStates(REACHES.map((reach) => route({ fields: [after(kind, reach)] }))),
    );

    test.for(NOISE)('the noise %s fails no page, and hides no work', (kind) =>
      expectFinalStates([route({ noise: [kind], fields: [after('graphql'), after('timer', 'oddHasIt', 1500)] })]),
    );

    test.for([500, 429, 'reset', 'silence'] as const)(
      'a call that ends in %s fails only pages that need it',
      (answer) =>
        expectFinalStates(
          [true, false].flatMap((needed) => [
            route({ fields: [after('fetch')], fault: { needed, answer, times: 'once', on: 'odd' } }),
            route({ fields: [after('fetch')], fault: { needed, answer, times: 'always', on: 'odd' } }),
            route({ fields: [after('fetch')], fault: { needed, answer, times: 'always', on: 'every' }, pages: 3 }),
          ]),
        ),
    );
  });
