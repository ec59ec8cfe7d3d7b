import type { AnyNode, Element } from 'domhandler';
import { ReadingTime } from '../reading-time.js';
import { elementsIn, rawText } from './elements.js';
import { assignedJson, parseSloppyJson } from './embedded-json.js';
import { extractMicrodata, isItem, type MicrodataItem } from './microdata.js';

const OPEN_GRAPH = /^(og|article|book|music|product|profile|video):/;

/** The data that a page holds for programs. */
export interface StructuredData {
  /** The objects of all its JSON-LD blocks. */
  jsonLd: Record<string, unknown>[];
  microdata: MicrodataItem[];
  /** The first value of each property, such as `og:title`. */
  openGraph: Record<string, string>;
  /** Embedded JSON, by its script's id or its variable's name, such as `__NEXT_DATA__`. */
  state: Record<string, unknown>;
}

const isObject = (value: unknown): value is Record<string, unknown> => value instanceof Object && !Array.isArray(value);

/** `onBroken` is called for each block of JSON that is left out. */
export function extractStructured(
  root: AnyNode,
  baseUrl: string,
  onBroken: () => void,
  time = new ReadingTime(),
): StructuredData {
  const elements = elementsIn(root);
  const jsonLd: unknown[] = [];
  const state = new Map<string, unknown>();
  for (const script of elements.filter(({ name }) => name === 'script')) {
    const { type: written = '', id } = script.attribs;
    const [type, source] = [written.replace(/;.*/s, '').trim().toLowerCase(), rawText(script)];
    const isJsonLd = type === 'application/ld+json';
    if (/^(|module|.*javascript)$/.test(type)) for (const [name, value] of assignedJson(source)) state.set(name, value);
    else if (source.trim() && (isJsonLd || (id && /[/+]json$/.test(type)))) {
      const value = parseSloppyJson(source);
      if (value === undefined) onBroken();
      else if (isJsonLd) jsonLd.push(value);
      else if (id) state.set(id, value);
    }
  }
  return {
    jsonLd: jsonLd
      .flat()
      .filter(isObject)
      .filter((object) => Object.keys(object).length),
    microdata: elements.some(isItem) ? time.interrupt('structured()', () => extractMicrodata(elements, baseUrl)) : [],
    openGraph: readOpenGraph(elements),
    state: Object.fromEntries(state),
  };
}

function readOpenGraph(elements: Element[]): Record<string, string> {
  const properties: Record<string, string> = {};
  for (const { name, attribs } of elements) {
    const property = attribs.property ?? attribs.name ?? '';
    if (name === 'meta' && OPEN_GRAPH.test(property) && attribs.content) properties[property] ??= attribs.content;
  }
  return properties;
}
