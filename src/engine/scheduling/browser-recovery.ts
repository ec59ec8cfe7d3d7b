import { setTimeout as sleep } from 'node:timers/promises';

const RETRY_MS = { first: 1000, most: 60_000 };

/** After Chromium has failed to start, tries it again at growing intervals until it does start. */
export class BrowserRecovery {
  /** Whether the last attempt to start Chromium failed. */
  down = false;
  readonly #stopped = new AbortController();

  constructor(
    private readonly canLaunch: () => Promise<boolean>,
    private readonly onRecovered: () => void,
  ) {}

  /** Returns false if the failure was known already. */
  begin(): boolean {
    if (this.down) return false;
    this.down = true;
    // It rejects only when it is stopped.
    this.#retry().catch(() => {});
    return true;
  }

  stop(): void {
    this.#stopped.abort();
  }

  async #retry(): Promise<void> {
    for (let ms = RETRY_MS.first; this.down; ms = Math.min(2 * ms, RETRY_MS.most)) {
      await sleep(ms, undefined, { signal: this.#stopped.signal, ref: false });
      this.down = !(await this.canLaunch());
    }
    this.onRecovered();
  }
}
