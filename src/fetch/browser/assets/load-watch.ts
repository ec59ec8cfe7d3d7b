import type { CDPSession } from 'playwright';

/**
 * Tells whether a tab's paused responses turn out whole. Chromium gives the body of one that broke off with no error,
 * and only the Network domain says that it did. That costs CPU, so it is on only while a response is being watched.
 */
export class LoadWatch {
  /** By URL. */
  readonly #listeners = new Map<string, (isWhole: boolean) => void>();
  #session: Promise<CDPSession> | undefined;

  constructor(private readonly openSession: () => Promise<CDPSession>) {}

  /** The response must stay paused until this resolves. `onEnd` is not called if the tab closes first. */
  async watch(url: string, onEnd: (isWhole: boolean) => void): Promise<void> {
    this.#listeners.set(url, onEnd);
    this.#session ??= this.#open();
    await this.#session.catch(() => this.#end(url, false));
  }

  async #open(): Promise<CDPSession> {
    const session = await this.openSession();
    const urls = new Map<string, string>();
    session.on('Network.responseReceived', ({ requestId, response }) => urls.set(requestId, response.url));
    session.on('Network.loadingFinished', ({ requestId }) => this.#end(urls.get(requestId), true));
    session.on('Network.loadingFailed', ({ requestId }) => this.#end(urls.get(requestId), false));
    await session.send('Network.enable', { maxTotalBufferSize: 0, maxResourceBufferSize: 0 });
    return session;
  }

  #end(url = '', isWhole: boolean): void {
    this.#listeners.get(url)?.(isWhole);
    if (!this.#listeners.delete(url) || this.#listeners.size) return;
    this.#session?.then((session) => session.detach()).catch(() => {});
    this.#session = undefined;
  }
}
