import type { Learned } from '../../learn/learn-fields.js';
import type { Plan, PlannedLink, PlannedRoute } from '../explore/plan.js';
import { block, literal, properties, propertyName } from './source-text.js';

/** How the items are read from a page. */
export type Reading = Pick<Learned, 'within' | 'fields' | 'pageFields' | 'locale'>;

const withCommas = (lines: string[]): string[] => lines.map((line) => `${line},`);

/** The file of a spider that goes the plan's way. */
export function spiderSource(name: string, plan: Plan, reading: Reading): string {
  const mode = plan.routes.every((route) => route.mode === 'static') ? 'static' : undefined;
  const routes = plan.routes.map((route) => {
    const { match, list, paginate } = route;
    const ownMode = !mode && route.mode === 'static' ? route.mode : undefined;
    const settings = properties({ match, mode: ownMode, list: list || undefined, paginate });
    const handler = handlerSource(
      route,
      reading,
      route.follow.some(({ purpose }) => purpose === 'site'),
    );
    return block(`${propertyName(route.name)}: {`, withCommas([...settings, handler]), '}');
  });
  const settings = [
    ...properties({ name, startUrls: plan.startUrls, mode, locale: reading.locale, deny: plan.deny }),
    block('routes: {', withCommas(routes), '}'),
  ];
  return `import { defineSpider } from 'crawl-cluster';

${block('export default defineSpider({', withCommas(settings), '});')}
`;
}

/** A link that looks like a page's may still lead to a file. */
export const SKIP_FILE = "if (!(response.headers['content-type'] ?? 'html').includes('html')) return;";

function handlerSource({ hasItems, follow }: PlannedRoute, reading: Reading, followsAnything: boolean): string {
  const clicks = follow.filter(({ purpose }) => purpose === 'click').length;
  const members = Object.entries({
    $: hasItems && reading.within,
    response: hasItems || followsAnything,
    extract: hasItems,
    emit: hasItems,
    follow: follow.length - clicks,
    followClicks: clicks,
  }).flatMap(([member, isUsed]) => (isUsed ? member : []));
  const body = [
    ...(followsAnything ? [SKIP_FILE] : []),
    ...(hasItems ? itemStatements(reading) : []),
    ...follow.map(followStatement),
  ];
  return block(`${clicks ? 'async ' : ''}handle({ ${members.join(', ')} }) {`, body, '}');
}

function itemStatements({ within, fields, pageFields = [] }: Reading): string[] {
  const linesOf = (areOnPage: boolean): string[] => {
    const own = Object.entries(fields).filter(([name]) => pageFields.includes(name) === areOnPage);
    return withCommas(properties(Object.fromEntries(own)));
  };
  const shared = pageFields.length ? [block('const shared = extract({', linesOf(true), '});')] : [];
  const item = block('const item = extract({', linesOf(false), within ? '}, row);' : '});');
  const emit = `emit({ url: response.url, ${shared.length ? '...shared, ' : ''}...item });`;
  return within ? [...shared, block(`for (const row of $(${literal(within)})) {`, [item, emit], '}')] : [item, emit];
}

function followStatement({ selector, route, purpose }: PlannedLink): string {
  return `${purpose === 'click' ? 'await followClicks' : 'follow'}(${literal(selector)}${route === undefined ? '' : `, ${literal({ route })}`});`;
}
