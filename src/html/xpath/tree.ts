import { type AnyNode, type Document, hasChildren, isComment, isTag, isText } from 'domhandler';
import { getOrCreate } from '../../util/maps.js';
import type { ReadingTime } from '../reading-time.js';

export type NodeKind = 'root' | 'element' | 'attribute' | 'text' | 'comment';

export interface TreeNode {
  kind: NodeKind;
  name: string;
  /** Its name as a query matches it, in lower case. */
  foldedName: string;
  parent: TreeNode | undefined;
  children: TreeNode[];
  attributes: TreeNode[];
  /** Its place in the document. Those inside it have the places up to `lastOrder`. */
  order: number;
  lastOrder: number;
  /** The text of a node that holds no others. That of the rest lies in the page's text, from `textStart` to `textEnd`. */
  value: string | undefined;
  textStart: number;
  textEnd: number;
}

/** Shared by all that have no children or no attributes, and never added to. */
const NONE: TreeNode[] = [];

/** A page as XPath sees it. It has no namespaces, so `//loc` finds a sitemap's entries as it finds HTML elements. */
export class Tree {
  readonly root: TreeNode;
  /** All but the attributes, in document order. */
  readonly nodes: TreeNode[] = [];
  readonly #names = new Map<string, [name: string, folded: string]>();
  #text = '';
  #count = 0;
  #byId: Map<string | undefined, TreeNode> | undefined;

  constructor(
    document: Document,
    readonly time: ReadingTime,
  ) {
    this.root = this.#add('root', undefined);
    // With a stack of its own, since recursion would overflow on a deep page.
    const open = [{ parent: this.root, rest: document.children.filter((node): boolean => !isText(node)).values() }];
    for (let top = open.at(-1); top; top = open.at(-1)) {
      const { parent, rest } = top;
      const { value: source } = rest.next();
      if (source) {
        // A CDATA section has no node, and its text goes to the element.
        const node = this.#copy(source, parent) ?? parent;
        if (hasChildren(source)) open.push({ parent: node, rest: source.children.values() });
      } else {
        parent.lastOrder = this.#count - 1;
        parent.textEnd = this.#text.length;
        open.pop();
      }
    }
  }

  readText(node: TreeNode): string {
    const text = node.value ?? this.#text.slice(node.textStart, node.textEnd);
    this.time.spend(1 + (text.length >> 3));
    return text;
  }

  findById(id: string): TreeNode | undefined {
    this.#byId ??= new Map(this.nodes.toReversed().map((node) => [readAttribute(node, 'id'), node]));
    return this.#byId.get(id);
  }

  #copy(source: AnyNode, parent: TreeNode): TreeNode | undefined {
    if (isComment(source)) return this.#add('comment', parent, '', source.data);
    if (isText(source)) {
      this.#text += source.data;
      return this.#add('text', parent, '', source.data);
    }
    if (!isTag(source)) return undefined;
    const element = this.#add('element', parent, source.name);
    for (const name in source.attribs) this.#add('attribute', element, name, source.attribs[name]);
    return element;
  }

  #add(kind: NodeKind, parent: TreeNode | undefined, written = '', value?: string): TreeNode {
    this.time.spend(1);
    const [name, foldedName] = getOrCreate(this.#names, written, () => spellName(written));
    const order = this.#count++;
    const textStart = this.#text.length;
    const node: TreeNode = {
      kind,
      name,
      foldedName,
      parent,
      children: NONE,
      attributes: NONE,
      order,
      lastOrder: order,
      value,
      textStart,
      textEnd: textStart,
    };
    const list = kind === 'attribute' ? 'attributes' : 'children';
    if (parent?.[list] === NONE) parent[list] = [node];
    else parent?.[list].push(node);
    if (kind !== 'attribute') this.nodes.push(node);
    return node;
  }
}

/** Drops a prefix. HTML also allows names that a query can't spell, such as `@click`. */
function spellName(written: string): [name: string, folded: string] {
  const name = written.replace(/^[\w-]+:(?=\w)/, '').replace(/^[^\p{L}_]|[^\p{L}\d_.-]/gu, '_');
  return [name, name.toLowerCase()];
}

export function readAttribute({ attributes }: TreeNode, name: string): string | undefined {
  return attributes.find(({ foldedName }) => foldedName === name)?.value;
}

/** A node and those above it, from the root down. */
export function listLineage(node: TreeNode | undefined): TreeNode[] {
  const lineage: TreeNode[] = [];
  for (let each = node; each; each = each.parent) lineage.push(each);
  return lineage.reverse();
}

export function inDocumentOrder(nodes: Set<TreeNode>): TreeNode[] {
  return [...nodes].sort((one, other) => one.order - other.order);
}
