import type { Warning } from '../../frontier/review.js';
import { redacted } from '../../util/redaction.js';
import type { Ratio } from './baseline.js';
import { type Examples, type ExampleValue, LINK_TYPE } from './examples.js';
import { type Measure, newMisses, toShare } from './measures.js';
import type { RouteTally } from './tally.js';

const MAX_NAMED = 3;
const MAX_EXAMPLE_LENGTH = 60;

export const percent = (share: number): string => `${Number((100 * share).toPrecision(3))}%`;

/** Where a lost value has been found on pages that had it before. */
export interface Relocation {
  selector: string;
  attribute: string;
  /** On how many pages it was found there, of those whose earlier value is known. */
  pages: Ratio;
}

/** Puts what went wrong on one route into words, with the selectors that are to blame and those that would fix it. */
export class Explainer {
  constructor(
    private readonly tally: RouteTally,
    private readonly measures: Measure[],
    private readonly examples: Examples,
  ) {}

  explain({ kind, subjects: [first = '', field = ''], now, usual = now }: Measure): Warning {
    const { route } = this.tally;
    const [hits, total] = now;
    const lost = `${total - hits} of ${total}`;
    const before = percent(toShare(usual));
    if (kind === 'links') {
      const what = `route "${route}" gave no link to route "${first}" on ${lost} pages, and did on ${before} before`;
      return { check: 'noLinks', route, message: sentence(what, this.causes(LINK_TYPE, first, now)) };
    }
    if (kind === 'gave') {
      const what = `route "${route}" gave no ${nameItems(first)}s on ${lost} pages, and did on ${before} before`;
      return { check: 'noItems', route, message: sentence(what, this.#causesForPage(first, now)) };
    }
    const where = `${nameItems(first)}s of route "${route}"`;
    const example = this.#commonestValue(first, field);
    const what = {
      filled: `is empty in ${lost} ${where}, and was filled in ${before} before`,
      numeric: `has no number but 0 in ${lost} ${where}${example ? `, such as ${example}` : ''}, and had one in ${before} before`,
    }[kind as string];
    const message = `"${field}" ${what ?? `is ${example ?? 'the same'} in all ${where}, and used to vary`}`;
    const check = kind === 'filled' ? 'emptyField' : 'placeholder';
    return { check, route, field, message: sentence(message, this.causes(first, field, now)) };
  }

  /** For a field that is still filled, but with something else than before. */
  explainMove(type: string, field: string, { pages: [moved, compared] }: Relocation): Warning {
    const { route } = this.tally;
    const [where, causes] = [
      `on ${moved} of the ${compared} pages that were compared`,
      this.causes(type, field, [0, 1]),
    ];
    if (type === LINK_TYPE)
      return {
        check: 'noLinks',
        route,
        message: sentence(`route "${route}" has lost its link to route "${field}" ${where}`, causes),
      };
    const what = `"${field}" of route "${route}" has lost its value ${where}`;
    return { check: 'movedField', route, field, message: sentence(what, causes) };
  }

  findRelocation(type: string, field: string): Relocation | undefined {
    const [best] = this.tally.rows('moved', type, field);
    const [, , selector = '', attribute = ''] = best?.subjects ?? [];
    return best && { selector, attribute, pages: [best.count, this.tally.get('sampled', type, field)] };
  }

  /** Such as: ".price" matches nothing on 40 of 40 pages; ".cost" holds what it held in run 3. */
  causes(type: string, field: string, now: Ratio): string[] {
    const earlier = this.#values('kept', type, field);
    const sources = new Set(earlier.flatMap(({ source }) => source ?? []));
    const missed = newMisses(this.measures, 1 - toShare(now));
    const own = this.measures.filter(
      (measure) => sources.has(measure.subjects[0] ?? '') && newMisses([measure], 0).length,
    );
    const blamed = own.length || sources.size ? own : missed;
    const relocation = this.findRelocation(type, field);
    if (!relocation || toShare(relocation.pages) < (1 - toShare(now)) / 3)
      return (blamed.length ? blamed : missed).slice(0, MAX_NAMED).map(describeMiss);
    const { attribute, selector } = relocation;
    const place = attribute ? `the ${attribute} of "${selector}"` : `"${selector}"`;
    const [source] = sources;
    const subject = blamed.length === 1 ? 'it' : `"${source ?? field}"`;
    const run = Math.max(...earlier.map((value) => value.run));
    return [...blamed.slice(0, MAX_NAMED).map(describeMiss), `${place} holds what ${subject} held in run ${run}`];
  }

  /** A page that gives no item has lost every field, and those that have moved are the likely cause. */
  #causesForPage(type: string, now: Ratio): string[] {
    const fields = new Set(this.tally.rows('moved', type).map(({ subjects }) => subjects[1] ?? ''));
    const relocated = [...fields].slice(0, MAX_NAMED).flatMap((field) => this.causes(type, field, now));
    const missed = newMisses(this.measures, 1 - toShare(now)).slice(0, MAX_NAMED);
    return [...missed.map(describeMiss).filter((miss) => !relocated.includes(miss)), ...relocated];
  }

  /** Among this run's examples. */
  #commonestValue(type: string, field: string): string | undefined {
    const values = this.#values('taken', type, field).map(({ value }) => value);
    const times = (value: unknown): number => values.filter((other) => other === value).length;
    const [value] = values.toSorted((a, b) => times(b) - times(a));
    if (typeof value !== 'string') return value?.toString();
    return JSON.stringify(redacted(value).slice(0, MAX_EXAMPLE_LENGTH));
  }

  #values(which: 'kept' | 'taken', type: string, field: string): (ExampleValue & { run: number })[] {
    return [...this.examples[which].values()].flatMap(({ run, values }) =>
      values.filter((value) => value.type === type && value.field === field).map((value) => ({ ...value, run })),
    );
  }
}

export function sentence(what: string, causes: string[]): string {
  return causes.length ? `${what}: ${causes.join('; ')}` : what;
}

const nameItems = (type: string): string => (type === 'item' ? type : `"${type}" item`);

function describeMiss({ subjects: [selector], now: [pages, total] }: Measure): string {
  return `"${selector}" matches nothing on ${pages} of ${total} pages`;
}
