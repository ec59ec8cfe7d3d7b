import { Parser } from 'htmlparser2';

const MAX_DEPTH = 64;
const ROOTS = new Set(['urlset', 'sitemapindex', 'rss', 'rdf', 'feed']);
const ENTRIES = new Set(['url', 'item', 'entry']);
const DATES = new Set(['lastmod', 'updated', 'pubdate']);

/** What a file lists: a page or another sitemap, by its address as written, or a line that is neither. */
export interface Listed {
  kind: 'url' | 'sitemap' | 'unread';
  href: string;
  /** When the page last changed, as written. */
  lastmod?: string;
}

export interface Reader {
  write(text: string): void;
  end(): void;
}

interface Element {
  /** In lower case, without its prefix. */
  name: string;
  prefix: string;
  attributes: Record<string, string>;
  /** The `xml:base` that applies to it. */
  base: string | undefined;
  /** For an RSS item, whose `<guid>` stands in for a missing `<link>`. */
  hasLink?: boolean;
  permalink?: string;
  /** For an entry: its date, which may stand before its address or after it. */
  lastmod?: string;
  listed?: Listed;
}

/** Reads a sitemap, an index, or an RSS or Atom feed that is at `url`, and adds what it lists to `found`. */
export function xmlReader(found: Listed[], url: string): Reader {
  const open: Element[] = [];
  let text = '';
  let closed = false;
  const list = (kind: Listed['kind'], href: string | undefined, { base }: Element, entry: Element): void => {
    if (!href) return;
    entry.listed = { kind, href: (base && URL.parse(href, base)?.href) || href, lastmod: entry.lastmod };
    found.push(entry.listed);
  };
  /** `content` is empty for an element that was never closed, since it may be half an address. */
  const read = (element: Element, parent: Element, content: string): void => {
    const { name, attributes } = element;
    // An image's <loc> has another parent.
    if (name === 'loc' && (parent.name === 'url' || parent.name === 'sitemap'))
      list(parent.name, content, element, parent);
    else if (name === 'item' && !element.hasLink) list('url', element.permalink, element, element);
    else if (DATES.has(name) && ENTRIES.has(parent.name)) {
      // An item's date of publication does not replace that of its update.
      if (name !== 'pubdate' || !parent.lastmod) parent.lastmod = content;
      if (parent.listed) parent.listed.lastmod = parent.lastmod;
    } else if (element.prefix !== parent.prefix) return;
    else if (name === 'link' && parent.name === 'entry') {
      if ((attributes.rel ?? 'alternate') === 'alternate') list('url', attributes.href?.trim(), element, parent);
    } else if (name === 'link' && parent.name === 'item' && content) {
      parent.hasLink = true;
      list('url', content, element, parent);
    } else if (name === 'guid' && attributes.isPermaLink !== 'false' && /^https?:/i.test(content)) {
      parent.permalink = content;
    }
  };
  const parser = new Parser(
    {
      onopentag(tag, attributes) {
        const prefix = tag.slice(0, tag.indexOf(':') + 1);
        const name = tag.slice(prefix.length).toLowerCase();
        if (!open.length && !closed && !ROOTS.has(name)) {
          throw new Error(`it starts with <${tag.slice(0, 40)}>, not <urlset>, <sitemapindex>, <rss> or <feed>`);
        }
        const [own, outer] = [attributes['xml:base'], open.at(-1)?.base];
        const base = own === undefined ? outer : URL.parse(own, outer ?? url)?.href;
        if (open.push({ name, prefix, attributes, base }) > MAX_DEPTH) {
          throw new Error(`its elements nest deeper than ${MAX_DEPTH}`);
        }
        text = '';
      },
      ontext(more) {
        const name = open.at(-1)?.name ?? '';
        if (name === 'loc' || name === 'link' || name === 'guid' || DATES.has(name)) text += more;
      },
      onclosetag(_tag, implied) {
        const [element, parent] = [open.pop(), open.at(-1)];
        closed ||= !parent;
        if (element && parent) read(element, parent, implied ? '' : text.trim());
      },
    },
    { xmlMode: true },
  );
  return {
    write: (more) => parser.write(more),
    end() {
      if (!closed) throw new Error('its XML breaks off');
    },
  };
}
