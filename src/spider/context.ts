import type { Cheerio, CheerioAPI } from 'cheerio';
import type { AnyNode, Element } from 'domhandler';
import type { Logger } from 'pino';
import type { Page } from 'playwright';
import type { Article } from '../html/content/article.js';
import type { StructuredData } from '../html/content/structured.js';
import type { Extracted, Fields } from '../html/fields/field.js';
import type { TableRow } from '../html/fields/table.js';
import type { FormFields } from '../html/form/fill.js';
import type { XPath } from '../html/xpath/xpath.js';
import type { FormOptions } from './form-options.js';
import type { Request, RequestOptions, Target } from './request.js';
import type { Response } from './response.js';
import type { ItemSchema } from './settings/items.js';

/** The task's params. They are text, unless the spider declares another type for one. */
export type Params = Readonly<Record<string, string>>;

export type Item = Record<string, unknown>;

/** A link that `follow` found. */
export interface Link {
  url: string;
  text: string;
  element: Cheerio<Element>;
}

export interface SavedFile {
  /** Absolute, on the worker that saved it; or `s3://bucket/key`. */
  path: string;
  size: number;
  /** SHA-256, in hex. */
  hash: string;
}

/** What a route whose `schema` is `Schema` may emit as `Type`. */
type Emittable<Schema, Type> =
  Schema extends ItemSchema<infer Input>
    ? Input & object
    : Type extends keyof Schema
      ? Emittable<Schema[Type], never>
      : object;

/** A context whose `emit` takes what the route's `schema` does. */
export type Typed<Plain extends Context, Schema> = unknown extends Schema
  ? Plain
  : Omit<Plain, 'emit'> & {
      emit<Type extends string = 'item'>(item: Emittable<Schema, NoInfer<Type>>, options?: { type?: Type }): void;
    };

/** An XHR or fetch call that a page made. */
export interface Captured {
  url: string;
  method: string;
  /** What was sent. */
  body: string | undefined;
  status: number;
  text(): string;
  json<Shape = unknown>(): Shape;
}

/** What a handler works with. Whatever it emits or enqueues takes effect only if it succeeds. */
export interface Context {
  request: Request;
  response: Response;
  /** Cheerio over the body or the rendered DOM, parsed on first use. */
  $: CheerioAPI;
  xpath: XPath;
  /** Reads named values from the page, or from the first element that `within` gives. One that is missing is `null`. */
  extract<const Given extends Fields>(fields: Given, within?: string | AnyNode | Cheerio<AnyNode>): Extracted<Given>;
  /** The rows of the tables or ARIA grids that a selector or a selection gives, as objects by their headers. */
  table(selector: string | Cheerio<Element>): TableRow[];
  /** The page's main text, or `null` if it has none. */
  article(): Promise<Article | null>;
  /** The page, or the elements that a selector or a selection gives, as markdown with absolute links. A PDF gives its text. */
  markdown(part?: string | Cheerio<AnyNode>): string;
  /** The page's JSON-LD, microdata, Open Graph properties and embedded JSON. None of its scripts is run for this. */
  structured(): StructuredData;
  params: Params;
  /** The page's own calls that the route's `capture` matched, in the order in which they were made. */
  captured: Captured[];
  emit(item: object, options?: { type?: string }): void;
  /** Stores the response in the spider's `files` folder, at once. With no name, the server's or the URL's is used. */
  save(name?: string): Promise<SavedFile>;
  /** Stores a screenshot or a PDF of the whole page instead. It needs a browser. */
  save(name: string, options: { as: 'png' | 'pdf' }): Promise<SavedFile>;
  /** Enqueues the links that `selector` finds, within the task's scope. */
  follow(selector: string, options?: RequestOptions | ((link: Link) => RequestOptions | undefined)): void;
  /** Enqueues URLs, absolute or relative to the page. They may be off-site unless `allowedDomains` is set. */
  enqueue(targets: Target | readonly Target[], options?: RequestOptions): void;
  /** Enqueues the request that a browser would send for a form, with `fields` entered. */
  submitForm(selector: string, fields?: FormFields, options?: FormOptions): void;
  /** One more plain HTTP call, politely, with this request's identity unless given. It resolves whatever the status. */
  fetch(
    url: string,
    options?: Pick<
      RequestOptions,
      'method' | 'headers' | 'body' | 'json' | 'form' | 'proxy' | 'userAgent' | 'account' | 'session'
    >,
  ): Promise<Response>;
  /** Starts a new task of a spider that the cluster knows, with the code of its newest task. */
  submit(spiderName: string, options?: { params?: Record<string, string | number | boolean> }): void;
  log: Logger;
  /** Aborts when the request times out or the worker hands it back. */
  signal: AbortSignal;
}

export interface BrowserContext extends Context {
  page: Page;
  /** Reads the page again once its calls and timers have ended, as each action on `page` does. Gives `$`. */
  reread(): Promise<CheerioAPI>;
  /** Enqueues where a click on each element that `selector` finds would lead, within the task's scope. */
  followClicks(selector: string, options?: RequestOptions): Promise<void>;
}

export interface ScrollOptions {
  /** Stops after this many. Without it, an endless feed ends after five times `timeoutMs`. */
  maxScrolls?: number;
  /** The selector of the element that scrolls, when that is not the page. */
  container?: string;
  /** Called for each viewport, from 1, starting with the one that is shown. Return `false` to stop. */
  onStep?(step: number): unknown;
}

export interface Interaction {
  page: Page;
  request: Request;
  params: Params;
  /** Scrolls until nothing more loads, or `maxScrolls` is reached. Each scroll has `timeoutMs`. */
  scrollToEnd(options?: ScrollOptions): Promise<void>;
}
