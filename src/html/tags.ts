/** Tags that the HTML standard treats alike in the body of a page. */
export enum Rule {
  Ordinary,
  Block,
  Paragraph,
  Heading,
  ListItem,
  Definition,
  Formatting,
  Void,
  RawText,
  Button,
  Form,
  Object,
  Option,
  RubyText,
  Select,
  Table,
  TablePart,
  Template,
  Foreign,
  /** html, head and body. */
  Frame,
  /** Too rare to be worth rules in the fast parser. */
  Unsupported,
}

/** The sets that an element may be in, as bits. Most are the standard's, and end a search of the open elements. */
export enum Group {
  Special = 1 << 0,
  /** Special, except address, div and p. */
  ItemBoundary = 1 << 1,
  Scope = 1 << 2,
  Button = 1 << 3,
  List = 1 << 4,
  TableScope = 1 << 5,
  /** No formatting element is reopened or closed across it. */
  Marker = 1 << 6,
  ImpliedEnd = 1 << 7,
  Head = 1 << 8,
  /** It holds table parts, and no text. */
  TableStructure = 1 << 9,
  TableSection = 1 << 10,
  /** Its start tag may stand in SVG or MathML without ending it or changing how later tags are read. */
  AllowedInForeign = 1 << 11,
  /** An SVG or MathML element that may hold HTML. */
  IntegrationPoint = 1 << 12,
  SkipsNewline = 1 << 13,
}

export interface Tag {
  name: string;
  rule: Rule;
  groups: number;
}

const words = (text: string): string[] => text.split(/\s+/);

const SPECIAL_BLOCKS = `address article aside blockquote center details dir div dl fieldset figcaption figure footer
  header hgroup listing main menu nav ol pre section summary ul`;
const HEADINGS = 'h1 h2 h3 h4 h5 h6';
const TABLE_PARTS = 'caption col colgroup tbody td tfoot th thead tr';
const MARKERS = 'applet caption marquee object td template th';
const RAW_TEXT = 'iframe noembed noframes noscript script style textarea title';

const TAGS_BY_RULE: [Rule, string[]][] = [
  [Rule.Block, words(`${SPECIAL_BLOCKS} dialog search`)],
  [Rule.Paragraph, ['p']],
  [Rule.Heading, words(HEADINGS)],
  [Rule.ListItem, ['li']],
  [Rule.Definition, ['dd', 'dt']],
  [Rule.Formatting, words('a b big code em font i nobr s small strike strong tt u')],
  [Rule.Void, words('area base basefont bgsound br embed hr img input keygen link meta param source track wbr')],
  [Rule.RawText, words(RAW_TEXT)],
  [Rule.Button, ['button']],
  [Rule.Form, ['form']],
  [Rule.Object, ['applet', 'marquee', 'object']],
  [Rule.Option, ['optgroup', 'option']],
  [Rule.RubyText, ['rp', 'rt']],
  [Rule.Select, ['select']],
  [Rule.Table, ['table']],
  [Rule.TablePart, words(TABLE_PARTS)],
  [Rule.Template, ['template']],
  [Rule.Foreign, ['math', 'svg']],
  [Rule.Frame, ['body', 'head', 'html']],
  [Rule.Unsupported, words('frame frameset image plaintext rb rtc xmp')],
];

/** Void and raw text elements are special too, but no search ever meets one. */
const SPECIAL = words(`${SPECIAL_BLOCKS} ${HEADINGS} ${TABLE_PARTS} ${MARKERS} body button dd dt form head html li p
  select table`);

const TAGS_BY_GROUP: [Group, string[]][] = [
  [Group.Special, SPECIAL],
  [Group.ItemBoundary, SPECIAL.filter((name) => !['address', 'div', 'p'].includes(name))],
  [Group.Scope, words(`${MARKERS} html table`)],
  [Group.Button, ['button']],
  [Group.List, ['ol', 'ul']],
  [Group.TableScope, ['html', 'table', 'template']],
  [Group.Marker, words(MARKERS)],
  [Group.ImpliedEnd, words('dd dt li optgroup option p rp rt')],
  [Group.Head, words('base basefont bgsound link meta noframes script style template title')],
  [Group.TableStructure, words('colgroup table tbody tfoot thead tr')],
  [Group.TableSection, words('tbody tfoot thead')],
  [Group.AllowedInForeign, words('a image math script style svg title')],
  [Group.IntegrationPoint, words('annotation-xml desc foreignobject mi mn mo ms mtext title')],
  [Group.SkipsNewline, words('listing pre textarea')],
];

/** The ordinary elements that end SVG and MathML. */
const ENDS_FOREIGN = words('ruby span sub sup var');

/** What the HTML standard says of the element with this lower-case name. */
export function tagNamed(name: string): Tag {
  const rule = TAGS_BY_RULE.find(([, names]) => names.includes(name))?.[0] ?? Rule.Ordinary;
  let groups = rule === Rule.Ordinary && !ENDS_FOREIGN.includes(name) ? Group.AllowedInForeign : 0;
  for (const [group, members] of TAGS_BY_GROUP) if (members.includes(name)) groups |= group;
  return { name, rule, groups };
}
