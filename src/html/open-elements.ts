import { type ChildNode, Element, isTag, isText, type ParentNode, Text } from 'domhandler';
import { MAX_DEPTH, tooDeep, UnsupportedMarkup } from './limits.js';
import { Group, Rule, type Tag, tagNamed } from './tags.js';

export type Attributes = Record<string, string>;

/** Searches that pass this many elements in all are taking time by the square of the page's size. */
const MAX_SEARCHED = 20_000_000;
/** Less, since a page may hold any number of fragments. */
const MAX_SEARCHED_IN_FRAGMENT = 10_000;
/** Stands for the document or fragment at depth 0, so that every search ends. */
const ROOT: Tag = { ...tagNamed('html'), name: '' };

export function append(parent: ParentNode, node: ChildNode): void {
  const { children } = parent;
  node.parent = parent;
  if (children.length) {
    node.prev = children[children.length - 1] as ChildNode;
    node.prev.next = node;
    children.push(node);
  } else {
    // Most elements have one child, and push would make room for seventeen.
    parent.children = [node];
  }
}

/**
 * The standard's stack of open elements. It keeps no list of active formatting elements: it refuses whatever would
 * make that list differ from the formatting elements that are open.
 */
export class OpenElements {
  /** The tag of `node`. */
  current = ROOT;
  readonly #tags = [ROOT];
  readonly #formatting: Tag[] = [];
  #paragraphs = 0;
  #searchesLeft: number;

  /** `node` is where new nodes go. */
  constructor(public node: ParentNode) {
    this.#searchesLeft = isTag(node) ? MAX_SEARCHED_IN_FRAGMENT : MAX_SEARCHED;
  }

  get depth(): number {
    return this.#tags.length - 1;
  }

  at(depth: number): Tag | undefined {
    return this.#tags[depth];
  }

  addText(data: string): void {
    const { children } = this.node;
    const last = children.length ? children[children.length - 1] : undefined;
    if (last && isText(last)) last.data += data;
    else append(this.node, new Text(data));
  }

  /** Adds an element without opening it. */
  add(tag: Tag, attributes: Attributes): Element {
    const element = new Element(tag.name, attributes, []);
    append(this.node, element);
    return element;
  }

  push(tag: Tag, attributes: Attributes): Element {
    const element = this.add(tag, attributes);
    if (this.#tags.push(tag) > MAX_DEPTH + 1) throw tooDeep();
    if (tag.rule === Rule.Paragraph) this.#paragraphs++;
    else if (tag.rule === Rule.Formatting) this.#pushFormatting(tag);
    this.current = tag;
    this.node = element;
    return element;
  }

  pop(): void {
    const tags = this.#tags;
    const { rule } = tags.pop() as Tag;
    if (rule === Rule.Paragraph) this.#paragraphs--;
    else if (rule === Rule.Formatting) this.#formatting.pop();
    this.current = tags[tags.length - 1] as Tag;
    this.node = this.node.parent as ParentNode;
  }

  /** The depth of the innermost element with this name or rule, or 0 if one of the `boundary` groups comes first. */
  find(wanted: string | Rule, boundary: number): number {
    const tags = this.#tags;
    for (let depth = tags.length - 1; depth > 0; depth--) {
      const tag = tags[depth] as Tag;
      if (typeof wanted === 'string' ? tag.name === wanted : tag.rule === wanted) return depth;
      if (tag.groups & boundary) break;
      if (--this.#searchesLeft < 0) throw new UnsupportedMarkup('searches of deeply nested elements');
    }
    return 0;
  }

  findParagraph(): number {
    return this.#paragraphs && this.find(Rule.Paragraph, Group.Scope | Group.Button);
  }

  /** Closes the element at `depth` and all within it. Depth 0, which is "not found", closes nothing. */
  close(depth: number): void {
    if (depth === 0) return;
    let leftOpen = false;
    let markers = 0;
    while (this.#tags.length > depth) {
      const { rule, groups } = this.current;
      if (groups & Group.Marker) {
        leftOpen = false;
        markers++;
      } else if (rule === Rule.Formatting && this.depth > depth) leftOpen = true;
      this.pop();
    }
    // A browser reopens formatting elements later, except those within the one marker that it clears.
    if (leftOpen || markers > 1) throw new UnsupportedMarkup('a formatting element or object that is left open');
  }

  /** Closes the formatting element with this name, if one is open. */
  closeFormatting(name: string): void {
    const depth = this.#formatting.length && this.find(name, Group.Marker);
    if (depth && !this.find(name, Group.Special)) throw new UnsupportedMarkup('a formatting element ends in a block');
    this.close(depth);
  }

  #pushFormatting(tag: Tag): void {
    const formatting = this.#formatting;
    // Of four equal formatting elements, a browser forgets the first.
    if (formatting.push(tag) > 3 && formatting.filter(({ name }) => name === tag.name).length > 3) {
      throw new UnsupportedMarkup('four nested formatting elements of one name');
    }
  }
}
