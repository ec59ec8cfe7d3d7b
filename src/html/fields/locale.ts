import { type AnyNode, isDocument, isTag } from 'domhandler';
import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../util/maps.js';

/** Pages choose the tags, so there is no end to them. */
const MAX_LOCALES = 200;

/** Remembers what is worked out for a locale, since `Intl` is slow to set up. */
export function perLocale<Result extends object | string>(
  create: (locale: string) => Result,
): (locale: string) => Result {
  const known = new LRUCache<string, Result>({ max: MAX_LOCALES });
  return (locale) => getOrCreate(known, locale, () => create(locale));
}

/** The tag as `Intl` spells it, or '' if it has no data for it and would answer with the machine's own language. */
export const knownLocale = perLocale((tag) => {
  try {
    return Intl.NumberFormat.supportedLocalesOf(tag.trim().replaceAll('_', '-'))[0] ?? '';
  } catch {
    return '';
  }
});

/** The language that the page declares for a node. */
export function findLang(node: AnyNode): string | undefined {
  for (let at: AnyNode | null | undefined = isDocument(node) ? node.children.find(isTag) : node; at; at = at.parent) {
    const lang = isTag(at) && (at.attribs.lang ?? at.attribs['xml:lang']);
    if (lang) return knownLocale(lang) || undefined;
  }
  return undefined;
}

/** Those of Arabic, Persian, Devanagari, Bengali, Thai, Burmese and full-width digits. */
const ZEROS = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50, 0x1040, 0xff10];
const PLAIN_MARKS: Record<string, string> = { '٫': '.', '٬': ',', '．': '.', '，': ',', '：': ':', '−': '-', '’': "'" };

/** Text with ASCII digits and separators, and without the invisible marks of writing direction. */
export function withPlainDigits(text: string): string {
  return text.replace(/(?![0-9])[\p{Nd}\p{Cf}٫٬．，：−’]/gu, (char) => {
    const code = char.charCodeAt(0);
    const zero = ZEROS.find((first) => code >= first && code < first + 10);
    return zero ? String(code - zero) : (PLAIN_MARKS[char] ?? '');
  });
}
