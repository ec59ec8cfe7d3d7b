import type { WarmApp } from './warm-app.js';

/**
 * A context's idle tabs whose app is booted. V8 compiles an app's code as it runs, which costs as much as a dozen boots
 * and is lost with the document. So pages go to the app that has shown the most, and loads replace the one with the fewest.
 */
export class IdleApps<Tab extends { reusable: boolean; app: WarmApp | undefined }> {
  /** From the least used to the most. */
  readonly #tabs: Tab[] = [];

  /** That of the most used app that can take a page. */
  get bestKey(): string | undefined {
    return this.#tabs.findLast(({ app }) => app?.ready)?.app?.key;
  }

  add(tab: Tab): void {
    this.#tabs.push(tab);
    this.#tabs.sort((one, other) => (one.app?.pages ?? 0) - (other.app?.pages ?? 0));
  }

  /** Gives the tab if it was here. */
  remove(tab: Tab | undefined): Tab | undefined {
    const at = tab ? this.#tabs.indexOf(tab) : -1;
    return at < 0 ? undefined : this.#tabs.splice(at, 1)[0];
  }

  takeBest(appKey: string | undefined): Tab | undefined {
    return this.remove(this.#tabs.findLast(({ reusable, app }) => reusable && app?.ready && app.key === appKey));
  }

  /** A further copy of an app, if little is lost with it. */
  takeSpare(appKey: string | undefined): Tab | undefined {
    return this.remove(this.#tabs.find(({ app }) => app && app.key === appKey && !app.isCompiled));
  }

  takeLeastUsed(): Tab | undefined {
    return this.#tabs.shift();
  }
}
