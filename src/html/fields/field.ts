import type { AnyNode, Document, Element } from 'domhandler';
import type { Labelled } from './label.js';

/** How to read one value. With neither `css` nor `after`, it is read from what is searched in. */
export interface FieldRule {
  css?: string;
  /** The label that the value follows. Its case and its colon don't matter. */
  after?: string;
  /** Reads this attribute instead of the text. */
  attr?: string;
  /** A currency is an ISO 4217 code, a date is ISO 8601 text, and a URL is absolute. */
  as?: 'number' | 'currency' | 'date' | 'url' | 'html';
  /** Gives a list of every value, instead of the first. */
  all?: boolean;
  /** Keeps the part of the text that it matches, or its first group. With `all` and the flag g, it keeps each match. */
  match?: RegExp;
  /** Fails the page if there is no value. */
  required?: boolean;
}

/** A CSS selector, whose text is read, or a rule. */
export type Field = string | FieldRule;

export type Fields = Readonly<Record<string, Field>>;

export type Value = string | number;

type Setting<Rule, Name extends string> = Name extends keyof Rule ? Rule[Name] : undefined;
type OneValue<As> = As extends 'number' ? number : string;
type Counted<One, All, Required> = All extends true ? One[] : Required extends true ? One : One | null;

export type FieldValue<Rule> = Rule extends string
  ? string | null
  : Counted<OneValue<Setting<Rule, 'as'>>, Setting<Rule, 'all'>, Setting<Rule, 'required'>>;

export type Extracted<Given extends Fields> = { -readonly [Name in keyof Given]: FieldValue<Given[Name]> };

export interface FieldPage {
  root: Document | Element;
  /** What relative URLs are resolved against. */
  url: string;
  /** It goes before the page's `lang`. */
  locale?: string;
  /** Takes the place of the plain search. It may stop at `limit` elements. */
  select?(selector: string, within: AnyNode, limit: number): Element[];
  /** Takes the place of the plain search for a label. */
  findLabelled?(label: string, within: AnyNode): Labelled[];
}
