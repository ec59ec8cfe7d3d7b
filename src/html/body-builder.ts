import type { Element } from 'domhandler';
import { UnsupportedMarkup } from './limits.js';
import type { Attributes, OpenElements } from './open-elements.js';
import { endTablePart, startTablePart, staysInTable } from './table-rules.js';
import { Group, Rule, type Tag } from './tags.js';

export const NOT_SPACE = /[^ \n\t\f]/;

/** The standard's rules for what the body of a page holds, as far as they only ever append to the tree. */
export class BodyBuilder {
  /** Whether the page is in quirks mode, if its doctype plainly says. */
  quirks: boolean | undefined = true;
  /** The depth of the outermost open SVG or MathML element, or 0. */
  foreignDepth = 0;
  #inSelect = false;
  /** The form whose end tag has not come. It need not be open. */
  #form: Element | undefined;

  constructor(private readonly open: OpenElements) {}

  /** Whether neither SVG, MathML nor a select is open. */
  get inPlainHtml(): boolean {
    return !this.foreignDepth && !this.#inSelect;
  }

  text(data: string): void {
    const { open } = this;
    if (open.current.groups & Group.TableStructure && NOT_SPACE.test(data)) {
      throw new UnsupportedMarkup('text between the rows of a table');
    }
    open.addText(data);
  }

  /** Returns the element if text up to its end tag is to follow. */
  start(tag: Tag, attributes: Attributes, selfClosing: boolean): Element | undefined {
    const { open } = this;
    if (this.foreignDepth) this.#startInForeign(tag, attributes, selfClosing);
    else if (this.#inSelect) this.#startInSelect(tag, attributes);
    else if (tag.rule === Rule.TablePart) startTablePart(open, tag, attributes);
    else if (open.current.groups & Group.TableStructure) return this.#startInTable(tag, attributes);
    else if (tag.rule === Rule.RawText) return open.add(tag, attributes);
    else if (tag.rule === Rule.Void) {
      if (tag.name === 'hr') open.close(open.findParagraph());
      open.add(tag, attributes);
    } else if (tag.rule === Rule.Form) this.#startForm(tag, attributes);
    else if (tag.rule === Rule.Foreign) {
      if (!selfClosing) this.foreignDepth = open.depth + 1;
      this.#addForeign(tag, attributes, selfClosing);
    } else {
      if (tag.rule !== Rule.Ordinary) this.#prepareFor(tag);
      open.push(tag, attributes);
    }
    return undefined;
  }

  end(tag: Tag): void {
    const { open } = this;
    if (this.foreignDepth) this.#endInForeign(tag);
    else if (this.#inSelect) this.#endInSelect(tag);
    else if (tag.name === open.current.name && tag.rule !== Rule.Form) open.pop();
    else if (tag.rule === Rule.Table || tag.rule === Rule.TablePart) endTablePart(open, tag);
    else if (open.current.name === 'colgroup') throw new UnsupportedMarkup('an end tag in a column group');
    else this.#endOuter(tag);
  }

  /** Closes the elements that this start tag ends. */
  #prepareFor({ name, rule }: Tag): void {
    const { open } = this;
    switch (rule) {
      case Rule.Block:
      case Rule.Paragraph:
        open.close(open.findParagraph());
        break;
      case Rule.Heading:
        open.close(open.findParagraph());
        if (open.current.rule === Rule.Heading) open.pop();
        break;
      case Rule.ListItem:
      case Rule.Definition:
        open.close(open.find(rule, Group.ItemBoundary));
        open.close(open.findParagraph());
        break;
      case Rule.Formatting:
        if (name === 'a' || name === 'nobr') open.closeFormatting(name);
        break;
      case Rule.Button:
        open.close(open.find(rule, Group.Scope));
        break;
      case Rule.Option:
        if (open.current.name === 'option') open.pop();
        break;
      case Rule.RubyText:
        if (open.find('ruby', Group.Scope)) this.#closeImplied();
        break;
      case Rule.Select:
        this.#inSelect = true;
        break;
      case Rule.Table:
        if (this.quirks || !open.findParagraph()) break;
        if (this.quirks === undefined) throw new UnsupportedMarkup('a table in a paragraph, under an old doctype');
        open.close(open.findParagraph());
        break;
      case Rule.Frame:
      case Rule.Unsupported:
        throw new UnsupportedMarkup(`<${name}>`);
    }
  }

  /** An end tag that may not be the current element's. */
  #endOuter(tag: Tag): void {
    const { open } = this;
    const { name, rule } = tag;
    switch (rule) {
      case Rule.Block:
      case Rule.Button:
      case Rule.Definition:
      case Rule.Object:
        open.close(open.find(name, Group.Scope));
        break;
      case Rule.Heading:
        open.close(open.find(rule, Group.Scope));
        break;
      case Rule.ListItem:
        open.close(open.find(rule, Group.Scope | Group.List));
        break;
      case Rule.Formatting:
        open.closeFormatting(name);
        break;
      case Rule.Paragraph:
        if (open.findParagraph()) open.close(open.findParagraph());
        else this.#addForStrayEnd(tag);
        break;
      case Rule.Form:
        this.#endForm();
        break;
      case Rule.Template:
        open.close(open.find(rule, 0));
        break;
      case Rule.Frame:
        throw new UnsupportedMarkup(`</${name}>`);
      default:
        if (name === 'br') this.#addForStrayEnd(tag);
        else open.close(open.find(name, Group.Special));
    }
  }

