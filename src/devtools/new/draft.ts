import type { Element } from 'domhandler';
import { type Example, type Learned, learnFields, type Row } from '../../learn/learn-fields.js';
import { learnSelector } from '../../learn/learn-selector.js';
import { findValue } from '../../learn/occurrences.js';
import { proposeFields, proposeRowFields } from '../../learn/propose/propose-fields.js';
import { InputError, readMessage } from '../../util/errors.js';
import { findWay, type WayOptions } from '../explore/find-way.js';
import { findList } from '../explore/guess-items.js';
import type { LoadedPage, PageLoader } from '../explore/loader.js';
import { listRows } from '../explore/page-content.js';
import type { Plan } from '../explore/plan.js';
import type { ExamplePage } from './examples.js';
import { findRepeatedRows } from './repeated-rows.js';
import { asOnPage, countMissing, inLocale, listValues, neededLocale } from './respelled.js';
import { type Reading, spiderSource } from './spider-source.js';
import { starterSpider } from './templates.js';
import { type Api, type Trial, trySpider } from './trial.js';

const MISSING_SHOWN = 10;

/** A spider that is not written yet. */
export interface Draft {
  source: string;
  /** None if it knows nothing of the site. */
  trials: Trial[];
  /** What its author should know, in whole sentences. */
  notes: string[];
}

export interface Brief {
  name: string;
  start: URL | undefined;
  examples: ExamplePage[];
}

/** With examples it rejects unless it can learn them. With none it always gives a spider. */
export async function draftSpider({ name, start, examples }: Brief, loader: PageLoader, api: Api): Promise<Draft> {
  const startUrl = start?.href ?? (examples[0] && new URL('/', examples[0].url).href);
  const starter = (...notes: string[]): Draft => ({ source: starterSpider(name, start), trials: [], notes });
  if (startUrl === undefined) return starter();
  let plan: Plan;
  try {
    plan = await planCrawl(loader, startUrl, examples);
  } catch (error) {
    if (examples.length) throw error;
    return starter(`This is a general spider, since the site could not be read: ${readMessage(error)}`);
  }
  const others = plan.routes.find(({ hasItems }) => hasItems)?.samples ?? [];
  const given = plan.examples.flatMap((page, at) => {
    const rows = examples[at]?.rows ?? [];
    return rows.length ? { page, rows } : [];
  });
  const { notes, ...reading } = given.length
    ? learn(given, others, plan)
    : propose([...plan.examples, ...others], plan);
  const source = spiderSource(name, plan, reading);
  const trials = await trySpider(source, plan, api);
  const failures = trials.flatMap(({ url, failure }) => (failure ? `It fails on ${url}: ${failure}` : []));
  return { source, trials, notes: [...plan.notes, ...notes, ...failures] };
}

async function planCrawl(loader: PageLoader, startUrl: string, examples: ExamplePage[]): Promise<Plan> {
  const options: WayOptions = {
    examples: examples.map(({ url }) => url),
    hasRows: examples.some(({ rows }) => rows.length > 1) || undefined,
    countMissing: (page, at) => countMissing(page, examples[at]?.rows ?? []),
  };
  const plan = await findWay(loader, startUrl, options);
  if (plan.kind === 'rows') return plan;
  // The start may hold the items itself, as rows that link to nothing.
  const pages = plan.kind === 'site' ? plan.routes.flatMap(({ samples }) => samples) : plan.examples;
  const start = pages.find(({ url, requestedUrl }) => [url, requestedUrl].includes(startUrl));
  if (!start || !isOneOfRows(start, examples[pages.indexOf(start)]?.rows[0])) return plan;
  return findWay(
    loader,
    startUrl,
    examples.length ? { ...options, hasRows: true } : { examples: [startUrl], hasRows: true },
  );
}

/** Whether the page is a list, with all of the example's values in one of its rows. One value may be a detail among others. */
function isOneOfRows(page: LoadedPage, example: Row = {}): boolean {
  const values = listValues(page, [example]);
  const holdsAll = (row: Element): boolean => values.every((value) => findValue(page, value, row).length);
  return values.length !== 1 && findRepeatedRows(page).some(holdsAll);
}

function learn(given: Example[], others: LoadedPage[], { kind }: Plan): Reading & { notes: string[] } {
  const locale = neededLocale(given);
  const examples = given.map(({ page, rows }) => ({
    page: inLocale(page, locale),
    rows: asOnPage(inLocale(page, locale), rows),
  }));
  const { missing, support, unproved, ...reading } = learnFields(
    examples,
    others.map((page) => inLocale(page, locale)),
    kind === 'rows' ? { rows: true } : {},
  );
  if (missing.length) throw new InputError(missingMessage(missing));
  const cells = examples.flatMap(({ rows }) => rows.flatMap(Object.entries));
  const notes = [...new Set(cells.map(([field]) => field))].flatMap((field) => {
    if (Object.hasOwn(reading.fields, field)) {
      const { right = 0, of = 0 } = support[field] ?? {};
      return right < of ? `"${field}" is read as given in only ${right} of ${of} examples; check its selector.` : [];
    }
    const isGiven = cells.some(([name, value]) => name === field && String(value ?? ''));
    if (!isGiven) return `"${field}" is left out, since no example has a value for it.`;
    throw new InputError(
      `no selector reads "${field}" as the examples have it; copy it from the same place on each page, or leave it out`,
    );
  });
  return { locale, ...reading, notes };
}

function missingMessage(missing: Learned['missing']): string {
  const lines = missing.slice(0, MISSING_SHOWN).map(({ field, url, value, nearest }) => {
    const near = nearest === undefined ? '' : `; the nearest text is ${JSON.stringify(nearest)}`;
    return `  ${field}: ${JSON.stringify(value)} is not on ${url}${near}`;
  });
  const more = missing.length > MISSING_SHOWN ? [`  and ${missing.length - MISSING_SHOWN} more`] : [];
  const subject =
    missing.length === 1 ? 'a value is not on its page' : `${missing.length} values are not on their pages`;
  return [`${subject}, so nothing was written; copy what the page shows now`, ...lines, ...more].join('\n');
}

function propose(pages: LoadedPage[], { kind }: Plan): Reading & { notes: string[] } {
  const within = kind === 'rows' ? findRowSelector(pages) : undefined;
  const { url: link, ...fields } = within ? proposeRowFields(pages, within) : proposeFields(pages);
  // An item's `url` is that of its page.
  if (link && within) fields.link ??= link;
  return {
    within,
    fields: Object.keys(fields).length ? fields : { title: 'title' },
    notes: ['The fields are proposals. To choose your own, give --examples FILE.'],
  };
}

function findRowSelector(pages: LoadedPage[]): string | undefined {
  const marked = pages.flatMap((page) => {
    const list = findList(page);
    const repeated = findRepeatedRows(page);
    const elements = repeated.length || !list ? repeated : listRows(list);
    return elements.length ? { page, elements } : [];
  });
  return marked.length ? learnSelector(marked, [], { partial: true }) : undefined;
}
