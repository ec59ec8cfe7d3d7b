import { type ChildNode, Document, Element, isText, type ParentNode, Text } from 'domhandler';
import { FailRequest } from '../errors.js';

export const MAX_DEPTH = 30_000;

export function tooDeep(): FailRequest {
  return new FailRequest(`the page is past the limit of ${MAX_DEPTH} nested elements`);
}

/** What the HTML standard says of an element, looked up once for each tag. */
export interface Kind {
  name: string;
  isVoid: boolean;
  /** Its content is text up to its end tag, with entities (`escapable`) or without (`raw`). */
  text?: 'raw' | 'escapable';
  /** Open elements that its start tag ends. */
  ends?: ReadonlySet<string>;
  /** If its end tag is optional, the parents that it may have, implied ones aside. */
  parents?: ReadonlySet<string>;
  /** Whether what it holds is SVG or MathML, where `/>` closes an element, or HTML again. */
  foreign?: boolean;
}

const words = (text: string): string[] => text.split(/\s+/);
const VOID = words('area base basefont br col embed frame hr img input keygen link meta param source track wbr');
const BLOCKS = words(`address article aside blockquote center details dialog div dl fieldset figcaption figure footer
  form h1 h2 h3 h4 h5 h6 header hgroup hr main menu nav ol p pre section summary table ul`);
const ENDS: [starting: string[], ended: string][] = [
  [BLOCKS, 'p'],
  [['li'], 'p li'],
  [['dd', 'dt'], 'p dd dt'],
  [['td', 'th'], 'p td th'],
  [['tr'], 'p td th tr'],
  [['thead', 'tbody', 'tfoot'], 'p td th tr thead tbody tfoot caption colgroup'],
  [['option'], 'option'],
  [['optgroup'], 'option optgroup'],
  [['rt', 'rp'], 'rt rp'],
  [['a'], 'a'],
  [['button'], 'button'],
  [['body'], 'head'],
];
const PARENTS: [children: string[], parents: string][] = [
  [['caption', 'colgroup', 'thead', 'tbody', 'tfoot'], 'table'],
  [['tr'], 'table thead tbody tfoot'],
  [['td', 'th'], 'table thead tbody tfoot tr'],
  [['li'], 'ul ol menu'],
];
const RAW_TEXT = words('script style xmp iframe noembed noframes');
const HTML_AGAIN = words('foreignobject desc mi mo mn ms mtext annotation-xml');

export function kindOf(name: string): Kind {
  const namesIn = (table: [string[], string][]): Set<string> | undefined => {
    const row = table.find(([names]) => names.includes(name));
    return row && new Set(words(row[1]));
  };
  return {
    name,
    isVoid: VOID.includes(name),
    text: RAW_TEXT.includes(name) ? 'raw' : name === 'title' || name === 'textarea' ? 'escapable' : undefined,
    ends: namesIn(ENDS),
    parents: namesIn(PARENTS),
    foreign: name === 'svg' || name === 'math' || (HTML_AGAIN.includes(name) ? false : undefined),
  };
}

/** Builds cheerio's tree from tags and text, ending elements where the standard implies it. */
export class TreeBuilder {
  readonly root = new Document([]);
  /** Whether the current element is SVG or MathML. */
  foreign = false;
  readonly #open: Element[] = [];
  readonly #wasForeign: boolean[] = [];
  #parent: ParentNode = this.root;

  constructor(private readonly onElement: (element: Element, kind: Kind) => void) {}

  add(node: ChildNode): void {
    const parent = this.#parent;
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

  text(data: string): void {
    const { children } = this.#parent;
    const last = children.length ? children[children.length - 1] : undefined;
    if (last && isText(last)) last.data += data;
    else this.add(new Text(data));
  }

  start(kind: Kind, attributes: Record<string, string>, selfClosing: boolean): void {
    if (kind.ends) while (kind.ends.has((this.#parent as Element).name)) this.#pop();
    const element = new Element(kind.name, attributes, []);
    this.add(element);
    this.onElement(element, kind);
    if (kind.isVoid || (selfClosing && (this.foreign || kind.foreign))) return;
    if (this.#open.push(element) > MAX_DEPTH) throw tooDeep();
    this.#wasForeign.push(this.foreign);
    this.foreign = kind.foreign ?? this.foreign;
    this.#parent = element;
  }

  end(kind: Kind): void {
    const open = this.#open;
    let depth = open.length - 1;
    while (depth >= 0 && (open[depth] as Element).name !== kind.name) depth--;
    if (depth >= 0) while (open.length > depth) this.#pop();
    // A browser ignores every other stray end tag.
    else if (kind.name === 'p' || kind.name === 'br') this.add(new Element(kind.name, {}, []));
  }

  #pop(): void {
    this.#parent = this.#open.pop()?.parent ?? this.root;
    this.foreign = this.#wasForeign.pop() ?? false;
  }
}
