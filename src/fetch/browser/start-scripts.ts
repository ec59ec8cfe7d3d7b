import type { Page } from 'playwright';
import { findOwnSession, findPrivatePage, type Session } from './private-page.js';

/**
 * Scripts that run at the start of a page's documents and web workers. Unlike `page.addInitScript`, these reach
 * workers, which Playwright starts before any other session can, and are replaced with no wait for the old page's frames.
 */
export class StartScripts {
  /** Whether the renderer has yet to confirm the last `set`. */
  pending = false;
  readonly #session: Session;
  /** What Playwright gives a frame that gets a process of its own. */
  readonly #forFrames = { source: '' };
  #forWorkers = '';
  #identifier: object | undefined;

  constructor(page: Page) {
    const internals = findPrivatePage(page);
    this.#session = findOwnSession(page);
    internals.initScripts.push(this.#forFrames);
    internals.on('worker', () => {
      const session = this.#session._connection._sessions.get([...internals._workers.keys()].at(-1) ?? '');
      // It fails when the worker has ended.
      session?.send('Runtime.evaluate', { expression: this.#forWorkers }).catch(() => {});
    });
  }

  async set({ document: source, worker }: { document: string; worker: string }): Promise<void> {
    [this.#forFrames.source, this.#forWorkers] = [source, worker];
    this.pending = true;
    [this.#identifier] = await Promise.all([
      this.#session.send('Page.addScriptToEvaluateOnNewDocument', { source }),
      this.#identifier && this.#session.send('Page.removeScriptToEvaluateOnNewDocument', this.#identifier),
    ]);
    this.pending = false;
  }
}
