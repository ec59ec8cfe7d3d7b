import { isTag } from 'domhandler';
import type { FieldRule } from '../html/fields/field.js';
import { toSource } from './patterns.js';
import type { Scope } from './scope.js';

/**
 * On some pages a value is followed by a link such as "Show on map", which the examples happen to lack. Gives the rule
 * with a pattern that leaves it out, if the same link follows different values.
 */
export function cutTrailingLink(rule: FieldRule, others: Scope[]): FieldRule | undefined {
  if (rule.match || rule.as || rule.attr || rule.all) return undefined;
  const endings = others.flatMap((scope) => {
    const { node, values } = scope.read(rule);
    const [link, ...more] = node && isTag(node) ? node.children.filter(isTag) : [];
    if (!link || more.length || !/^(a|button)$/.test(link.name)) return [];
    const [text, words] = [`${values[0]}`, scope.index.text(link)];
    return words && text.endsWith(` ${words}`) ? { text, words } : [];
  });
  const [first] = endings;
  if (!first || endings.some(({ words }) => words !== first.words)) return undefined;
  if (endings.every(({ text }) => text === first.text)) return undefined;
  const divider = / [|·•–—-](?= $)/.exec(first.text.slice(0, -first.words.length))?.[0] ?? '';
  return { ...rule, match: new RegExp(`^(.+?)(?:${toSource(`${divider} ${first.words}`)})?$`) };
}
