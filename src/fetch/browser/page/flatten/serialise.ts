// This function runs inside each document, from its source text, so it must stand alone.
import type { Flatten } from '../../../../spider/settings/flatten.js';

/** The place of a frame's content. */
export interface FrameSlot {
  /** Its element's index in `owners`, or -1. */
  owner: number;
  /** The URL that its element asks for. */
  source: string;
}

export interface SerialisedDocument {
  url: string;
  /** Whether all of it is there, and it is not about to forward to another. */
  parsed: boolean;
  parts: (string | FrameSlot)[];
  status: number;
  hasScripts: boolean;
  hasShadowRoot: boolean;
}

export interface SerialiseOptions extends Flatten {
  /** Of a frame only the body's content is wanted, with its URLs made absolute. */
  isFrame: boolean;
  /** The elements of the document's frames. */
  owners: (Node | undefined)[];
  voidElements: string[];
}

/** Writes the document as it is composed for display, in the form that html/flattened.ts reads. */
export function serialiseDocument(options: SerialiseOptions): SerialisedDocument {
  const { shadow, frames, isFrame, owners, voidElements } = options;
  const parts: SerialisedDocument['parts'] = [];
  let html = '';
  let hasShadowRoot = false;
  // A form's controls hide its properties by their names, as <input name="attributes"> does.
  const read = <Name extends keyof Element>(node: Node, name: Name): Element[Name] =>
    Reflect.get(Element.prototype, name, node);
  const escaped = (text: string): string =>
    text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  // A link also escapes its query in the document's encoding, which `URL` would not.
  const link = document.createElementNS('http://www.w3.org/1999/xhtml', 'a') as HTMLAnchorElement;
  const absolute = (url: string): string => Object.assign(link, { href: url }).href;

  const resolved = (tag: string, name: string, value: string): string => {
    if (name === 'srcset') return value.replace(/[^\s,]\S*?(?=,*(?:\s|$))|\s+[\d.]+[wx]\b/g, resolvedCandidate);
    const isUrl = /^(href|src|poster|formaction)$/.test(name) || (tag === 'form' && name === 'action');
    return isUrl && (value || name === 'href') ? absolute(value) : value;
  };
  const resolvedCandidate = (part: string): string => (/^\s/.test(part) ? part : absolute(part));

  const writeStartTag = (element: Element, tag: string): void => {
    const attributes = new Map([...read(element, 'attributes')].map(({ name, value }) => [name, value]));
    if (isFrame && tag === 'form' && !attributes.get('action')) attributes.set('action', location.href);
    html += `<${tag}`;
    for (const [name, value] of attributes)
      html += ` ${name}="${escaped(isFrame ? resolved(tag, name, value) : value).replaceAll('"', '&quot;')}"`;
    // A parser drops the first line feed of these.
    html += /^(pre|textarea|listing)$/.test(tag) ? '>\n' : '>';
  };

  const writeFrame = (frame: HTMLIFrameElement): void => {
    // The handler sees a nested frame with an absolute URL.
    const shown = isFrame && frame.src ? Object.assign(frame.cloneNode() as Element, { src: frame.src }) : frame;
    if (typeof frames === 'string' ? !frame.matches(frames) && !shown.matches(frames) : !frames) return;
    if (frame.loading === 'lazy') frame.loading = 'eager';
    const src = frame.getAttribute('src')?.trim() && !/^(javascript|about):/.test(frame.src) ? frame.src : '';
    const source = frame.hasAttribute('srcdoc') ? 'about:srcdoc' : src;
    parts.push(html, { owner: owners.indexOf(frame), source });
    html = '';
  };

  const writeRawText = (element: Element, tag: string): void => {
    // Only text that a script has set can hold what would end its element early, or keep it from ending.
    const text = (element.textContent ?? '').replace(new RegExp(`</(?=${tag})`, 'gi'), '<\\/');
    html += text.includes('<!--') ? text.replace(/<(?=script)/gi, '\\u003c') : text;
  };

  const writeElement = (element: Element, inShadow: boolean, isInert: boolean): void => {
    const tag = read(element, 'localName').toLowerCase();
    // A component's style sheet would become part of its text, and an inner <base> would move the page's links.
    if ((tag === 'style' || tag === 'base') && (inShadow || isFrame)) return;
    if (element instanceof HTMLSlotElement && element.getRootNode() instanceof ShadowRoot) {
      const assigned = element.assignedNodes();
      writeAll(assigned.length ? assigned : element.childNodes, isInert);
      return;
    }
    const root = read(element, 'shadowRoot');
    hasShadowRoot ||= !!root;
    writeStartTag(element, tag);
    if (voidElements.includes(tag)) return;
    if (tag === 'script' || tag === 'style') writeRawText(element, tag);
    else if (element instanceof HTMLTemplateElement) writeAll(element.content.childNodes, true);
    else if (element instanceof HTMLIFrameElement || element instanceof HTMLFrameElement) {
      if (!isInert) writeFrame(element as HTMLIFrameElement);
    } else writeAll(read((shadow && root) || element, 'childNodes'), isInert);
    html += `</${tag}>`;
  };

  const writeAll = (nodes: Iterable<Node>, isInert: boolean): void => {
    for (const node of nodes) {
      if (node instanceof Text) html += escaped(node.data);
      else if (node instanceof Comment) html += `<!--${node.data.replace(/(^-?|--!?)>/g, '$1&gt;')}-->`;
      else if (node instanceof Element)
        writeElement(node, Node.prototype.getRootNode.call(node) instanceof ShadowRoot, isInert);
    }
  };

  // A selector that is not CSS must fail on pages with no frame too.
  if (typeof frames === 'string') link.matches(frames);
  const top = document.documentElement ? [document.documentElement] : [];
  writeAll(isFrame && document.body ? document.body.childNodes : top, false);
  const [timing] = performance.getEntriesByType('navigation') as PerformanceNavigationTiming[];
  const refresh = document.querySelector<HTMLMetaElement>('meta[http-equiv="refresh" i]')?.content ?? '';
  const forwards = isFrame && /^\s*[0-2][\s;,]+url/i.test(refresh);
  const parsed = document.readyState === 'complete' || (timing?.domContentLoadedEventStart ?? 0) > 0;
  const facts = { status: timing?.responseStatus ?? 0, hasScripts: document.scripts.length > 0, hasShadowRoot };
  return { url: location.href, parsed: parsed && !forwards, parts: [...parts, html], ...facts };
}
