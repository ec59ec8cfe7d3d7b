import type { CDPSession, Frame } from 'playwright';
import type { Entries, LoginStorage } from '../../session/login-storage.js';
import type { BareTab } from '../bare-tab.js';
import type { LoginMessage, StoragePlan } from './plan.js';
import { TokenCalls } from './token-calls.js';

/** Joins a tab's pages to their login's storage: it takes their writes to it, and their Web Locks. */
export class LoginLink {
  /** Aborting one gives up that lock, or the wait for it. */
  readonly #locks = new Map<string, AbortController>();

  static async open(tab: BareTab, storage: LoginStorage, openSession: () => Promise<CDPSession>): Promise<LoginLink> {
    const tokenCalls = storage.tokens.isEmpty ? undefined : await TokenCalls.open(await openSession(), storage);
    const link = new LoginLink(storage, tokenCalls);
    tab.cdp.on('Page.frameNavigated', ({ frame }) => frame.id === tab.frameId && link.#endDocument());
    tab.unwatched.on('close', () => link.#endDocument());
    await tab.unwatched.exposeBinding('__crawlClusterLogin', ({ frame }, message) => link.#receive(frame, message));
    return link;
  }

  private constructor(
    private readonly storage: LoginStorage,
    private readonly tokenCalls: TokenCalls | undefined,
  ) {}

  /** Waits for the page to store any token that it is getting. */
  async finishCalls(): Promise<void> {
    await this.tokenCalls?.finish();
  }

  /** What the next request starts with. */
  async plan(): Promise<StoragePlan['origins']> {
    await this.finishCalls();
    await this.storage.refresh();
    return Object.fromEntries(this.storage.origins);
  }

  /** Any frame can send this, so each is answered for its own origin alone. */
  async #receive(frame: Frame, message: LoginMessage): Promise<Entries> {
    const origin = URL.parse(frame.url())?.origin ?? '';
    if (!this.storage.origins.has(origin)) return {};
    if ('write' in message) {
      await this.storage.write(origin, message.write, String(message.value));
      return {};
    }
    const name = `${origin} ${'lock' in message ? message.lock : message.unlock}`;
    // The browser has granted the lock anew, if it is not being given up, so its last holder is gone.
    this.#locks.get(name)?.abort();
    this.#locks.delete(name);
    if ('unlock' in message) return {};
    const holding = new AbortController();
    this.#locks.set(name, holding);
    await this.storage.lock(name, holding.signal);
    return this.storage.origins.get(origin)?.entries ?? {};
  }

  #endDocument(): void {
    for (const holding of this.#locks.values()) holding.abort();
    this.#locks.clear();
    this.tokenCalls?.abandon();
  }
}
