import { abortable } from '../../../util/async.js';
import { readMessage } from '../../../util/errors.js';
import { BrowserLost, NeedsFreshLoad, PageRefused, Postponed, Requeue, Throttled } from '../../errors.js';
import { BadCertificate } from '../../network/errors.js';
import type { Paused } from '../page/navigation.js';
import type { Tab } from '../tab.js';
import type { Chromium } from './chromium.js';
import type { Relay } from './relay.js';

/** A tab that one fetch has to itself, from `BrowserPool.acquire` until `release`. */
export class TabLease {
  #loading = false;

  constructor(
    readonly tab: Tab,
    private readonly chromium: Chromium,
    private readonly relay: Relay | undefined,
    private readonly giveBack: () => void,
  ) {}

  /** Runs the work that loads a page. If the document does not load, the error says what the network knows. */
  async load<Result>(work: () => Promise<Result>): Promise<Result> {
    const { tab } = this;
    const began = performance.now();
    let cause: Error | undefined;
    const look = (event: Paused): void => {
      if (event.frameId === tab.frameId && tab.navigation?.documents.owns(event.networkId))
        cause = event.responseErrorReason ? this.relay?.lastFailure(event.request.url) : undefined;
    };
    tab.cdp.on('Fetch.requestPaused', look);
    this.#loading = true;
    try {
      const result = await abortable([this.chromium.lost, tab.crashed], work()).finally(() => {
        this.#loading = false;
      });
      // The page may lack a script or the answer to a call, and look whole.
      const shortage = this.relay?.shortageSince(began);
      if (shortage) throw shortage;
      return result;
    } catch (error) {
      cause = this.relay?.shortageSince(began) ?? cause;
      const certificate = /net::ERR_CERT_\w+/.exec(readMessage(error))?.[0];
      throw await this.explainFailure(certificate ? new BadCertificate(certificate) : (cause ?? error));
    } finally {
      tab.cdp.off('Fetch.requestPaused', look);
    }
  }

  /** Retires a tab that `error` may have left in any state. Gives a BrowserLost if the browser was at fault. */
  async explainFailure(error: unknown): Promise<unknown> {
    // An error page, which is never rendered, or a host that must wait, leaves the tab as good as it was.
    const mustWait = error instanceof Requeue && error.backoffMs !== undefined;
    const isHarmless =
      mustWait || [PageRefused, Throttled, Postponed, NeedsFreshLoad].some((kind) => error instanceof kind);
    if (!isHarmless) this.tab.retire();
    await this.chromium.check();
    const cause = this.tab.crashed.aborted && this.chromium.processes?.explainCrash();
    if (cause) return new BrowserLost(cause);
    return [this.chromium.lost, this.tab.crashed].find(({ aborted }) => aborted)?.reason ?? error;
  }

  release(): void {
    if (this.#loading) this.tab.retire();
    this.tab.navigation?.release();
    this.giveBack();
  }
}
