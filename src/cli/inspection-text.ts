import { isDeepStrictEqual } from 'node:util';
import type { Inspection } from '../devtools/inspect.js';
import type { Miss } from '../devtools/misses.js';
import { fromLabelSelector } from '../html/fields/label.js';
import { stringifyExactly } from '../util/large-integers.js';
import { table } from './terminal.js';

const MAX_ROWS = 5;
const MAX_CALLS = 15;
const MAX_VALUE_LENGTH = 100;

const clipped = (text: string): string =>
  text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : text;
const oneLine = (text: string): string => clipped(text.replace(/\s+/g, ' '));
const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);

/** An inspection for a terminal. What went wrong comes last, where the eye is when the command ends. */
export function inspectionText(inspection: Inspection): string {
  const { url, route, response, plainHttp, inApp, files, submitted, error } = inspection;
  const chosen = route.match === undefined ? 'as named' : `matches ${route.match}`;
  const shadows = route.shadows.length ? `; it comes before ${route.shadows.join(', ')}, which would match too` : '';
  const verdicts = { true: 'would do', false: 'would not do', null: "can't tell" };
  const suitability = (way: Inspection['inApp']): string[] =>
    way ? [`${verdicts[`${way.wouldDo}`]}: ${way.reason}`] : [];
  const sections: Record<string, string[]> = {
    Route: [`${route.name} (${route.mode}), ${chosen}${shadows}`],
    Response: response
      ? [`${response.status} ${response.url === new URL(url).href ? '' : 'redirected to '}${response.url}`]
      : [],
    Items: itemLines(inspection),
    Links: linkLines(inspection),
    Submits: submitted,
    Screens: inspection.paging,
    'API calls': callLines(inspection),
    Banner: inspection.banner
      ? [`the page shows a cookie banner (${inspection.banner}); to decline it, add dismissBanners: true`]
      : [],
    'Plain HTTP': suitability(plainHttp),
    'In the app': suitability(inApp),
    HTML: files.html ? [files.html] : [],
    Screenshot: files.screenshot ? [files.screenshot] : [],
    'No match': inspection.misses.flatMap(missLines),
    Failed: error
      ? [
          error.message,
          ...indented(error.stack?.split('\n') ?? []),
          ...(error.gaveUp ? ['a crawl waits longer; raise --patience if the page is only slow'] : []),
        ]
      : [],
  };
  return table(Object.entries(sections).flatMap(([name, lines]) => lines.map((line, at) => [at ? '' : name, line])));
}

function some(lines: string[], limit = MAX_ROWS): string[] {
  if (lines.length <= limit + 1) return lines;
  return [...lines.slice(0, limit), `and ${lines.length - limit} more, which --json lists`];
}

function shortened(_: string, value: unknown): unknown {
  if (typeof value === 'string') return clipped(value);
  if (!Array.isArray(value) || value.length <= MAX_ROWS + 1) return value;
  return [...value.slice(0, MAX_ROWS), `… ${value.length - MAX_ROWS} more`];
}

function itemLines({ items, emptyFields, invalid, dropped, error }: Inspection): string[] {
  if (error && !items.length) return [];
  const typed = (type: string, text: string): string => (type === 'item' ? text : `${type} ${text}`);
  const remarks = [
    dropped && `the pipeline dropped ${dropped}`,
    error && 'from the page as it stood; a crawl would give none',
  ];
  return [
    [`${items.length}`, ...remarks].filter(Boolean).join(', '),
    ...indented(some(items.map(({ type, item }) => typed(type, stringifyExactly(item, shortened))))),
    ...emptyFields.map(
      ({ type, field, empty, of }) => `empty: ${typed(type, field)}${of > 1 ? `, in ${empty} of ${of}` : ''}`,
    ),
    ...some(invalid.map((reason) => `set aside: ${reason}`)),
  ];
}

function linkLines({ requests, skipped, error }: Inspection): string[] {
  if (error && !requests.length && !skipped.length) return [];
  const links = [
    ...requests.map(({ route, method, url }) => ({
      group: `followed, to route ${route}`,
      line: method ? `${method} ${url}` : url,
    })),
    ...skipped.map(({ reason, url }) => ({ group: `skipped: ${reason}`, line: oneLine(url) })),
  ];
  if (!links.length) return ['0'];
  return [...new Set(links.map(({ group }) => group))].flatMap((group) => {
    const lines = links.filter((link) => link.group === group).map(({ line }) => line);
    return [`${lines.length} ${group}`, ...indented(some(lines, 3))];
  });
}

function callLines({ calls, files }: Inspection): string[] {
  if (!calls.length) return files.screenshot ? ['0'] : [];
  const shown = calls.map(({ method, url, status, body, answer, captured }) =>
    [
      `${method} ${url} (${status ?? 'no answer'}${captured ? ', captured' : ''})`,
      ...indented([...(body ? [`sent ${oneLine(body)}`] : []), ...(answer ? [oneLine(answer)] : [])]),
    ].join('\n'),
  );
  return some(shown, MAX_CALLS).flatMap((call) => call.split('\n'));
}

function missLines(miss: Miss, index: number, all: Miss[]): string[] {
  const { by, selector, at, cause } = miss;
  const label = fromLabelSelector(selector);
  const setting = label === undefined ? by === 'waitFor' && `waitFor: '${selector}'` : `after: '${label}'`;
  const call = setting || `${by === 'page' ? 'page.locator' : by}('${selector}')`;
  return [
    `${call}${at ? ` at ${at}` : ''}`,
    ...indented([...(cause ? [cause] : []), ...adviceOn(miss, all[index - 1])]),
  ];
}

function adviceOn({ alike, suggestions }: Miss, before: Miss | undefined): string[] {
  if (!suggestions.length) return [];
  if (!alike && isDeepStrictEqual(suggestions, before?.suggestions)) return ['nothing has a name like it; see above'];
  const rows = suggestions.map(({ selector, matches, sample }) => [
    selector,
    `${matches} ${matches === 1 ? 'match' : 'matches'}`,
    sample && stringifyExactly(sample),
  ]);
  return [alike ? 'did you mean:' : 'nothing has a name like it; there is:', ...indented(table(rows).split('\n'))];
}
