import { type AnyNode, isText } from 'domhandler';
import { distance } from 'fastest-levenshtein';
import { DomUtils } from 'htmlparser2';
import { foldSpaces, readableText } from '../html/content/text.js';
import { findLabelled, toLabelSelector } from '../html/fields/label.js';
import type { Near } from './near-selectors.js';
import { isLabelText } from './paths.js';

/** Each is tried on the whole page. */
const MAX_TRIED = 5;
const MAX_SAMPLE_LENGTH = 60;
/** The share of its letters in which a label may differ from the one that was meant. */
const MAX_DIFFERENCE = 0.4;

/** The labels that have a value in `within` and that the author of `label` may have meant, best first. */
export function nearLabels(label: string, within: AnyNode[]): Near {
  const bare = (text: string): string => foldSpaces(text.split(/[:：]/, 1)[0] ?? '');
  const written = bare(label).toLowerCase();
  const differenceOf = (text: string): number =>
    text.includes(written) ? MAX_DIFFERENCE : distance(text, written) / Math.max(text.length, written.length);
  const texts = new Set(DomUtils.filter(isText, within).map((node) => bare(DomUtils.textContent(node))));
  const suggestions = [...texts]
    .filter(isLabelText)
    .map((text) => ({ text, difference: differenceOf(text.toLowerCase()) }))
    .filter(({ difference }) => difference <= MAX_DIFFERENCE)
    .sort((a, b) => a.difference - b.difference)
    .slice(0, MAX_TRIED)
    .flatMap(({ text }) => {
      const found = within.flatMap((node) => findLabelled(text, node));
      const value = found[0]?.values[0];
      const sample = value && readableText(value).slice(0, MAX_SAMPLE_LENGTH);
      return sample ? { selector: toLabelSelector(text), matches: found.length, sample } : [];
    });
  return { alike: suggestions.length > 0, suggestions };
}
