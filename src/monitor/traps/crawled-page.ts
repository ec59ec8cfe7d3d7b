import { hash } from 'node:crypto';
import type { PageResult } from '../../engine/page/handled-page.js';
import { readSelectedText, withoutTimes } from '../../engine/page/paging.js';
import { unsealRequest } from '../../engine/stored-request.js';
import { findBodyFile } from '../../fetch/body.js';
import { isPage } from '../../frontier/queue-names.js';
import type { SpiderSecrets } from '../../spider/spider-secrets.js';
import { findPathStart, type Param, parseParams } from './url-parts.js';

export interface Reader {
  readonly secrets: SpiderSecrets;
  /** False if too many pages have been read lately. */
  mayRead(): boolean;
  /** A URL without the parameters that the spider ignores. */
  significant(url: string): string;
}

/** A page as the detectors see it. Its URL costs nothing; call `open` before reading anything else. */
export class CrawledPage {
  readonly url: string;
  readonly params: readonly Param[];
  /** A detector sets this if the page looks like one of a trap, so that the next pages are not passed over. */
  suspect = false;
  #links: string[] | undefined;
  #isOpen: boolean | undefined;

  constructor(
    private readonly fetchedUrl: string,
    readonly route: string,
    readonly depth: number,
    private readonly result: PageResult,
    private readonly reader: Reader,
  ) {
    this.url = reader.significant(fetchedUrl);
    this.params = this.url.includes('=') ? parseParams(this.url) : [];
  }

  open(): boolean {
    this.#isOpen ??= this.reader.mayRead();
    return this.#isOpen;
  }

  /** Those that the spider follows. */
  get links(): string[] {
    this.#links ??= (this.result.entries ?? [])
      .filter(isPage)
      .map(({ data }) => this.reader.significant(unsealRequest(data, this.reader.secrets).url));
    return this.#links;
  }

  /** Its body with no tags. Scripts stay, since they may hold its data. */
  get text(): string {
    const response = this.result.handled?.response;
    // A body that went to a file is gone by now. Its address stands in for it, so that it equals no other page.
    if (!response || findBodyFile(response)) return this.fetchedUrl;
    return withoutTimes(response.text().replace(/<[^<>]*>/g, ' '));
  }

  get selectedText(): string {
    return withoutTimes(readSelectedText(this.result.handled?.searches ?? []));
  }

  /** The JSON of its items, without its own address. */
  get items(): string {
    const json = (this.result.items ?? []).map(({ json }) => json).join('\n');
    return withoutTimes(json.replaceAll(this.fetchedUrl.slice(findPathStart(this.fetchedUrl)), ''));
  }
}

export const hashParts = (...parts: string[]): string => hash('sha1', parts.join('\0'), 'base64');
