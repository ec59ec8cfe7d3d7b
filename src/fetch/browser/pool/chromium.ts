import { setMaxListeners } from 'node:events';
import type { Browser, CDPSession } from 'playwright';
import { abortable, succeedsWithin } from '../../../util/async.js';
import { BrowserLost } from '../../errors.js';
import type { BrowserHandle } from '../launch/browser-provider.js';

const PING_EVERY_MS = 2000;
const FROZEN_AFTER_MS = 8000;
const CLOSE_WITHIN_MS = 5000;

/** One browser, and the watch on its health. */
export class Chromium {
  readonly browser: Browser;
  readonly remote: BrowserHandle['remote'];
  readonly processes: BrowserHandle['processes'];
  readonly #life = new AbortController();
  readonly #watchdog = setInterval(() => void this.check(), PING_EVERY_MS).unref();
  #checking: Promise<void> | undefined;

  static async watch(handle: BrowserHandle): Promise<Chromium> {
    const session = handle.browser.newBrowserCDPSession();
    if (await succeedsWithin(FROZEN_AFTER_MS, session)) return new Chromium(handle, await session);
    handle.kill();
    throw new BrowserLost('the browser stopped answering');
  }

  private constructor(
    private readonly handle: BrowserHandle,
    private readonly session: CDPSession,
  ) {
    this.browser = handle.browser;
    this.remote = handle.remote;
    this.processes = handle.processes;
    const cause = this.remote ? `the connection to the browser at ${this.remote.label} was lost` : 'the browser died';
    setMaxListeners(0, this.lost);
    this.browser.on('disconnected', () => this.#end(cause));
  }

  /** Aborts, with a BrowserLost, when the browser is gone. */
  get lost(): AbortSignal {
    return this.#life.signal;
  }

  /** Kills the browser unless it answers. */
  check(): Promise<void> {
    this.#checking ??= this.killUnless(this.session.send('Browser.getVersion'), FROZEN_AFTER_MS).then(() => {
      this.#checking = undefined;
    });
    return this.#checking;
  }

  /** Kills the browser unless `work` succeeds in time. */
  async killUnless(work: Promise<unknown>, ms = CLOSE_WITHIN_MS): Promise<void> {
    if ((await succeedsWithin(ms, abortable([this.lost], work))) || !this.browser.isConnected()) return;
    this.#end('the browser stopped answering');
    this.handle.kill();
  }

  async close(): Promise<void> {
    const closing = this.browser.close();
    await this.killUnless(closing);
    // Playwright goes on to reap the process and remove its profile.
    await succeedsWithin(CLOSE_WITHIN_MS, closing);
  }

  #end(cause: string): void {
    clearInterval(this.#watchdog);
    this.#life.abort(new BrowserLost(cause));
  }
}
