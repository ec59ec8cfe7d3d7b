import type { CDPSession } from 'playwright';
import { succeedsWithin } from '../../../util/async.js';
import type { FetchContext } from '../../fetch-context.js';
import type { LoginStorage } from '../../session/login-storage.js';
import type { BareTab } from '../bare-tab.js';
import { openStartScripts, type SetStartScripts } from '../start-scripts.js';
import type { Consent } from './consent.js';
import { viewDatabases } from './database-view.js';
import { defineViews, installViews } from './in-page.js';
import { LoginLink } from './login-link.js';
import type { StoragePlan } from './plan.js';
import { viewWebStorage } from './web-storage-view.js';

/** For every document of a browser context. */
export const STORAGE_SCRIPT = `(${defineViews})(${viewWebStorage}, ${viewDatabases})`;

/** The earlier page may keep its renderer busy for ever, which the navigation finds out. */
const CONFIRM_WITHIN_MS = 1000;

/** The requests whose pages are in a tab, oldest first. */
const liveRequests = new Set<number>();
let lastRequest = 0;

/**
 * Gives each request of a tab its own view of storage. The tabs of a context run at once and share its storage, so
 * clearing that between pages would not do, and a context for each tab would download every script again.
 */
export class TabStorage {
  /** Whether the renderer has yet to hear of the request, so that a document would get the view of the one before. */
  isBehind = false;
  readonly #setScripts: SetStartScripts;
  #login: LoginLink | undefined;
  #request = 0;

  constructor(
    private readonly tab: BareTab,
    private readonly consent: Consent,
    private readonly openSession: () => Promise<CDPSession>,
  ) {
    this.#setScripts = openStartScripts(tab);
    tab.unwatched.on('close', () => liveRequests.delete(this.#request));
  }

  get isLinked(): boolean {
    return this.#login !== undefined;
  }

  /** A context serves one login, so a tab's first is its only one. */
  async linkTo(storage: LoginStorage): Promise<LoginLink | undefined> {
    if (storage.origins.size) this.#login ??= await LoginLink.open(this.tab, storage, this.openSession);
    return this.#login;
  }

  /** Makes the view for the documents that the tab loads from now on. */
  async renew({ task, route }: FetchContext): Promise<void> {
    // Otherwise the request has a context to itself, or is meant to share one.
    const isPrivate = route.isolate === undefined && !task.spider.settings.serviceWorkers;
    if (!isPrivate && !this.#login) return;
    const origins = this.consent.addTo((await this.#login?.plan()) ?? {});
    if (this.tab.page.isClosed()) return;
    liveRequests.delete(this.#request);
    this.#request = ++lastRequest;
    const [oldestRequest = 0] = liveRequests.add(this.#request);
    const plan = JSON.stringify({ request: this.#request, oldestRequest, isPrivate, origins } satisfies StoragePlan);
    const scripts = { document: `(${installViews})(${plan})`, worker: `void (${viewDatabases})(${plan})` };
    this.isBehind = true;
    const confirming = this.#setScripts(scripts).then(() => {
      this.isBehind = false;
    });
    await succeedsWithin(CONFIRM_WITHIN_MS, confirming);
  }
}
