import { readFile } from 'node:fs/promises';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { Logger } from 'pino';
import { unsealRequest } from '../../engine/stored-request.js';
import type { BrowserSource } from '../../fetch/browser/launch/providers.js';
import { bundleSpider } from '../../spider/bundle.js';
import { loadSpider } from '../../spider/load.js';
import { secretOrPlaceholder } from '../../spider/secret.js';
import type { Spider } from '../../spider/spider.js';
import { type GoodPage, readGoodPages } from '../../store/good-pages.js';
import type { TaskKv } from '../../store/task-kv.js';
import { InputError, readMessage } from '../../util/errors.js';
import { PageLoader } from '../explore/loader.js';
import { literal as toSource } from '../new/source-text.js';
import { loadForFetching, type SpiderFile } from '../unset-secrets.js';
import { checkItems } from './check-items.js';
import { type Doubt, isProved, type Place, type Proof } from './evidence.js';
import { findLiterals, type SpiderLiteral } from './literals.js';
import { repairNextButton } from './next-button.js';
import { type Finding, relearn } from './relearn.js';

export interface Change extends Pick<Proof, 'right' | 'of'> {
  line: number;
  /** A field's name, or the selector and how it is used. */
  what: string;
  /** As source text. */
  from: string;
  to: string;
}

export interface Repair {
  /** How many pages were fetched and compared. */
  pages: number;
  changes: Change[];
  unproved: Doubt[];
  /** A unified diff, which is empty if nothing is to change. */
  diff: string;
  source: string;
}

/** Fetches the pages whose last good values are in `kv`, and learns again what no longer gives them. It writes nothing. */
export async function repairSpider(
  given: SpiderFile,
  kv: TaskKv,
  browser: BrowserSource,
  log: Logger,
): Promise<Repair> {
  const spider = await loadForFetching(given, log);
  const before = await readFile(given.file, 'utf8');
  const routes = [...spider.routes.keys()];
  const kept = await Promise.all(routes.map(async (route) => ({ route, good: await readGoodPages(kv, route) })));
  if (!kept.some(({ good }) => good.length))
    throw new InputError(
      `no run of "${spider.name}" has left good values to learn from; they are kept when a run ends well, so fix this one with "crawl-cluster inspect"`,
    );
  const literals = findLiterals(before, routes);
  const loader = new PageLoader({ ...browser, spider, log });
  try {
    const visits = await Promise.all(kept.map(({ route, good }) => visitRoute(spider, loader, route, good)));
    const pages = visits.flatMap(({ pages }) => pages);
    const findings = relearn(literals, pages);
    for (const literal of literals)
      if (literal.kind === 'next')
        findings.push(
          await repairNextButton(literal, pages, ({ loaded, route, meta }, options) =>
            loader.load(loaded.requestedUrl, { route, meta, ...options }),
          ),
        );
    const source = applyFixes(before, findings);
    const changes = findings.flatMap(({ literal, fix }) => {
      if (!fix) return [];
      const [from, { right, of }] = [before.slice(literal.start, literal.end), fix.proof];
      return { line: literal.line, what: describe(literal), from, to: toSource(fix.value), right, of };
    });
    const api = { ...given.api, secret: secretOrPlaceholder };
    const repaired = await loadSpider(await bundleSpider(given.file, source), given.params, api);
    const doubts = listDoubts(literals, findings);
    const lost = (await checkItems(repaired, pages)).filter(({ what }) => !doubts.some((each) => each.what === what));
    return {
      pages: pages.length,
      changes: changes.sort((a, b) => a.line - b.line),
      unproved: [...visits.flatMap(({ doubt }) => doubt ?? []), ...doubts, ...lost],
      diff: changes.length ? toDiff(given.file, before, source) : '',
      source,
    };
  } finally {
    await loader.close();
  }
}

const toDiff = (file: string, before: string, after: string): string =>
  createTwoFilesPatch(file, file, before, after, undefined, undefined, {
    context: 2,
    headerOptions: FILE_HEADERS_ONLY,
  });

/** A page that has gone meanwhile is left out. */
async function visitRoute(spider: Spider, loader: PageLoader, route: string, good: GoodPage[]) {
  const { locale } = spider.settings;
  const visits = await Promise.allSettled(
    good.map(async ({ request, reads, items }): Promise<Place> => {
      const { url, meta } = unsealRequest(request, spider.secrets);
      const loaded = await loader.load(url, { route, meta });
      const base = URL.parse(loaded.$('base[href]').attr('href') ?? '', loaded.url)?.href ?? loaded.url;
      return { route, meta, loaded, root: loaded.root, page: { root: loaded.root, url: base, locale }, reads, items };
    }),
  );
  const pages = visits.flatMap((visit) => (visit.status === 'fulfilled' ? visit.value : []));
  const [failure] = pages.length ? [] : visits.filter((visit) => visit.status === 'rejected');
  const why = failure && `none of its ${good.length} pages could be fetched: ${readMessage(failure.reason)}`;
  return { pages, doubt: why === undefined ? undefined : { what: `route "${route}"`, why } };
}

function applyFixes(source: string, findings: Finding[]): string {
  return findings
    .toSorted((a, b) => b.literal.start - a.literal.start)
    .reduce(
      (text, { literal: { start, end }, fix }) =>
        fix ? text.slice(0, start) + toSource(fix.value) + text.slice(end) : text,
      source,
    );
}

function describe(literal: SpiderLiteral): string {
  if (literal.kind === 'field') return `"${literal.name}"`;
  const selector = toSource(literal.selector);
  return {
    search: selector,
    follow: `follow(${selector})`,
    waitFor: `waitFor ${selector}`,
    next: `paginate.next ${selector}`,
  }[literal.kind];
}

function listDoubts(literals: SpiderLiteral[], findings: Finding[]): Doubt[] {
  const hasChanged = findings.some(({ fix }) => fix);
  return literals.flatMap((literal) => {
    const { proof, fix } = findings.find((each) => each.literal === literal) ?? {};
    if (fix || (proof && isProved(proof))) return [];
    const about = { line: literal.line, what: describe(literal) };
    if (proof?.of) return { ...about, why: explain(proof) };
    // A field with no selector of its own has nothing that could break.
    const isSearch = literal.kind !== 'field' || literal.rule.css || literal.rule.after;
    return hasChanged && isSearch ? { ...about, why: 'no page that could be compared had a value for it' } : [];
  });
}

function explain({ right, of, empty }: Proof): string {
  return empty * 2 > of
    ? `it finds nothing in ${empty} of ${of} places, and no selector gives what it gave`
    : `it gives what it gave in only ${right} of ${of} places, and no other selector does; the values may have changed`;
}
