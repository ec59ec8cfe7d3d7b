import type { Page } from 'playwright';

export interface Session {
  send(method: string, params?: object): Promise<object>;
  _connection: { _sessions: Map<string, Session> };
}

/** The part that is used of the object behind a Playwright page. */
interface PrivatePage {
  delegate: { _mainFrameSession: { _client: Session } };
  initScripts: { source: string }[];
  /** By the id of their sessions. */
  _workers: Map<string, unknown>;
  on(event: 'worker', listener: () => void): void;
}

export function findPrivatePage(page: Page): PrivatePage {
  return (page as Page & { _connection: { toImpl(page: Page): PrivatePage } })._connection.toImpl(page);
}

/** Playwright's own session with a page. */
export function findOwnSession(page: Page): Session {
  return findPrivatePage(page).delegate._mainFrameSession._client;
}
