import type { Page } from 'playwright';
import { findPrivatePage, type PrivatePage } from './private-page.js';

/** The page can't tell at what size it is drawn. */
const DRAWING_SCALE = 0.05;

/**
 * What Playwright keeps ready for every document costs a tenth of its CPU: the events of its console, a second world for
 * scripts, and a picture at full size. In standby a tab goes without them, so it must be woken before Playwright
 * evaluates anything in it or takes a picture. `Tab.call` and the network's events work in either state.
 * Those stay on: only they show a failed script or a broken document, and pausing calls to see that costs as much.
 */
export class Standby {
  /** Where Playwright's own session is out of reach, the tab stays awake. */
  readonly #page: PrivatePage['delegate'] | undefined;
  #isOn = false;
  /** The script for the second world is the first that Playwright adds. */
  #worldScript: object = { identifier: '1' };
  #changing: Promise<unknown> = Promise.resolve();

  constructor(page: Page) {
    this.#page = findPrivatePage(page)?.delegate;
  }

  enter(): void {
    this.#change(true, ({ _mainFrameSession: { _client: session, _metricsOverride: metrics } }) => {
      const viewport = { x: 0, y: 0, width: metrics.width, height: metrics.height, scale: DRAWING_SCALE };
      return Promise.all([
        session.send('Emulation.setDeviceMetricsOverride', { ...metrics, viewport }),
        session.send('Page.removeScriptToEvaluateOnNewDocument', this.#worldScript),
        session.send('Log.disable'),
        // Playwright would go on using the worlds that it last heard of.
        session.send('Runtime.disable').then(() => session.emit('Runtime.executionContextsCleared')),
      ]);
    });
  }

  /** Playwright's calls wait for their world by themselves, so only a picture must await this. */
  wake(): Promise<unknown> {
    this.#change(false, async ({ _mainFrameSession: { _client: session, _metricsOverride }, utilityWorldName }) => {
      const world = { source: '', worldName: utilityWorldName, runImmediately: true };
      [this.#worldScript] = await Promise.all([
        session.send('Page.addScriptToEvaluateOnNewDocument', world),
        session.send('Emulation.setDeviceMetricsOverride', _metricsOverride),
        session.send('Log.enable'),
        session.send('Runtime.enable'),
      ]);
    });
    return this.#changing;
  }

  #change(isOn: boolean, change: (page: PrivatePage['delegate']) => Promise<unknown>): void {
    const page = this.#page;
    if (!page || isOn === this.#isOn) return;
    this.#isOn = isOn;
    // It fails when the tab has closed.
    this.#changing = this.#changing.then(() => change(page)).catch(() => {});
  }
}
