import type { Request } from '../../../spider/request.js';
import type { Response } from '../../../spider/response.js';
import { BrowserLost } from '../../errors.js';
import type { FetchContext, Next } from '../../fetch-context.js';
import type { BrowserPool } from './browser-pool.js';

/** The tab of one trip. It is borrowed inside the middleware chain, and kept until the handler has ended. */
export class TabLease {
  #loan: Promise<void> | undefined;
  #end: ((failure?: { error: unknown }) => void) | undefined;

  constructor(private readonly pool: BrowserPool) {}

  /** A step of the chain. If middleware sends a request again, the last tab goes back first. */
  readonly borrow = async (request: Request, next: Next, context: FetchContext): Promise<Response> => {
    await this.release();
    const ended = new Promise<{ error: unknown } | undefined>((resolve) => {
      this.#end = resolve;
    });
    return new Promise((resolve, reject) => {
      this.#loan = this.pool.withTab(request, context, async (tab) => {
        context.tab = tab;
        resolve(await next(request));
        const failure = await ended;
        if (failure) throw failure.error;
      });
      this.#loan.catch(reject);
    });
  };

  /** Gives the tab back. After a failure that was the browser's fault, it rejects with a BrowserLost. */
  async release(failure?: { error: unknown }): Promise<void> {
    const loan = this.#loan;
    this.#end?.(failure);
    this.#loan = undefined;
    await loan?.catch((error) => {
      if (failure && error instanceof BrowserLost) throw error;
    });
  }
}
