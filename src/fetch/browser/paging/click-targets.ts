import type { JSHandle } from 'playwright';
import { startedFromNow } from '../work/call-log.js';
import { unlessNavigated } from '../work/page-work.js';
import { createClickProbe } from './click-script.js';
import { reloadList, type ShownList } from './reload-list.js';

/** How long a click has to lead somewhere, or a list to come back, once the page's calls have ended. */
const PATIENCE_MS = 1000;
const LOOK_EVERY_MS = 100;

type Probe = ReturnType<typeof createClickProbe>;

/** For each selector, the labels of the elements that it matched on the last screen. */
export type Clicked = Map<string, string[]>;

/** Finds where a click on each element that `selector` matches would lead, and leaves the list as it was. */
export class ClickTargets {
  #probe!: JSHandle<Probe>;
  #labels: string[] | undefined;
  #reloads = 0;
  readonly #url: string;

  constructor(
    private readonly list: ShownList,
    private readonly selector: string,
  ) {
    this.#url = list.tab.page.url();
  }

  async find(clicked: Clicked): Promise<string[]> {
    const { tab, context } = this.list;
    const calls = startedFromNow();
    tab.work.calls.watch();
    await this.#startProbe();
    const labels = await this.#probe.evaluate((it) => it.labels);
    this.#labels = labels;
    const start = this.#countClicked(labels, clicked.get(this.selector));
    clicked.set(this.selector, labels);
    const found: string[][] = [];
    try {
      for (let index = start; index < labels.length; index++) {
        context.attempt.renewTimeout(context.route.timeoutMs);
        found.push(await this.#click(index));
        await this.#restore();
      }
      // A view that the last click asked for may still be on its way.
      await tab.work.wait({ until: Date.now() + 2 * PATIENCE_MS, quietMs: LOOK_EVERY_MS, calls });
      await this.#restore();
    } finally {
      await this.#stopProbe();
    }
    const inert = found.filter((urls) => !urls.length).length;
    if (inert) {
      context.attempt.log.warn(
        `followClicks: ${inert} of the ${found.length} clicks on "${this.selector}" led to no URL`,
      );
    }
    return found.flat();
  }

  /** A list that grows, or is scrolled, starts with what the screen before had. */
  #countClicked(labels: string[], before: string[] = []): number {
    const isKept = labels.length > before.length || this.list.screens?.isSameList;
    return isKept && before.every((label, index) => label === labels[index]) ? before.length : 0;
  }

  async #click(index: number): Promise<string[]> {
    const click = (): Promise<boolean> => this.#probe.evaluate((it, at) => it.click(at), index);
    const findUrls = this.#patiently((it, ms) => it.leadsSomewhere(ms));
    if (!(await click())) {
      await this.#restore();
      if (!(await click())) throw this.#gone();
    }
    await findUrls();
    return this.#probe.evaluate((it) => it.destinations());
  }

  async #restore(): Promise<void> {
    const comesBack = this.#patiently((it, ms) => it.isIntact(ms));
    if (await unlessNavigated(this.#probe.evaluate((it) => it.restore()))) return;
    // A router that has failed twice is not waited for again.
    if (this.#reloads < 2 && (await comesBack())) return;
    this.#reloads++;
    const isBack = async (isLastChance: boolean): Promise<boolean> => {
      await this.#startProbe();
      if (await this.#patiently((it, ms) => it.isIntact(ms), isLastChance ? 10 * PATIENCE_MS : 0)()) return true;
      await this.#stopProbe();
      return false;
    };
    await this.#stopProbe();
    if (!(await reloadList(this.list, this.#url, isBack))) throw this.#gone();
  }

  /** Gives a wait for `condition`. The time stands still during calls that start from now on. */
  #patiently(condition: (probe: Probe, ms: number) => Promise<boolean>, patienceMs = PATIENCE_MS) {
    const { tab, context } = this.list;
    const isCaused = startedFromNow();
    return async (): Promise<boolean> => {
      for (let waited = 0; waited <= patienceMs; ) {
        context.attempt.signal.throwIfAborted();
        if (await unlessNavigated(this.#probe.evaluate(condition, LOOK_EVERY_MS))) return true;
        waited = tab.work.calls.open.some(isCaused) ? 0 : waited + LOOK_EVERY_MS;
      }
      return false;
    };
  }

  async #startProbe(): Promise<void> {
    // The error that stops most routers brings a few apps down.
    const options = { selector: this.selector, labels: this.#labels, stopsRouter: this.#reloads === 0 };
    this.#probe = await this.list.tab.page.evaluateHandle(createClickProbe, options);
  }

  async #stopProbe(): Promise<void> {
    // The page may have gone.
    await this.#probe.evaluate((it) => it.stop()).catch(() => {});
  }

  #gone(): Error {
    return new Error(
      `followClicks: a click took "${this.selector}" off the page, and loading the list again gave other rows; enqueue the URLs from $ or captured`,
    );
  }
}
