import { isUtf8 } from 'node:buffer';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Request as PageRequest } from 'playwright';
import type { Captured } from '../../../spider/context.js';
import { createResponse, type Response } from '../../../spider/response.js';
import { tooLarge } from '../../body.js';
import type { FetchContext } from '../../fetch-context.js';
import { joinHeaders } from '../../response-headers.js';
import type { Tab } from '../tab.js';
import type { Navigation } from './navigation.js';

/** A page that polls, or keeps a call open, must not keep its handler waiting. */
const STRAGGLERS_MS = 3000;

export interface Call {
  url: string;
  method: string;
  headers: Record<string, string>;
  body: string | undefined;
}

/** A call that a page made, and its answer. */
export interface Exchange {
  call: Call;
  response: Response;
}

export function capturedOf({ call: { url, method, body }, response: { status, text, json } }: Exchange): Captured {
  return { url, method, body, status, text, json };
}

/** Collects a page's own XHR and fetch calls. It listens from before the navigation, so no reply is too fast. */
export class Capture {
  readonly #calls: { open: boolean; exchange?: Exchange }[] = [];
  #arrived: boolean;
  #trouble: Error | undefined;
  #changed: (() => void) | undefined;

  constructor(
    private readonly tab: Tab,
    private readonly pattern: RegExp,
    private readonly context: FetchContext,
    private readonly navigation: Navigation,
  ) {
    this.#arrived = navigation.inApp || navigation.handedOver;
    tab.unwatched.on('framenavigated', this.#onNavigated);
    tab.unwatched.on('request', this.#onRequest);
  }

  get isEmpty(): boolean {
    return !this.#calls.length;
  }

  /** Whether `exchanges` would have to wait. */
  get pending(): boolean {
    return this.isEmpty || this.#calls.some(({ open }) => open);
  }

  stop(): void {
    this.tab.page.off('framenavigated', this.#onNavigated).off('request', this.#onRequest);
  }

  /** The calls in the order in which they were made, once one has been answered and the others have caught up. */
  async exchanges(): Promise<Exchange[]> {
    const patience = Math.min(0.9 * (this.context.attempt.deadline - Date.now()), 30_000);
    await this.#until(() => this.#calls.some(({ exchange }) => exchange), patience);
    if (!this.#calls.some(({ exchange }) => exchange))
      throw new Error(`capture ${this.pattern}: no such call in ${(patience / 1000).toFixed(1)} s`);
    return this.answered();
  }

  /** The same, for a screen that may have made no call. */
  async answered(): Promise<Exchange[]> {
    const left = (this.context.attempt.deadline - Date.now()) / 2;
    await this.#until(() => !this.#calls.some(({ open }) => open), Math.min(STRAGGLERS_MS, left));
    return this.#calls.flatMap(({ exchange }) => exchange ?? []);
  }

  async #until(condition: () => boolean, ms: number): Promise<void> {
    for (const end = Date.now() + ms; !this.#trouble && !condition() && Date.now() < end; ) {
      this.context.attempt.signal.throwIfAborted();
      const changed = new Promise<void>((resolve) => {
        this.#changed = resolve;
      });
      await Promise.race([sleep(100), changed]);
    }
    if (this.#trouble) throw this.#trouble;
  }

  /** Until then, a call is the earlier page's. If that page causes this event, the navigation gives the tab up. */
  readonly #onNavigated = (frame: unknown): void => {
    this.#arrived ||= this.navigation.head !== undefined && frame === this.tab.page.mainFrame();
  };

  readonly #onRequest = (request: PageRequest): void => {
    const isCall = request.resourceType() === 'fetch' || request.resourceType() === 'xhr';
    if (!this.#arrived || !isCall || request.redirectedFrom() || request.url().search(this.pattern) < 0) return;
    const slot: { open: boolean; exchange?: Exchange } = { open: true };
    this.#calls.push(slot);
    // A call that fails, or that the page abandons, is as if it had not been made.
    void this.#answerTo(request)
      .catch(() => undefined)
      .then((exchange) => {
        Object.assign(slot, { open: false, exchange });
        this.#changed?.();
      });
  };

  async #answerTo(request: PageRequest): Promise<Exchange | undefined> {
    let last = request;
    let answer = await last.response();
    while (answer && answer.status() >= 300 && answer.status() < 400 && last.redirectedTo()) {
      last = last.redirectedTo() ?? last;
      answer = await last.response();
    }
    if (!answer) return undefined;
    const given = await answer.body();
    const sent = this.navigation.callBodies.take({
      url: last.url(),
      method: last.method(),
      postData: last.postData() ?? undefined,
    });
    const bytes = sent ?? given;
    const { maxBodyBytes } = this.context.route;
    if (bytes.length > maxBodyBytes) this.#trouble = tooLarge(maxBodyBytes, 'captured body');
    // Text that Playwright gives has been decoded already.
    const body = sent ?? (isUtf8(given) ? given.toString() : given);
    const headers = joinHeaders(Object.entries(answer.headers()));
    const call = {
      url: request.url(),
      method: request.method(),
      headers: request.headers(),
      body: request.postData() ?? undefined,
    };
    return {
      call,
      response: createResponse({ url: last.url(), status: answer.status(), headers }, body),
    };
  }
}
