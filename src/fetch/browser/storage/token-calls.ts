import { setTimeout as sleep } from 'node:timers/promises';
import type { CDPSession } from 'playwright';
import { succeedsWithin } from '../../../util/async.js';
import type { LoginStorage } from '../../session/login-storage.js';
import { isSuccess } from '../../statuses.js';
import type { Paused } from '../page/navigation.js';

const ANSWER_WITHIN_MS = 15_000;
/** A page that has not stored a new token this long after the answer was given none. */
const STORED_WITHIN_MS = 1000;
const POLL_MS = 5;

/**
 * Lets the calls that spend a login's refresh token go one at a time across the cluster, each with the token that the
 * last one got. Most apps take no lock for that, and a site ends the login if it sees a token twice.
 */
export class TokenCalls {
  readonly #running = new Set<Promise<unknown>>();
  readonly #onAnswer = new Map<string, (status?: number) => void>();
  readonly #closed = new AbortController();

  static async open(cdp: CDPSession, storage: LoginStorage): Promise<TokenCalls> {
    const calls = new TokenCalls(cdp, storage);
    await cdp.send('Fetch.enable', { patterns: [{ resourceType: 'XHR' }, { resourceType: 'Fetch' }] });
    return calls;
  }

  private constructor(
    private readonly cdp: CDPSession,
    private readonly storage: LoginStorage,
  ) {
    cdp.on('close', () => {
      this.#closed.abort();
      this.abandon();
    });
    // This fails only when the call has been cancelled meanwhile.
    cdp.on('Fetch.requestPaused', (event) => this.#answer(event).catch(() => {}));
  }

  /** To leave a page in the middle of such a call would lose the new token. */
  async finish(): Promise<void> {
    await Promise.allSettled(this.#running);
  }

  /** A document that has gone gets no answers. */
  abandon(): void {
    for (const onAnswer of this.#onAnswer.values()) onAnswer();
  }

  async #answer(event: Paused): Promise<unknown> {
    const { requestId, request } = event;
    const onAnswer = this.#onAnswer.get(requestId);
    onAnswer?.(event.responseStatusCode);
    await this.storage.written;
    const text = JSON.stringify([request.url, request.headers, request.postData]);
    const tokens = onAnswer ? [] : this.storage.tokens.findSpent(text);
    if (!tokens.length) return this.cdp.send('Fetch.continueRequest', { requestId });
    const running = this.#spend(event, tokens).finally(() => this.#running.delete(running));
    this.#running.add(running);
    return running.catch(() => this.cdp.send('Fetch.failRequest', { requestId, errorReason: 'Failed' }));
  }

  async #spend(event: Paused, carried: string[]): Promise<void> {
    const { tokens } = this.storage;
    const holding = new AbortController();
    try {
      await this.storage.lock('tokens', AbortSignal.any([holding.signal, this.#closed.signal]));
      const sent = carried.map((token) => tokens.newest(token));
      const status = await this.#send(event, carried);
      if (status === undefined || !isSuccess(status)) return;
      const unchanged = (): string[] =>
        sent.filter((token) => !tokens.isReusable(token) && tokens.newest(token) === token);
      for (const until = Date.now() + STORED_WITHIN_MS; unchanged().length && Date.now() < until; )
        await sleep(POLL_MS);
      for (const token of unchanged()) tokens.noteReusable(token);
    } finally {
      holding.abort();
    }
  }

  /** Sends a call with the newest tokens, and gives the status of its answer. */
  async #send({ requestId, request }: Paused, carried: string[]): Promise<number | undefined> {
    const update = (text: string, isUrlEncoded = false): string =>
      this.storage.tokens.update(text, carried, isUrlEncoded);
    const isForm = Object.values(request.headers).some((value) => value.includes('x-www-form-urlencoded'));
    const answered = new Promise<number | undefined>((resolve) => this.#onAnswer.set(requestId, resolve));
    try {
      await this.cdp.send('Fetch.continueRequest', {
        requestId,
        url: update(request.url, true),
        headers: Object.entries(request.headers).map(([name, value]) => ({ name, value: update(value) })),
        postData: request.postData && Buffer.from(update(request.postData, isForm)).toString('base64'),
        interceptResponse: true,
      });
      return (await succeedsWithin(ANSWER_WITHIN_MS, answered)) ? await answered : undefined;
    } finally {
      this.#onAnswer.delete(requestId);
    }
  }
}
