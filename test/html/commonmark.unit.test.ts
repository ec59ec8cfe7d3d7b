import { HtmlRenderer, Parser } from 'commonmark';
import { type AnyNode, hasChildren, isTag, isText } from 'domhandler';
import { escapeUTF8 } from 'entities';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toMarkdown } from '../../src/html/content/markdown.js';
import { readableText } from '../../src/html/content/text.js';
import { parseHtml } from '../../src/html/parse.js';
import { FULL, SEED } from '../support/size.js';

const PIECES = [
  ...'ab字é1 *_`#-+=>[]()!\\<&|~:."€😀\u00a0',
  ' ',
  'oak',
  '1.',
  '2)',
  '---',
  '```',
  '&amp;',
  '<b>',
  '~~~',
];
const text = fc
  .array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 4 })
  .map((all) => escapeUTF8(all.join('')));
const some = (part: fc.Arbitrary<string>) => fc.array(part, { minLength: 1, maxLength: 3 }).map((all) => all.join(''));
const wrapped = (tags: string[], content: fc.Arbitrary<string>) =>
  fc.tuple(fc.constantFrom(...tags), content).map(([tag, html]) => `<${tag}>${html}</${tag.split(' ')[0]}>`);

function inlines(depth: number, mayLink = true): fc.Arbitrary<string> {
  // The spaces keep two code spans apart, as markdown must.
  const code = wrapped(['code'], text).map((html) => `${html} `);
  const leaves = [text, text, code, fc.constant('<br>')];
  if (!depth) return some(fc.oneof(...leaves));
  const links = mayLink ? [wrapped(['a href="https://a.example/x_(1)"'], inlines(depth - 1, false))] : [];
  return some(fc.oneof(...leaves, ...links, wrapped(['strong', 'em', 'span', 'sup'], inlines(depth - 1, mayLink))));
}

function blocks(depth: number): fc.Arbitrary<string> {
  const leaves = [wrapped(['p', 'div', 'h2'], inlines(3)), wrapped(['pre'], text), fc.constant('<hr>')];
  if (!depth) return some(fc.oneof(...leaves));
  const content = some(fc.oneof(inlines(1), blocks(depth - 1)));
  const list = wrapped(['ul', 'ol', 'ol start="7"'], some(wrapped(['li'], content)));
  return some(fc.oneof(...leaves, list, wrapped(['blockquote'], content)));
}

/** Each character, with the blocks that hold it and the marks that it has. */
function describeCharacters(node: AnyNode, holders: string[] = [], marks: string[] = []): string[] {
  if (isText(node)) {
    const own = holders.includes('pre') ? [] : [...new Set(marks)].sort();
    return [...node.data.replace(/\s/g, '')].map((character) => [...holders, ...own, character].join(' '));
  }
  const { name = '', attribs = {} } = isTag(node) ? node : {};
  const inner = /^(ul|ol|li|blockquote|h2|pre)$/.test(name) ? [...holders, name] : holders;
  const marked = /^(strong|em|code|sup|a)$/.test(name) ? [...marks, attribs.href ?? name] : marks;
  return hasChildren(node) ? node.children.flatMap((child) => describeCharacters(child, inner, marked)) : [];
}

test.each([
  ['inline markup', wrapped(['p'], inlines(3))],
  ['blocks', blocks(2)],
])('a CommonMark parser finds the same text and structure in the markdown of %s', (_, pages) => {
  const property = fc.property(pages, (html) => {
    const page = parseHtml(html);
    const markdown = toMarkdown([page], 'https://a.example/');
    const again = parseHtml(new HtmlRenderer().render(new Parser().parse(markdown)));
    expect(readableText(again), markdown).toBe(readableText(page));
    expect(describeCharacters(again), markdown).toEqual(describeCharacters(page));
  });
  fc.assert(property, { seed: SEED, numRuns: FULL ? 5000 : 200 });
});
