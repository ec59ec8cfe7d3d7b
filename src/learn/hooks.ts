import type { Element } from 'domhandler';
import { getOrCreate } from '../util/maps.js';

/** A selector or a piece of one. The more likely a redesign or the next page is to break it, the more it costs. */
export interface Priced {
  css: string;
  cost: number;
}

export const COST = {
  /** An attribute that is there for programs to read. */
  declared: 1,
  name: 1.2,
  /** A name that says what kind of widget it is, or of which only a part is stable. */
  weakName: 2.2,
  position: 2.6,
  /** A class that says how the element looks. */
  style: 3.6,
  generated: 8,
};

const PLAIN_NAME = /^-?[\p{L}_][\p{L}\p{N}_-]*$/u;
const DECLARING_ATTRIBUTE = /^(itemprop|property|name|rel|data-(test[\w-]*|qa|cy|e2e|field|hook|automation-?id))$/;
const DESCRIBING_ATTRIBUTE = /^(role|aria-label|itemtype|slot|type|data-(?!v-)[a-z][a-z-]*)$/;
const FLAG_ATTRIBUTE = /^(datetime|download|data-(?!v-|react|astro)[a-z][a-z-]*)$/;
const PLAIN_VALUE = /^[^"\\\p{Cc}]{1,50}$/u;
/** `Price_amount__3xK9a`, `Price-module__amount--3xK9a` and `_amount_1x9ka_12`: the name that the author gave, and a hash. */
const MODULE_CLASS = /^(.*[a-z]{3}.*?(?:__|--|-sc-))_?([\w-]{5,10})$|^(_[a-z][a-z-]+_)([a-z\d]{5})_\d+$/i;
const GENERATED_PREFIX = /^(css|sc|jsx|svelte|astro|emotion|styled|ng-tns|tss|mui|radix|headlessui)-|^(jss|ember)\d/;
const UTILITY = new RegExp(
  `^-?(${[
    '[mp][trblxyse]?-.+',
    '(min-|max-)?[wh]-.+',
    '(text|font|align|justify|items|self|content|place|object|whitespace|break|list)-(\\d?x[sl]|sm|md|lg|base|left|right|center|start|end|between|bold|semibold|medium|normal|light|muted|white|black|primary|secondary|none|nowrap|middle|top|cover|contain|disc|mono|sans|serif|\\w+-\\d+)',
    '(bg|border|rounded|shadow|ring|gap|space|flex|grid|col|cols|d|z|top|left|right|bottom|inset|order|opacity|overflow|leading|tracking|float|pull|line-clamp|divide|size|aspect|cursor|transition|duration|tw|u|is|has|fa|fw|fs)-.+',
    'flex|grid|block|inline(-.+)?|hidden|relative|absolute|fixed|sticky|border|rounded|shadow|truncate|underline|italic|uppercase|capitalize|grow|shrink(-0)?|group|transition|container|wrapper|inner|row|col|clear(fix)?|left|right|center|bold|small|large|ui',
    'black|white|gr[ae]y|red|green|blue|yellow|orange|purple|muted|basic|compact|tiny|mini|huge',
    'active|selected|current|open|odd|even|first|last|disabled|ng-.+',
  ].join('|')})$`,
);
/** Tags that say what their content is. */
const TELLING_TAG = /^(h[2-6]|main|article|time|address|title|blockquote|figcaption|caption|cite|ins|.+-.+)$/;

// The selector parser counts the parentheses in `:contains`, even between quotes.
export const quote = (text: string): string => `"${text.replace(/["()\\]/g, '\\$&')}"`;

/** Whether a build or a database made the name, so that it differs on the next page or after the next release. */
export function isGenerated(name: string): boolean {
  return GENERATED_PREFIX.test(name) || name.split(/[-_]+/).some(isHash);
}

function isHash(word: string): boolean {
  if (/\d{3}|\d[a-z]+\d|[a-z]\d+[a-z]{2}|^\d+[a-z]{3}/i.test(word)) return true;
  if (word.length < 5) return false;
  // The words of camelCase have three letters or more, and a vowel.
  const scraps = word.split(/(?=[A-Z])|\d/).filter((part) => part.length < 3 || !/[aeiouy]/i.test(part));
  return (
    /[a-z]/.test(word) && (scraps.length >= 3 || (scraps.length === 2 && word.length < 7) || /^[^aeiouy]+$/i.test(word))
  );
}

function priceName(name: string): number {
  if (UTILITY.test(name)) return COST.style;
  if (isGenerated(name)) return COST.generated;
  if (/\d/.test(name) || name.length < 3) return COST.style - 0.4;
  return /^(Mui|ant-|chakra-|mantine-|v-|mat-|el-)/.test(name) ? COST.weakName : COST.name + name.length / 200;
}

function classHooks(name: string): Priced[] {
  if (!PLAIN_NAME.test(name)) return [];
  const [, stem, hash] = (MODULE_CLASS.exec(name) ?? []).filter(Boolean);
  if (!stem || !hash || !(isHash(hash.replace(/[-_]/g, '')) || /^_|-sc-$|^[A-Z][^_]*_[^_]+__$/.test(stem)))
    return [{ css: `.${name}`, cost: priceName(name) }];
  return [{ css: `[class*=${quote(stem)}]`, cost: COST.weakName - 0.5 }];
}

function attributeHooks(name: string, value: string): Priced[] {
  if (name === 'class') return value.split(/\s+/).flatMap(classHooks);
  const isDeclared = DECLARING_ATTRIBUTE.test(name);
  const hooks: Priced[] = [];
  // `post-123` is one of a family.
  const family = (isDeclared || name === 'id') && /^([a-z][a-z_-]{2,}[_-])\d+$/i.exec(value)?.[1];
  if (family) hooks.push({ css: `[${name}^=${quote(family)}]`, cost: COST.weakName });
  if (name === 'id' && PLAIN_NAME.test(value)) hooks.push({ css: `#${value}`, cost: priceName(value) + 0.05 });
  if (PLAIN_VALUE.test(value) && (isDeclared || DESCRIBING_ATTRIBUTE.test(name))) {
    const cost = family || isGenerated(value) ? COST.generated : isDeclared ? COST.declared : COST.weakName;
    // What is not declared is often the page's own data.
    if (isDeclared || !/\d/.test(value)) hooks.push({ css: `[${name}=${quote(value)}]`, cost });
  }
  if (!isDeclared && FLAG_ATTRIBUTE.test(name)) hooks.push({ css: `[${name}]`, cost: COST.weakName + 0.2 });
  return hooks;
}

const known = new WeakMap<Element, Priced[]>();

/** The classes, id and attributes by which a selector could name an element, best first. */
export function listHooks(element: Element): Priced[] {
  return getOrCreate(known, element, () =>
    Object.entries(element.attribs)
      .flatMap(([name, value]) => attributeHooks(name, value))
      .sort(byCost),
  );
}

export function tagHook({ name }: Element): Priced {
  if (!PLAIN_NAME.test(name)) return { css: '*', cost: COST.position };
  return { css: name, cost: name === 'h1' ? 0.8 : TELLING_TAG.test(name) ? 1.3 : /^(div|span)$/.test(name) ? 2 : 1.5 };
}

/** What a link's address says about it: `mailto:`, `/tag/` or `?author=`. */
export function listAddressHooks({ name, attribs: { href = '' } }: Element): Priced[] {
  if (name !== 'a') return [];
  const scheme = /^(mailto|tel):/.exec(href)?.[0];
  if (scheme) return [{ css: `a[href^=${quote(scheme)}]`, cost: COST.name }];
  const parts = href.replace(/^(\w+:)?\/\/[^/]*/, '').match(/\/[a-z_-]{3,20}(?=\/.)|(?<=[?&])[a-z_]{3,20}=/gi) ?? [];
  return parts.slice(-2).map((part) => ({
    css: `a[href*=${quote(part.endsWith('=') ? part : `${part}/`)}]`,
    cost: COST.weakName + 0.3,
  }));
}

export const byCost = (one: { cost: number }, other: { cost: number }): number => one.cost - other.cost;

/** The words of a name, in lower case. Of an attribute test, those of its value. */
export function splitWords(name: string): string[] {
  const spaced = name.replace(/\[[^=\]]*=/g, ' ').replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2');
  return spaced.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}
