import type { Page } from 'playwright';

/** The part of Playwright's private objects that leads to its own session with a page. */
interface Internals {
  _connection?: {
    toImpl?(page: Page): {
      delegate?: { _mainFrameSession?: { _client?: { send(method: string): Promise<unknown> } } };
    };
  };
}

/**
 * Turns Playwright's `request` and `response` events off or on. Inside a booted app they cost a sixth of a page's CPU
 * although nobody listens. Playwright has no public switch, so where its private one is missing they just stay on.
 */
export async function setNetworkEvents(page: Page, on: boolean): Promise<void> {
  const session = (page as Internals)._connection?.toImpl?.(page).delegate?._mainFrameSession?._client;
  await session?.send(on ? 'Network.enable' : 'Network.disable');
}
