// What a page says about its subject for programs: JSON-LD, microdata and Open Graph.
import { extractStructured } from '../../html/content/structured.js';
import type { FieldPage, Value } from '../../html/fields/field.js';

type Thing = Record<string, unknown>;
export type Declared = Record<string, Value | Value[]>;

/** Types that describe the site, and not what the page is about. */
const AROUND = /(WebSite|WebPage|BreadcrumbList|ItemList|SiteNavigationElement|ImageObject|WP\w+)$/;
const PUBLISHER = /(Organization|Person)$/;
/** Their properties are the subject's own. */
const PARTS = /^(offers|aggregateRating|address|priceSpecification|jobLocation)$/;
const SKIPPED = /^(@.*|url|mainEntityOfPage|isPartOf|publisher|potentialAction|reviews?|comment|(best|worst)Rating)$/;
const NAMES: Record<string, string> = {
  name: 'title',
  headline: 'title',
  priceCurrency: 'currency',
  ratingValue: 'rating',
  datePublished: 'published',
  dateModified: 'modified',
  articleBody: 'content',
  articleSection: 'section',
  recipeIngredient: 'ingredients',
  recipeInstructions: 'instructions',
  'og:image': 'image',
  'og:description': 'description',
  'article:published_time': 'published',
  'product:price:amount': 'price',
  'product:price:currency': 'currency',
};

const isThing = (value: unknown): value is Thing => value instanceof Object;
const isValue = (value: unknown): value is Value => typeof value === 'number' || (typeof value === 'string' && !!value);

export const nameProperty = (property: string): string =>
  (Object.hasOwn(NAMES, property) && NAMES[property]) || property;

/** The subject's values, by the names that their fields would have. */
export function readDeclared({ root, url }: FieldPage): Declared {
  const { jsonLd, microdata, openGraph } = extractStructured(root, url, () => {});
  const things = [...jsonLd.flatMap((each) => each['@graph'] ?? each), ...microdata].filter(isThing).map(toThing);
  const own = things.filter((thing) => !AROUND.test(`${thing['@type']}`));
  const subject = own.find((thing) => !PUBLISHER.test(`${thing['@type']}`)) ?? own[0] ?? {};
  const shared = Object.entries(openGraph).filter(([property]) => Object.hasOwn(NAMES, property));
  const declared = new Map<string, Value | Value[]>();
  for (const [property, value] of [...listProperties(subject), ...shared])
    if (!declared.has(nameProperty(property))) declared.set(nameProperty(property), value);
  return Object.fromEntries(declared);
}

/** An item of microdata, in the form of JSON-LD. */
const toThing = (thing: Thing): Thing =>
  isThing(thing.properties) ? { '@type': thing.type, ...thing.properties } : thing;

function listProperties(thing: Thing): [string, Value | Value[]][] {
  return Object.entries(thing).flatMap(([property, given]): [string, Value | Value[]][] => {
    if (SKIPPED.test(property)) return [];
    const entries = [given].flat().map((entry) => (isThing(entry) ? toThing(entry) : entry));
    const [first] = entries;
    if (PARTS.test(property) && isThing(first)) return listProperties(first).filter(([name]) => name !== 'name');
    const values = entries
      .flatMap((entry) => (isThing(entry) ? (entry.text ?? entry.name ?? entry.url) : entry))
      .filter(isValue);
    const [value, another] = values;
    return value === undefined ? [] : [[property, another === undefined || property === 'image' ? value : values]];
  });
}
