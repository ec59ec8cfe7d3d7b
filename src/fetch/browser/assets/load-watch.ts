import type { CDPSession } from 'playwright';
import { joinHeaders } from '../../response-headers.js';
import type { Headers } from './cache-rules.js';

/**
 * Tells what a paused response does not show: its `Set-Cookie`, whether it comes from the site or from Chromium's cache,
 * and whether its body broke off. Only the Network domain knows, which costs CPU, so it has a session that ends early.
 */
export class LoadWatch {
  /** By the Network domain's request id: the headers of each 200 that came over the wire. */
  readonly #headers = new Map<string, Headers | undefined>();
  readonly #listeners = new Map<string, (headers?: Headers) => void>();
  #isClosing = false;

  static async open(session: CDPSession): Promise<LoadWatch> {
    await session.send('Network.enable', { maxTotalBufferSize: 0, maxResourceBufferSize: 0 });
    return new LoadWatch(session);
  }

  private constructor(private readonly session: CDPSession) {
    session.on('Network.responseReceivedExtraInfo', ({ requestId, statusCode, headers }) =>
      this.#headers.set(requestId, statusCode === 200 ? joinHeaders(Object.entries(headers)) : undefined),
    );
    session.on('Network.loadingFinished', ({ requestId }) => this.#end(requestId, this.#headers.get(requestId)));
    session.on('Network.loadingFailed', ({ requestId }) => this.#end(requestId));
  }

  /** Whether it takes no more responses to watch. */
  get isClosing(): boolean {
    return this.#isClosing;
  }

  /** `onEnd` gets all of a response's headers if it came whole from the site. It is not called if the tab closes first. */
  watch(networkId: string, onEnd: (headers?: Headers) => void): void {
    this.#listeners.set(networkId, onEnd);
  }

  /** Ends the session once the responses that are being watched have ended. */
  close(): void {
    this.#isClosing = true;
    if (!this.#listeners.size) this.session.detach().catch(() => {});
  }

  #end(networkId: string, headers?: Headers): void {
    this.#listeners.get(networkId)?.(headers);
    if (this.#listeners.delete(networkId) && this.#isClosing) this.close();
  }
}
