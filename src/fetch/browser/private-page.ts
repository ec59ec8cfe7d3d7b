import { AsyncLocalStorage } from 'node:async_hooks';
import type { Page } from 'playwright';

export interface Session {
  send(method: string, params?: object): Promise<object>;
  on(event: 'Network.dataReceived', listener: (event: { requestId: string; dataLength: number }) => void): void;
  on<Event>(event: `Target.${string}`, listener: (event: Event) => void): void;
  emit(event: string): void;
  _connection: { rootSession: Session; _sessions: Map<string, Session> };
}

/** The part that is used of the object behind a Playwright page. */
export interface PrivatePage {
  delegate: {
    _mainFrameSession: { _client: Session; _metricsOverride: { width: number; height: number } };
    utilityWorldName: string;
  };
  initScripts: { source: string }[];
  /** By the id of their sessions. */
  _workers: Map<string, unknown>;
  on(event: 'worker', listener: () => void): void;
}

/** A browser that is reached by Playwright's protocol has that object in another process. */
export function findPrivatePage(page: Page): PrivatePage | undefined {
  return (page as Page & { _connection: { toImpl?(page: Page): PrivatePage } })._connection.toImpl?.(page);
}

/** Playwright's own session with a page. */
export function findOwnSession(page: Page): Session | undefined {
  return findPrivatePage(page)?.delegate._mainFrameSession._client;
}

/** Makes a call to Playwright. */
export type Untraced = <Result>(call: () => Result) => Result;

/**
 * Playwright reads the caller's stack for each call, which costs more than sending it, unless the call is made from
 * inside another. This gives a way back inside one.
 */
export function openUntraced(page: Page): Promise<Untraced> {
  const owner = page as Page & { _wrapApiCall(inside: () => Untraced, options: object): Promise<Untraced> };
  return owner._wrapApiCall(() => AsyncLocalStorage.snapshot(), { internal: true });
}