  #addForStrayEnd(tag: Tag): void {
    const { groups, rule } = this.open.current;
    if (groups & Group.TableStructure || rule === Rule.Template) throw new UnsupportedMarkup(`a stray </${tag.name}>`);
    this.open.add(tag, {});
  }

  #closeImplied(): void {
    while (this.open.current.groups & Group.ImpliedEnd) this.open.pop();
  }

  #startInTable(tag: Tag, attributes: Attributes): Element | undefined {
    const { open } = this;
    if (open.current.name === 'colgroup' || !staysInTable(tag, attributes)) {
      throw new UnsupportedMarkup('an element between the rows of a table');
    }
    if (tag.rule === Rule.RawText) return open.add(tag, attributes);
    if (tag.rule === Rule.Form) {
      this.#refuseFormInTemplate();
      this.#form ??= open.add(tag, attributes);
    } else open.add(tag, attributes);
    return undefined;
  }

  #startForm(tag: Tag, attributes: Attributes): void {
    const { open } = this;
    this.#refuseFormInTemplate();
    if (this.#form) return;
    open.close(open.findParagraph());
    this.#form = open.push(tag, attributes);
  }

  #endForm(): void {
    const { open } = this;
    this.#refuseFormInTemplate();
    if (this.#form && open.find(Rule.Form, Group.Scope)) {
      this.#closeImplied();
      if (open.node !== this.#form) throw new UnsupportedMarkup('a form ends around open elements');
      open.pop();
    }
    this.#form = undefined;
  }

  #refuseFormInTemplate(): void {
    if (this.open.find(Rule.Template, 0)) throw new UnsupportedMarkup('a form in a template');
  }

  #startInSelect(tag: Tag, attributes: Attributes): void {
    const { open } = this;
    if (tag.rule !== Rule.Option) throw new UnsupportedMarkup('an element in a select');
    if (open.current.name === 'option') open.pop();
    if (open.current.name === tag.name) open.pop();
    open.push(tag, attributes);
  }

  #endInSelect({ name, rule }: Tag): void {
    if (rule !== Rule.Option && rule !== Rule.Select) throw new UnsupportedMarkup('an end tag in a select');
    this.open.close(this.open.find(name, Group.Special));
    this.#inSelect = rule !== Rule.Select;
  }

  #startInForeign(tag: Tag, attributes: Attributes, selfClosing: boolean): void {
    if (!(tag.groups & Group.AllowedInForeign) || this.open.current.groups & Group.IntegrationPoint) {
      throw new UnsupportedMarkup('HTML in SVG or MathML');
    }
    this.#addForeign(tag, attributes, selfClosing);
  }

  #addForeign(tag: Tag, attributes: Attributes, selfClosing: boolean): void {
    if (selfClosing) this.open.add(tag, attributes);
    // SVG's <a> is no formatting element.
    else this.open.push(tag.rule === Rule.Formatting ? { ...tag, rule: Rule.Ordinary } : tag, attributes);
  }

  #endInForeign({ name }: Tag): void {
    const depth = this.open.find(name, Group.Special);
    if (depth < this.foreignDepth) throw new UnsupportedMarkup('a stray end tag in SVG or MathML');
    this.open.close(depth);
    if (depth === this.foreignDepth) this.foreignDepth = 0;
  }
}
