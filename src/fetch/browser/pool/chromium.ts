import { setMaxListeners } from 'node:events';
import type { Browser, CDPSession } from 'playwright';
import { abortable, succeedsWithin } from '../../../util/async.js';
import { BrowserLost } from '../../errors.js';
import { privateMemoryOf } from './memory.js';

const PING_EVERY_MS = 2000;
const FROZEN_AFTER_MS = 8000;
const CLOSE_WITHIN_MS = 5000;

/** One Chromium process, and the watch on its health. */
export class Chromium {
  memoryBytes = 0;
  readonly #life = new AbortController();
  readonly #watchdog = setInterval(() => {
    void this.check();
    this.#weigh();
  }, PING_EVERY_MS).unref();
  #checking: Promise<void> | undefined;

  static async watch(browser: Browser): Promise<Chromium> {
    const session = await browser.newBrowserCDPSession();
    const { processInfo } = await session.send('SystemInfo.getProcessInfo');
    return new Chromium(browser, session, processInfo.find(({ type }) => type === 'browser')?.id);
  }

  private constructor(
    readonly browser: Browser,
    private readonly session: CDPSession,
    private readonly pid: number | undefined,
  ) {
    setMaxListeners(0, this.lost);
    browser.on('disconnected', () => this.#end('the browser died'));
    this.#weigh();
  }

  /** Aborts, with a BrowserLost, when the process is gone. */
  get lost(): AbortSignal {
    return this.#life.signal;
  }

  /** Kills the process unless it answers. */
  check(): Promise<void> {
    this.#checking ??= this.must(this.session.send('Browser.getVersion'), FROZEN_AFTER_MS).then(() => {
      this.#checking = undefined;
    });
    return this.#checking;
  }

  /** Kills the process unless `work` succeeds in time. */
  async must(work: Promise<unknown>, ms = CLOSE_WITHIN_MS): Promise<void> {
    if ((await succeedsWithin(ms, abortable([this.lost], work))) || !this.browser.isConnected()) return;
    this.#end('the browser stopped answering');
    try {
      if (this.pid) process.kill(this.pid, 'SIGKILL');
    } catch {
      // It has just exited by itself.
    }
  }

  async close(): Promise<void> {
    const closing = this.browser.close();
    await this.must(closing);
    // Playwright goes on to reap the process and remove its profile.
    await succeedsWithin(CLOSE_WITHIN_MS, closing);
  }

  #weigh(): void {
    this.session.send('SystemInfo.getProcessInfo').then(
      async ({ processInfo }) => {
        this.memoryBytes = await privateMemoryOf(processInfo.map(({ id }) => id));
      },
      // The watchdog sees to a browser that is gone.
      () => {},
    );
  }

  #end(cause: string): void {
    clearInterval(this.#watchdog);
    this.#life.abort(new BrowserLost(cause));
  }
}
