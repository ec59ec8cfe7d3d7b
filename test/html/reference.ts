import { type DefaultTreeAdapterTypes, defaultTreeAdapter, html, parse, parseFragment } from 'parse5';

const lower = (name: string) => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
// cheerio keeps attributes in a plain object, which can't hold one named __proto__.
const line = (name: string, attributes: string[][]) =>
  `<${name}> ${JSON.stringify(attributes.filter(([key]) => key !== '__proto__').sort())}`;
const indent = (lines: string[]) => lines.map((text) => `  ${text}`);

/** Our tree, a node to a line. It throws if a parent or sibling link is wrong. */
export function outline(parent): string[] {
  return parent.children.flatMap((node, index, siblings) => {
    const [prev = null, next = null] = [siblings[index - 1], siblings[index + 1]];
    if (node.parent !== parent || node.prev !== prev || node.next !== next) throw new Error('a link is wrong');
    if (node.type === 'directive') return 'doctype';
    if (!node.attribs) return `#${node.type} ${JSON.stringify(node.data)}`;
    return [line(node.name, Object.entries(node.attribs)), ...indent(outline(node))];
  });
}

/** parse5's own tree in the same form, with what the manual adds: lower-case names and the elements in a noscript. */
export function referenceOutline(page: string, scriptingEnabled = true): string[] {
  const div = defaultTreeAdapter.createElement('div', html.NS.HTML, []);
  const lines = (parent, scripting: boolean): string[] =>
    (parent.content ?? parent).childNodes.flatMap((node) => {
      if (node.nodeName === '#documentType') return 'doctype';
      if (!node.attrs) return `${node.nodeName} ${JSON.stringify(node.value ?? node.data)}`;
      const { tagName, attrs, namespaceURI }: DefaultTreeAdapterTypes.Element = node;
      const attributes = attrs.map(({ prefix, name, value }) => [lower(prefix ? `${prefix}:${name}` : name), value]);
      const content =
        scripting && tagName === 'noscript' && namespaceURI === html.NS.HTML
          ? lines(parseFragment(div, node.childNodes[0]?.value ?? '', { scriptingEnabled: false }), false)
          : lines(node, scripting);
      return [line(lower(tagName), attributes), ...indent(content)];
    });
  return lines(parse(page, { scriptingEnabled }), scriptingEnabled);
}
